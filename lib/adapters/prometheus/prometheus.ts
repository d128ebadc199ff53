import { managedWorkspaceOf } from '../../config/verifications.ts';
import type { ApplicationSummary } from '../../core/model/application.ts';
import { isRecord, remember } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { Fault, invalidSettings } from '../../core/model/fault.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { Prometheus } from '../../core/model/ports/prometheus.ts';
import type { PrometheusServer } from '../../core/model/verification.ts';
import { excerpt } from '../../core/model/words.ts';
import { unexpectedAnswer } from '../../core/verification/kind.ts';
import type { Clouds } from '../cloud/clouds.ts';
import { withoutSlash } from '../clusters/connection.ts';
import type { Cluster } from '../clusters/destinations.ts';
import { Tenancy, type KubernetesAccess } from '../credentials/tenancy.ts';
import { basicAuthorization, expectJson } from '../net/responses.ts';

const TIMEOUT_MS = 10 * SECOND;
const MAX_BYTES = { query: 2 ** 20, alerts: 8 * 2 ** 20, rules: 8 * 2 ** 20 };

interface Dependencies {
  platform: Platform;
  clouds: Clouds;
  kubernetes: KubernetesAccess | undefined;
  tenancy: Pick<Tenancy, 'permitWorkloads'>;
  signal: AbortSignal | undefined;
}

async function loginFor(
  { secret, sigv4, url }: PrometheusServer,
  address: URL,
  { platform, clouds }: Dependencies,
): Promise<Record<string, string>> {
  if (secret) {
    // A bearer token never has a colon.
    const [first = '', ...rest] = (await platform.secret(secret)).trim().split(':');
    return { authorization: rest.length > 0 ? basicAuthorization(first, rest.join(':')) : `Bearer ${first}` };
  }
  const workspace = managedWorkspaceOf(url);
  return (sigv4 ?? workspace)
    ? clouds.signGet(address, { service: 'aps', region: workspace?.region, ...sigv4 })
    : {};
}

function dataOf(response: HttpResponse, doing: string): unknown {
  const body = expectJson('prometheus', doing, response);
  if (!isRecord(body) || body.status !== 'success') throw unexpectedAnswer();
  // Thanos and Mimir answer with what they have when a store is down.
  const [warning] = Array.isArray(body.warnings)
    ? body.warnings.filter((one) => !String(one).startsWith('PromQL '))
    : [];
  if (warning)
    throw new Fault('prometheus-error', `The answer may be incomplete: ${excerpt(String(warning), 200)}`);
  return body.data;
}

export function openPrometheus(dependencies: Dependencies): Prometheus {
  const { platform, kubernetes, tenancy, signal } = dependencies;
  const answers = new Map<string, Promise<unknown>>();

  async function byUrl(server: PrometheusServer, route: string, maxBytes: number): Promise<HttpResponse> {
    const address = new URL(withoutSlash(server.url).replace(/\/api\/v1$/, '') + route);
    const tls = server.ca ? { ca: await platform.secret(server.ca), systemRoots: true } : undefined;
    const headers = await loginFor(server, address, dependencies);
    return platform.http.request({
      service: 'prometheus',
      url: address.href,
      headers,
      tls,
      maxBytes,
      timeoutMs: TIMEOUT_MS,
      attempts: 1,
      signal,
    });
  }

  async function destinationOf(app: ApplicationSummary): Promise<Cluster> {
    if (!kubernetes)
      throw invalidSettings(
        'A "service" is reached through Kubernetes, which this instance has no way to. Give Prometheus a "url".',
      );
    const cluster = await kubernetes.destinations.resolve(app.destination);
    await tenancy.permitWorkloads(app, cluster, app.destination.namespace ?? '', kubernetes);
    return cluster;
  }

  return {
    async ask(server, app, { path, parameters = {} }) {
      // SigV4 signs a space as %20, never as +.
      const search = Object.entries(parameters).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
      const [route, maxBytes] = [
        `/api/v1/${path}${search.length > 0 ? `?${search.join('&')}` : ''}`,
        MAX_BYTES[path],
      ];
      const cluster = server.service ? await destinationOf(app) : undefined;
      const [namespace, name, ...prefix] = server.service?.split('/').filter(Boolean) ?? [];
      const proxied = [`/api/v1/namespaces/${namespace}/services/${name}/proxy`, ...prefix].join('/') + route;
      return remember(answers, JSON.stringify([server, cluster?.origin, route]), async () =>
        dataOf(
          await (cluster ? cluster.client.getPath(proxied, maxBytes) : byUrl(server, route, maxBytes)),
          `asking for ${path === 'query' ? 'a query' : `its ${path}`}`,
        ),
      );
    },
  };
}
