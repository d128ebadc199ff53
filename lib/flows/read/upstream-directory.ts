import { deployedBy } from '../../core/artifacts/index.ts';
import { mayNeedVerifying } from '../../core/environments/settings.ts';
import { redactStatus, rolloutStatusOf } from '../../core/live/application-status.ts';
import {
  applicationSummary,
  idOf,
  keyOf,
  type Application,
  type ApplicationSummary,
} from '../../core/model/application.ts';
import { groupBy, once, remember } from '../../core/model/collections.ts';
import { withEnvironment } from '../../core/model/environment.ts';
import { asFault } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { matchesSelector, type Selector } from '../../core/settings/label-selector.ts';
import { watchedRepositories } from '../../core/watches/settings.ts';
import type { KnownApplication, Member } from '../../core/watches/upstream-match.ts';
import type { Context } from '../context.ts';
import { readMembership } from './environment.ts';
import { inspect, settingsOptionsOf, type Inspection } from './inspect.ts';
import { instanceIdOf } from './instance-id.ts';

/** The Applications of one instance. */
export interface ApplicationDirectory {
  get(key: string): Promise<KnownApplication | undefined>;
  select(selector: Selector): Promise<KnownApplication[]>;
  /** Enough of each to tell whether it is wanted. */
  inEnvironment(name: string): Promise<Member[]>;
}

async function placed(
  context: Context,
  instance: Instance,
  application: Application,
): Promise<ApplicationSummary> {
  const app = applicationSummary(application);
  return withEnvironment(app, await readMembership(context, instance, app));
}

/** Every Application that is in an environment, from one listing. */
async function listMembers(context: Context, instance: Instance): Promise<Member[]> {
  const options = await settingsOptionsOf(context, instance);
  const members: Member[] = [];
  for await (const application of instance.argocd.listApplications({ cached: context.pace.listsFromCache })) {
    // One whose environment cannot be told is refused itself, and so proves nothing.
    const app = await placed(context, instance, application).catch((error: unknown) => {
      if (asFault(error).retryable) throw error;
    });
    if (app?.environment)
      members.push({
        app,
        listed: watchedRepositories(application.metadata, options),
        ...deployedBy(application),
      });
  }
  return members;
}

export async function knownApplication(
  context: Context,
  instance: Instance,
  application: Application,
  { watches, refused }: Inspection,
  readAt: number,
): Promise<KnownApplication> {
  const subjects = watches.map(({ subject }) => subject);
  const [first] = subjects;
  const app =
    first?.app ??
    refused[0]?.app ??
    (await placed(context, instance, application).catch(() => applicationSummary(application)));
  return {
    mayNeedVerifying: mayNeedVerifying(context.config, app, refused.length > 0),
    instance: instance.name,
    instanceId: await instanceIdOf(context, instance),
    app,
    listed: [...subjects.map(({ watch }) => watch), ...refused.map(({ artifact }) => artifact)].flatMap(
      (one) => one?.repository ?? [],
    ),
    ...deployedBy(application),
    status:
      first?.status ??
      rolloutStatusOf(
        redactStatus(application, (text) => context.redactor.redact(text)),
        [],
        instance.workloads && [],
      ),
    readAt,
    subjects,
  };
}

/** Answers from a sweep's listing, with no request. */
export function listedDirectory(listed: ReadonlyMap<string, KnownApplication>): ApplicationDirectory {
  const selections = new Map<string, KnownApplication[]>();
  const byEnvironment = once(() => groupBy(listed.values(), ({ app }) => app.environment));
  return {
    inEnvironment: async (name) => byEnvironment().get(name) ?? [],
    get: async (key) => listed.get(key),
    select: async (selector) =>
      remember(selections, JSON.stringify(selector), () =>
        [...listed.values()].filter(({ app }) => matchesSelector(selector, app.labels)),
      ),
  };
}

/** Reads each Application once, when it is asked for. */
export function freshDirectory(context: Context, instance: Instance): ApplicationDirectory {
  const read = new Map<string, Promise<KnownApplication | undefined>>();
  const metadata = once(() => instance.argocd.listMetadata());
  const members = once(async () =>
    groupBy(await listMembers(context, instance), ({ app }) => app.environment),
  );
  const get = (key: string): Promise<KnownApplication | undefined> =>
    remember(read, key, async () => {
      const readAt = context.clock.now();
      const application = await instance.argocd.getApplication(idOf(key));
      return (
        application &&
        knownApplication(
          context,
          instance,
          application,
          await inspect(context, instance, application, readAt),
          readAt,
        )
      );
    });
  return {
    get,
    inEnvironment: async (name) => (await members()).get(name) ?? [],
    async select(selector) {
      const matching = (await metadata()).filter(({ labels }) => matchesSelector(selector, labels));

      return (await Promise.all(matching.map((one) => get(keyOf(one))))).filter(
        (found) => found !== undefined,
      );
    },
  };
}

/** An instance with its Applications. */
export interface UpstreamSource {
  instance: Instance;
  directory: ApplicationDirectory;
}

/** By name: every instance, also those that a command left out. `opened` and `listed` save reading again. */
export function upstreamSources(
  context: Context,
  opened: readonly Instance[],
  listed: (instance: Instance) => ApplicationDirectory | undefined = () => undefined,
): Map<string, UpstreamSource> {
  const instances = [...context.openInstances(), ...context.openUnselected(), ...opened];
  return new Map(
    instances.map((instance) => [
      instance.name,
      { instance, directory: listed(instance) ?? freshDirectory(context, instance) },
    ]),
  );
}
