import { createHash } from 'node:crypto';
import type { RegistryConfig } from '../../config/registries.ts';
import { chartRepositoryPath, parseChartVersion } from '../../core/model/chart.ts';
import { once } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import { withoutLogin } from '../../core/model/git-url.ts';
import { isDigest } from '../../core/model/image.ts';
import {
  NO_CHART_LOGIN,
  type ChartIndex,
  type ChartLogin,
  type ChartLogins,
  type ChartRepository,
  type IndexValidator,
  type ListedChart,
} from '../../core/model/ports/charts.ts';
import type { HttpRequest, HttpResponse } from '../../core/model/ports/http.ts';
import { parseBoolean } from '../../core/model/words.ts';
import { bypassesProxy } from '../net/proxy.ts';
import { basicAuthorization, isOk, responseFault } from '../net/responses.ts';
import { apiUrlOf, registryTls } from '../registry/endpoint.ts';
import { MAX_ARCHIVE_BYTES, unpackChart } from './archive.ts';
import type { ChartDependencies } from './dependencies.ts';
import { IndexFile, MAX_INDEX_BYTES, type IndexEntry } from './index-file.ts';
import { openOciRepository } from './oci-repository.ts';

const INDEX_TIMEOUT_MS = 45 * SECOND;

/** A path beneath the repository's URL keeps its query. */
function beneath(base: URL, reference: string): URL {
  const url = new URL(reference, new URL(base.pathname.replace(/\/*$/, '/'), base));
  if (!URL.canParse(reference)) url.search = base.search;
  return url;
}

/** The login goes to the repository's own origin alone, and only an origin that an operator names may be local. */
async function requestFor(
  { registries, platform }: ChartDependencies,
  base: URL,
  login: ChartLogin,
  url: URL,
): Promise<Pick<HttpRequest, 'headers' | 'tls' | 'publicOnly' | 'proxy'>> {
  const entryAt = ({ origin }: URL): RegistryConfig | undefined =>
    registries.find((entry) => new URL(apiUrlOf(entry)).origin === origin);
  const isVouched = login.isDeclared || !!entryAt(base);
  const entry = isVouched ? entryAt(url) : undefined;
  const listed = entry && (await registryTls(entry, platform));
  if (url.origin !== base.origin) return { tls: listed, publicOnly: !entry };
  const {
    username = '',
    password,
    tlsClientCertData: cert,
    tlsClientCertKey: key,
    insecure = '',
  } = login.fields;
  const { proxy, noProxy = '' } = login.isDeclared ? login.fields : {};
  return {
    headers: password ? { authorization: basicAuthorization(username, password) } : {},
    tls: {
      ca: [login.ca, listed?.ca].filter(Boolean).join('\n') || undefined,
      systemRoots: true,
      insecure: listed?.insecure || parseBoolean(insecure),
      cert,
      key,
    },
    publicOnly: !isVouched,
    proxy: proxy && bypassesProxy(url, noProxy) ? '' : proxy || undefined,
  };
}

async function get(
  dependencies: ChartDependencies,
  base: URL,
  login: ChartLogin,
  { url, ...rest }: Omit<HttpRequest, 'service' | 'url'> & { url: URL },
): Promise<HttpResponse> {
  const { platform, signal } = dependencies;
  const request = await requestFor(dependencies, base, login, url);
  const headers = { ...request.headers, ...rest.headers };
  platform.metrics.registryRequest();
  return platform.http.request({ ...request, ...rest, service: 'registry', url: url.href, headers, signal });
}

/** A time has whole seconds, so one from the answer's own second would hide a second change within it. */
function validatorOf({
  headers: { etag, date = '', 'last-modified': modified = '' },
}: HttpResponse): IndexValidator | undefined {
  if (etag) return ['if-none-match', etag];
  return Date.parse(modified) < Date.parse(date) ? ['if-modified-since', modified] : undefined;
}

/** Without `file` if the index still is as the validator says. */
async function fetchIndex(
  dependencies: ChartDependencies,
  base: URL,
  login: ChartLogin,
  validator?: IndexValidator,
): Promise<{ file?: IndexFile; validator?: IndexValidator }> {
  let file: IndexFile | undefined;
  const response = await get(dependencies, base, login, {
    url: beneath(base, 'index.yaml'),
    headers: { 'accept-encoding': 'gzip', ...(validator && Object.fromEntries([validator])) },
    maxBytes: MAX_INDEX_BYTES,
    timeoutMs: INDEX_TIMEOUT_MS,
    openSink() {
      const own = (file = new IndexFile());
      return (part) => own.write(part);
    },
  });
  if (validator && response.status === 304) return {};
  if (!isOk(response)) throw responseFault('registry', 'reading its index of charts', response);
  if (await file?.end()) return { file, validator: validatorOf(response) };
  const message = `${chartRepositoryPath(base.href)}/index.yaml is not an index of charts. Check the repository's URL.`;
  throw new Fault('registry-error', message, { retryable: true });
}

function listedChartOf(
  name: string,
  { version, digest = '', created = '', deprecated }: IndexEntry,
): ListedChart {
  const given = `sha256:${digest.replace(/^sha256:/, '')}`;
  return {
    version,
    digest: isDigest(given)
      ? given
      : `sha256:${createHash('sha256').update(`${name} ${version}`).digest('hex')}`,
    createdAt: Date.parse(created) > 0 ? Date.parse(created) : undefined,
    isDeprecated: deprecated || undefined,
  };
}

export async function readChartIndex(
  dependencies: ChartDependencies,
  address: string,
  login: ChartLogin,
  known?: IndexValidator,
): Promise<ChartIndex | undefined> {
  const { file, validator } = await fetchIndex(dependencies, new URL(withoutLogin(address)), login, known);
  if (!file) return undefined;
  // A version goes into files and commits, so one that could be no tag is left out.
  const versionsOf = (name: string): ListedChart[] =>
    file
      .entriesOf(name)
      .flatMap((entry) => (parseChartVersion(entry.version) ? listedChartOf(name, entry) : []));
  return { validator, versionsOf };
}

/** A repository that lists its charts in an index.yaml. */
export function openIndexRepository(
  dependencies: ChartDependencies,
  address: string,
  logins: ChartLogins,
): ChartRepository {
  const base = new URL(withoutLogin(address));
  const index = once(() => fetchIndex(dependencies, base, logins.repository));
  const entriesOf = async (name: string, version?: string): Promise<IndexEntry[]> =>
    (await index()).file?.entriesOf(name, version) ?? [];

  return {
    versions: async (name = '') => (await entriesOf(name)).map(({ version }) => version),
    async fetch(name = '', version) {
      const bare = version.replace(/^v/, '');
      const entry = (await entriesOf(name, bare)).find((one) => one.version.replace(/^v/, '') === bare);
      const [location] = entry?.urls ?? [];
      if (!location)
        throw new Fault('registry-error', `The index of ${base.host} has no ${name} ${version}.`);
      const [, inRegistry, tag] = /^(oci:\/\/.+?)(?::([^/:]+))?$/.exec(location) ?? [];
      if (inRegistry) {
        const anonymous = { ...logins, repository: NO_CHART_LOGIN };
        return openOciRepository(dependencies, inRegistry, anonymous).fetch(undefined, tag ?? version);
      }
      const request = { url: beneath(base, location), maxBytes: MAX_ARCHIVE_BYTES };
      const response = await get(dependencies, base, logins.repository, request);
      if (!isOk(response)) throw responseFault('registry', `reading ${name} ${version}`, response);
      return unpackChart(response.body);
    },
  };
}
