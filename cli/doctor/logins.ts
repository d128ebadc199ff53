import pLimit from 'p-limit';
import { prefixOf, registryFor } from '../../lib/config/registries.ts';
import { kindOf } from '../../lib/core/artifacts/index.ts';
import { keyOf } from '../../lib/core/model/application.ts';
import { chartPath, type ChartLocation } from '../../lib/core/model/chart.ts';
import { remember } from '../../lib/core/model/collections.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import type { Access } from '../../lib/core/model/ports/access.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import { cosignKeysOf } from '../../lib/core/model/watch.ts';
import { Catalogs } from '../../lib/flows/decide/catalog/catalogs.ts';
import type { Context } from '../../lib/flows/context.ts';
import { catalogRequestOf } from '../../lib/flows/decide/evaluator.ts';
import { readCosignKey } from '../../lib/flows/read/cosign-keys.ts';
import { tryOut, type Check } from './check.ts';

const AT_ONCE = 16;
// Asking for a tag that is not there tries both a manifest and the first page of the listing.
const ABSENT_TAG = 'tagwire-doctor';

/** The default logins, which must be readable even before an Application needs them. */
export function checkDefaultLogins(
  { config }: Context,
  access: Access,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const entries = config.registries.filter(
    ({ credentials }) => credentials && credentials.toLowerCase() !== 'workload',
  );
  return pLimit(AT_ONCE).map(entries, (entry) =>
    tryOut({ area: 'registry', subject: prefixOf(entry) }, async () => {
      // A pull secret may be for some paths only.
      const user = subjects.find(
        ({ watch }) => !watch.pullSecret && registryFor(config.registries, watch.repository) === entry,
      );
      const request = {
        repository: user?.watch.repository ?? `${prefixOf(entry)}/`,
        pullSecret: entry.credentials,
      };
      const { source } = await access.withRegistryLogin(request, () => Promise.resolve());
      return `${source} gives a login.`;
    }),
  );
}

/** Each image's registry login, cosign key and git login. Every pair of repository and login is tried once. */
export async function checkLogins(
  context: Context,
  access: Access,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const { registries, git, clock } = context;
  const tried = new Map<string, Promise<unknown>>();
  const catalogs = new Catalogs(context, clock.now());

  async function pull({
    app,
    watch: { repository, pullSecret, pullSecretCluster },
  }: Subject): Promise<string> {
    const { source } = await access.withRegistryLogin(
      { app, repository, pullSecret, pullSecretCluster },
      (login) =>
        remember(tried, `${repository} ${login.id}`, () =>
          registries.open(repository, login).digestOf(ABSENT_TAG),
        ),
    );
    return `Can be read: ${source}.`;
  }

  async function list(subject: Subject): Promise<string> {
    const { value, source } = await catalogs.read(access, catalogRequestOf(subject), (catalog) =>
      catalog.tags(),
    );
    if (value.length > 0) return `Can be read: ${source}.`;
    throw new Fault('no-tags', `It has no version of ${subject.watch.name}. Check the chart's name.`);
  }

  async function push({ app, watch: { writeBack } }: Subject, url: string): Promise<string> {
    const login = await access.gitLogin(app, url, writeBack.method === 'git' ? writeBack.secret : undefined);
    await remember(tried, `${url} ${login.id}`, () => git.probePush(url, login));
    return `Can be pushed to: ${login.source}.`;
  }

  async function readRevision({ app, watch: { name: url } }: Subject): Promise<string> {
    const login = await access.gitLogin(app, url, undefined);
    await remember(tried, `read ${url} ${login.id}`, () => git.resolve(url, undefined, login));
    return `Can be read: ${login.source}.`;
  }

  async function checksOf(subject: Subject): Promise<Check[]> {
    const { app, watch, where } = subject;

    const checks: Check[] = [];
    const readers = {
      registry: (repository: string) =>
        tryOut({ area: 'registry', subject: repository }, () => pull(subject)),
      chartRepository: (chart: ChartLocation) =>
        tryOut({ area: 'registry', subject: chartPath(chart) }, () => list(subject)),
      upstreams: () => tryOut({ area: 'git', subject: watch.name }, () => readRevision(subject)),
    };
    const { catalog } = kindOf(watch);
    if (catalog.isLocated(watch)) checks.push(await catalog.read(watch, readers));
    if (where.kind === 'git')
      checks.push(await tryOut({ area: 'git', subject: where.url }, () => push(subject, where.url)));
    for (const cosignKey of cosignKeysOf(watch.rollout)) {
      const read = (): Promise<string> =>
        readCosignKey(access, subject, cosignKey).then(() => `${cosignKey} can be read.`);
      checks.push(await tryOut({ area: 'secret', subject: 'cosign-key' }, read));
    }
    return checks.map((check) => ({ ...check, applications: [keyOf(app)] }));
  }

  return (await pLimit(AT_ONCE).map(subjects, checksOf)).flat();
}
