import { randomUUID } from 'node:crypto';
import { kindOf } from '../../core/artifacts/index.ts';
import { redactStatus } from '../../core/live/application-status.ts';
import {
  applicationSummary,
  idOf,
  type Application,
  type ApplicationSummary,
  type OneApplication,
} from '../../core/model/application.ts';
import { withEnvironment, type Membership } from '../../core/model/environment.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Target } from '../../core/model/target.ts';
import type { Artifact } from '../../core/model/watch.ts';
import { checkApplicationSize } from '../../core/settings/limits.ts';
import { track } from '../../core/watches/locate.ts';
import { mendSettings } from '../../core/watches/mistakes.ts';
import {
  findSettings,
  type FoundSettings,
  type Settings,
  type SettingsOptions,
} from '../../core/watches/settings.ts';
import { subjectOf } from '../../core/watches/subject.ts';
import { inTime, type Context } from '../context.ts';
import { beginCheck, type WatchCheck } from '../../core/watches/watch-check.ts';
import { readMembership } from './environment.ts';
import { instanceIdOf } from './instance-id.ts';
import { readMarksAhead } from './marks.ts';
import { releaseKeyOf } from './releases.ts';

/** An image whose settings are valid and whose target is known. */
export interface InspectedWatch {
  instance: Instance;
  application: Application;
  subject: Subject;
  target: Target;
  /** By setting: where it came from. */
  origins: Record<string, string>;
  /** The ImageUpdater resources that claim the Application. */
  updaters: string[];
}

/** An image that cannot be worked on; without an alias, the whole Application. */
export interface Refused {
  app: ApplicationSummary;
  readAt: number;
  /** Absent if not even that could be found out. */
  instanceId?: string;
  alias: string | null;
  artifact?: Artifact;
  fault: Fault;
}

export interface Inspection {
  watches: InspectedWatch[];
  refused: Refused[];
  warnings?: string[];
  updaters: string[];
}

const NOT_OURS: Inspection = { watches: [], refused: [], updaters: [] };

function readWithinLimits(
  application: Application,
  found: FoundSettings,
  membership: Membership | undefined,
): Settings {
  const settings = found.read(membership);
  if (settings.fault) throw settings.fault;
  checkApplicationSize(application, settings.images.length);
  return settings;
}

export async function settingsOptionsOf(
  { naming, config: { verifications } }: Context,
  { argocd, legacy }: Instance,
): Promise<SettingsOptions> {
  return { updaters: await argocd.imageUpdaters(), legacy, naming, verifications };
}

/** Starts what `inspect` reads once for the batch, beside the read of the Applications. A failure shows there. */
export function readAhead(context: Context, instance: Instance): void {
  const { argocd, access } = instance;
  void Promise.allSettled([instanceIdOf(context, instance), argocd.imageUpdaters(), access.readProjects()]);
  readMarksAhead(context, instance);
}

/** Reads an Application's settings and finds each image's target. Fails only if the instance does. */
export async function inspect(
  context: Context,
  instance: Instance,
  application: Application,
  readAt = context.clock.now(),
): Promise<Inspection> {
  const { naming, redactor } = context;
  if (application.metadata.deletionTimestamp) return NOT_OURS;
  const found = findSettings(application.metadata, await settingsOptionsOf(context, instance));
  if (!found) return NOT_OURS;

  const [summary, instanceId] = [applicationSummary(application), await instanceIdOf(context, instance)];
  const membership = await readMembership(context, instance, summary).catch(asFault);
  const app = membership instanceof Fault ? summary : withEnvironment(summary, membership);
  const redacted = redactStatus(application, (text) => redactor.redact(text));
  const { updaters } = found;
  const settings =
    membership instanceof Fault
      ? membership
      : await instance.access
          .admit(app)
          .then(() => readWithinLimits(application, found, membership))
          .catch(asFault);
  if (settings instanceof Fault)
    return { watches: [], refused: [{ app, readAt, instanceId, alias: null, fault: settings }], updaters };

  const windows = instance.workloads && (await instance.access.syncWindows(app));
  const inspection: Inspection = {
    watches: [],
    refused: [],
    warnings: settings.warnings?.map(({ message }) => message),
    updaters,
  };
  for (const entry of settings.images) {
    const { alias, kind, name, repository = name } = entry;
    try {
      if ('fault' in entry) throw entry.fault;
      const tracked = track(redacted, entry.watch, { argocdNamespace: instance.namespace, naming });

      const explained = app.environment
        ? { origins: entry.origins, warnings: entry.overruled.map(({ message }) => message) }
        : undefined;
      const { release } = entry.watch;
      const releaseKey = release && (await releaseKeyOf(instance, instanceId, app, release.name));
      const own = {
        origins: entry.origins,
        updaters: kindOf(entry).settings.isKnownToImageUpdater ? updaters : [],
      };
      inspection.watches.push({
        instance,
        application,
        ...subjectOf(tracked, { instanceId, app, readAt, explained, releaseKey }, windows),
        ...own,
      });
    } catch (error) {
      inspection.refused.push({
        app,
        readAt,
        instanceId,
        alias,
        artifact: { kind, name, repository },
        fault: asFault(error),
      });
    }
  }
  return inspection;
}

/** Reads the Application afresh. Never fails; one that is gone has nothing in it. */
export async function inspectByName(context: Context, instance: Instance, key: string): Promise<Inspection> {
  const readAt = context.clock.now();
  async function read(): Promise<Inspection> {
    const reading = instance.argocd.getApplication(idOf(key));
    readAhead(context, instance);
    const application = await reading;
    return application ? inspect(context, instance, application, readAt) : NOT_OURS;
  }
  try {
    return await inTime(context, read);
  } catch (error) {
    const app = applicationSummary({ metadata: idOf(key), spec: {} });
    const instanceId = await instanceIdOf(context, instance).catch(() => undefined);
    return { ...NOT_OURS, refused: [{ app, readAt, instanceId, alias: null, fault: asFault(error) }] };
  }
}

/** The valid watches of these Applications, read afresh. */
export async function inspectTargets(
  context: Context,
  targets: readonly OneApplication[],
): Promise<WatchCheck[]> {
  const trace: Trace = { id: randomUUID(), at: context.clock.now(), attempt: 0, origin: 'sweep' };
  const inspections = context
    .openInstances()
    .flatMap((instance) =>
      targets
        .filter((target) => target.instance === instance.name)
        .map(({ application }) => inspectByName(context, instance, application)),
    );
  const watches = (await Promise.all(inspections)).flatMap((inspection) => inspection.watches);
  return watches.map(({ instance, subject }) => beginCheck(instance, subject, trace));
}

/** The watches that an Application would have without its wrong annotations. They tell only which values it reads. */
export async function inspectMended(
  context: Context,
  instance: Instance,
  key: string,
): Promise<InspectedWatch[]> {
  const application = await instance.argocd.getApplication(idOf(key));
  if (!application) return [];
  const membership = await readMembership(context, instance, applicationSummary(application));
  const { metadata } = mendSettings(
    application.metadata,
    await settingsOptionsOf(context, instance),
    membership,
  );
  return (await inspect(context, instance, { ...application, metadata })).watches;
}
