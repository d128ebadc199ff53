import { registryFor, type RegistryConfig } from '../../config/registries.ts';
import { chartVersionOfTag, registryRepositoryOf, tagOfChartVersion } from '../../core/model/chart.ts';
import { Fault } from '../../core/model/fault.ts';
import { isDigest, isTag, splitRepository } from '../../core/model/image.ts';
import type { ChartLogin, ChartLogins, ChartRepository } from '../../core/model/ports/charts.ts';
import type { RegistryLogin, Repository } from '../../core/model/ports/registry.ts';
import { excerpt, parseBoolean } from '../../core/model/words.ts';
import { fetchBlob, fetchManifest } from '../registry/content.ts';
import { createEndpoints } from '../registry/endpoint.ts';
import { listTags } from '../registry/listing.ts';
import { repositoryAt } from '../registry/registries.ts';
import type { RegistrySession } from '../registry/session.ts';
import { unpackChart } from './archive.ts';
import type { ChartDependencies } from './dependencies.ts';

const CHART_LAYERS = new Set(['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip']);

/** Argo CD's secret stands in for an entry of `registries`, where that has none. */
function entriesFor(
  { registries }: ChartDependencies,
  repository: string,
  { isDeclared, fields, ca }: ChartLogin,
): readonly RegistryConfig[] {
  if (!isDeclared || registryFor(registries, repository)) return registries;
  const { host } = splitRepository(repository);
  const api_url = parseBoolean(fields.insecureOCIForceHttp ?? '') ? `http://${host}` : undefined;
  const insecure = !!parseBoolean(fields.insecure ?? '');
  return [{ prefix: host, api_url, insecure, ca_data: ca, default: false, authHosts: [] }];
}

async function fetchArchive(session: RegistrySession, reference: string): Promise<Buffer> {
  const manifest =
    isTag(reference) || isDigest(reference) ? await fetchManifest(session, reference) : undefined;
  const layer = manifest?.layers?.find(({ mediaType }) => CHART_LAYERS.has(mediaType ?? ''));
  if (layer) return fetchBlob(session, layer.digest);
  throw new Fault('registry-error', `${session.endpoint.repository} has no chart ${excerpt(reference)}.`);
}

function sessionFor(
  dependencies: ChartDependencies,
  repository: string,
  secret: ChartLogin,
  login: RegistryLogin,
): RegistrySession {
  const { platform, sessionOf, share, signal } = dependencies;
  const endpointOf = createEndpoints(entriesFor(dependencies, repository, secret), platform, share);
  return sessionOf(endpointOf(repository), login, signal);
}

export function openChartRegistry(...request: Parameters<typeof sessionFor>): Repository {
  const remote = repositoryAt(sessionFor(...request));
  return {
    ...remote,
    digestOf: (version) => remote.digestOf(tagOfChartVersion(version)),
    kindOf: (digest, version) => remote.kindOf(digest, version && tagOfChartVersion(version)),
    listTags: async () => ({ tags: (await remote.listTags()).tags.map(chartVersionOfTag) }),
  };
}

/** Charts in a registry. */
export function openOciRepository(
  dependencies: ChartDependencies,
  url: string,
  logins: ChartLogins,
): ChartRepository {
  async function withSession<T>(
    name: string | undefined,
    use: (session: RegistrySession) => Promise<T>,
  ): Promise<T> {
    const repository = registryRepositoryOf({ url, name });
    const withLogin = (login: RegistryLogin): Promise<T> =>
      use(sessionFor(dependencies, repository, logins.repository, login));
    const {
      id,
      fields: { username, password },
    } = logins.repository;
    return password ? withLogin({ id, username, password }) : logins.withRegistryLogin(repository, withLogin);
  }

  return {
    versions: async (name) => (await withSession(name, listTags)).tags.map(chartVersionOfTag),
    fetch: async (name, version) =>
      unpackChart(await withSession(name, (session) => fetchArchive(session, tagOfChartVersion(version)))),
  };
}
