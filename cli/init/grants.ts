import { cloudOf } from '../../lib/adapters/cloud/hosts.ts';
import { grantFor, type Grant } from '../../lib/adapters/credentials/allow.ts';
import { applicationSummary, keyOf, type ApplicationSummary } from '../../lib/core/model/application.ts';
import { groupBy, remember, unique } from '../../lib/core/model/collections.ts';
import { messageOf } from '../../lib/core/model/fault.ts';
import { splitRepository } from '../../lib/core/model/image.ts';
import type { Instance } from '../../lib/core/model/ports/access.ts';
import type { GitLogin, Workspace } from '../../lib/core/model/ports/git.ts';
import type { Files, GitTarget } from '../../lib/core/model/target.ts';
import type { Context } from '../../lib/flows/context.ts';
import { inspect, type InspectedWatch } from '../../lib/flows/read/inspect.ts';
import { branchRefusals } from '../branch-trial.ts';

export interface Needs {
  apps: ApplicationSummary[];
  images: number;
  grants: Grant[];
  notes: string[];
}

const NO_FILES: Files = { read: () => Promise.resolve(undefined), list: () => Promise.resolve([]) };

/** One entry per project and host, so that no reference gains a host that it does not need. */
function merge(grants: readonly Grant[]): Grant[] {
  const alike = groupBy(grants, ({ projects, hosts, references }) =>
    JSON.stringify([projects, hosts, references !== undefined]),
  );
  return [...alike.values()].map((same) => {
    const lists = (['projects', 'references', 'hosts', 'paths', 'branches'] as const).map(
      (key) => [key, unique(same.flatMap((grant) => grant[key] ?? []))] as const,
    );
    return Object.fromEntries(lists.filter(([, values]) => values.length > 0));
  });
}

function noteOnLogin({ subject: { app, watch } }: InspectedWatch): string[] {
  const { pullSecret = '', repository } = watch;
  if (pullSecret.startsWith('ext:') && cloudOf(splitRepository(repository).host)) {
    return [`${keyOf(app)} uses the script ${pullSecret}. Remove its pull-secret: auto-login replaces it.`];
  }
  return /^(ext|env):/.test(pullSecret)
    ? [`${pullSecret} must exist where tagwire runs. For Lambda, change the annotation to secretsmanager:ID.`]
    : [];
}

/** Asks for all that an image needs, and keeps what tenancy refuses. No registry is asked and no program run. */
class Trial {
  readonly grants: Grant[] = [];
  readonly notes: string[] = [];
  readonly #git: Context['git'];
  readonly #workspaces = new Map<string, Promise<Workspace | undefined>>();

  constructor({ git }: Context) {
    this.#git = git;
  }

  async run(watches: InspectedWatch): Promise<void> {
    const {
      instance: { access },
      subject: { app, watch },
      target,
    } = watches;
    const { repository, pullSecret, pullSecretCluster, rollout, writeBack } = watch;
    const note = (error: unknown): void => {
      const grant = grantFor(error);
      if (grant) this.grants.push(grant);
      else this.notes.push(`${keyOf(app)}: ${messageOf(error)}`);
    };
    this.notes.push(...noteOnLogin(watches));
    if (pullSecret?.includes(':')) {
      await access
        .withRegistryLogin({ app, repository, pullSecret, pullSecretCluster }, () => Promise.resolve())
        .catch(note);
    }
    if (rollout.cosignKey) await access.secretValue(app, rollout.cosignKey).catch(note);
    if (target.kind !== 'git' || writeBack.method !== 'git') return;
    try {
      const login = await access.gitLogin(app, target.url, writeBack.secret);
      const writesOwnFile = !writeBack.target && target.ownFile !== undefined;
      const policy = await access.writePolicy(app, login);
      if (!policy.id) return;
      if (writeBack.baseBranch ?? writeBack.targetBranch) {
        for (const fault of await branchRefusals(this.#git, watches).catch((error: unknown) => [error]))
          note(fault);
      }
      if (!writesOwnFile) policy.permitFiles(await this.#filesOf(target, login), target.ownFile);
    } catch (error) {
      note(error);
    }
  }

  async close(): Promise<void> {
    for (const workspace of await Promise.all(this.#workspaces.values())) workspace?.close();
  }

  /** Where git does not answer, a target that names its file still tells. */
  async #filesOf(target: GitTarget, login: GitLogin): Promise<string[]> {
    const { url, branch } = target;
    const workspace = await remember(this.#workspaces, `${url} ${branch} ${login.id}`, () =>
      this.#git
        .open(url, branch, login)
        .catch(
          (error: unknown) =>
            void this.notes.push(`The "paths" under "allow" may be incomplete: ${messageOf(error)}`),
        ),
    );
    return (await target.read(workspace?.files ?? NO_FILES)).files;
  }
}

/** The `allow` entries that today's Applications need, and what is wrong with them besides. */
export async function needsOf(context: Context, instance: Instance): Promise<Needs> {
  const trial = new Trial(context);
  const apps: ApplicationSummary[] = [];
  let images = 0;
  try {
    for await (const application of instance.argocd.listApplications()) {
      const { watches, refused } = await inspect(context, instance, application);
      apps.push(applicationSummary(application));
      images += watches.length;
      trial.notes.push(...refused.map(({ app, fault }) => `${keyOf(app)}: ${fault.message}`));
      for (const image of watches) await trial.run(image);
    }
  } finally {
    await trial.close();
  }
  return { apps, images, grants: merge(trial.grants), notes: unique(trial.notes) };
}
