import { kindOf } from '../core/artifacts/index.ts';
import { redactStatus } from '../core/live/application-status.ts';
import {
  applicationSummary,
  idOf,
  type Application,
  type ApplicationSummary,
} from '../core/model/application.ts';
import { asFault, Fault } from '../core/model/fault.ts';
import type { Instance } from '../core/model/ports/access.ts';
import type { Subject } from '../core/model/subject.ts';
import type { Target } from '../core/model/target.ts';
import type { ArtifactKindName } from '../core/model/watch.ts';
import { checkApplicationSize } from '../core/settings/limits.ts';
import { track } from '../core/watches/locate.ts';
import { findSettings, type FoundSettings, type Settings } from '../core/watches/settings.ts';
import { subjectOf } from '../core/watches/subject.ts';
import { inTime, type Context } from './context.ts';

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
  alias: string | null;
  kind?: ArtifactKindName;
  image: string | null;
  repository?: string;
  fault: Fault;
}

export interface Inspection {
  watches: InspectedWatch[];
  refused: Refused[];
  warnings?: string[];
  updaters: string[];
}

const NOT_OURS: Inspection = { watches: [], refused: [], updaters: [] };

function readWithinLimits(application: Application, found: FoundSettings): Settings {
  const settings = found.read();
  if (settings.fault) throw settings.fault;
  checkApplicationSize(application, settings.images.length);
  return settings;
}

/** Starts what `inspect` reads once for the batch, beside the read of the Applications. A failure shows there. */
export function readAhead({ argocd, access }: Instance): void {
  void Promise.allSettled([argocd.imageUpdaters(), access.readProjects()]);
}

/** Reads an Application's settings and finds each image's target. Fails only if the instance does. */
export async function inspect(
  { naming, clock, redactor }: Context,
  instance: Instance,
  application: Application,
  readAt = clock.now(),
): Promise<Inspection> {
  if (application.metadata.deletionTimestamp) return NOT_OURS;
  const options = { updaters: await instance.argocd.imageUpdaters(), legacy: instance.legacy, naming };
  const found = findSettings(application.metadata, options);
  if (!found) return NOT_OURS;

  const app = applicationSummary(application);
  const redacted = redactStatus(application, (text) => redactor.redact(text));
  const { updaters } = found;
  const settings = await instance.access
    .admit(app)
    .then(() => readWithinLimits(application, found))
    .catch(asFault);
  if (settings instanceof Fault)
    return { watches: [], refused: [{ app, alias: null, image: null, fault: settings }], updaters };

  const inspection: Inspection = { watches: [], refused: [], warnings: settings.warnings, updaters };
  for (const entry of settings.images) {
    const { alias, kind, name: image, repository } = entry;
    try {
      if ('fault' in entry) throw entry.fault;
      const tracked = track(redacted, entry.watch, { argocdNamespace: instance.namespace, naming });

      const own = {
        origins: entry.origins,
        updaters: kindOf(entry).settings.isKnownToImageUpdater ? updaters : [],
      };
      inspection.watches.push({ instance, application, ...subjectOf(tracked, readAt), ...own });
    } catch (error) {
      inspection.refused.push({ app, alias, kind, image, repository, fault: asFault(error) });
    }
  }
  return inspection;
}

/** Reads the Application afresh. Never fails; one that is gone has nothing in it. */
export async function inspectByName(context: Context, instance: Instance, key: string): Promise<Inspection> {
  async function read(): Promise<Inspection> {
    const readAt = context.clock.now();
    const reading = instance.argocd.getApplication(idOf(key));
    readAhead(instance);
    const application = await reading;
    return application ? inspect(context, instance, application, readAt) : NOT_OURS;
  }
  try {
    return await inTime(context, read);
  } catch (error) {
    const app = applicationSummary({ metadata: idOf(key), spec: {} });
    return { ...NOT_OURS, refused: [{ app, alias: null, image: null, fault: asFault(error) }] };
  }
}
