import { applicationSummary, keyOf, type ApplicationSummary } from '../../core/model/application.ts';
import { remember } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { KnownApplication } from '../../core/watches/upstream-match.ts';
import { inTime, type Context } from '../context.ts';
import { inspect, readAhead, type Refused } from '../read/inspect.ts';
import { knownApplication } from '../read/upstream-directory.ts';

/** Stands for the Applications of a namespace that could not be listed. */
export const ALL_APPLICATIONS = '*';

/** What one listing of an instance found. It keeps no Application whole, so that memory stays small. */
export interface Survey {
  subjects: Subject[];
  refused: Refused[];
  /** The Applications that are ours, by `namespace/name`. */
  applications: Map<string, { app: ApplicationSummary; images: number; warnings?: string[] }>;
  /** Every Application, ours or not, since any may be an upstream. */
  known: Map<string, KnownApplication>;
  /** By ImageUpdater resource: the Applications that it claims. */
  claims: Map<string, string[]>;
}

/** The files and namespaces that the instance's last listing could not read. */
export function unreadableIn(instance: Instance, readAt: number): Refused[] {
  return instance.argocd.unreadable().map(({ name, message, isNamespace }) => {
    const metadata = isNamespace
      ? { namespace: name, name: ALL_APPLICATIONS }
      : { namespace: instance.namespace, name };
    const fault = new Fault(isNamespace ? 'cluster-refused' : 'invalid-settings', message);
    return { app: applicationSummary({ metadata, spec: {} }), readAt, alias: null, fault };
  });
}

async function list(context: Context, instance: Instance): Promise<Survey> {
  const found: Survey = {
    subjects: [],
    refused: [],
    applications: new Map(),
    known: new Map(),
    claims: new Map(),
  };
  const readAt = context.clock.now();
  readAhead(context, instance);
  for await (const application of instance.argocd.listApplications({ cached: context.pace.listsFromCache })) {
    const inspection = await inspect(context, instance, application, readAt);
    const { watches, refused, warnings, updaters } = inspection;
    const key = keyOf(application.metadata);
    found.known.set(key, await knownApplication(context, instance, application, inspection, readAt));
    const app = watches[0]?.subject.app ?? refused[0]?.app;
    found.subjects.push(...watches.map(({ subject }) => subject));
    found.refused.push(...refused);
    if (app)
      found.applications.set(key, {
        app,
        warnings,
        images: watches.length + refused.filter(({ alias }) => alias).length,
      });
    for (const updater of updaters) remember(found.claims, updater, () => []).push(key);
  }
  found.refused.push(...unreadableIn(instance, readAt));
  return found;
}

export function survey(context: Context, instance: Instance): Promise<Survey> {
  return inTime(context, () => list(context, instance));
}
