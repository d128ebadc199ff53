import type { ServicePrincipal } from '../cloud/azure.ts';
import type { Clouds } from '../cloud/clouds.ts';
import type { EksCluster } from '../cloud/eks.ts';
import { eksRegionOf } from '../cloud/hosts.ts';
import type { Token } from '../cloud/token.ts';
import { Fault } from '../../core/model/fault.ts';
import type { TlsOptions } from '../../core/model/ports/http.ts';
import type { Redactor } from '../../core/model/ports/platform.ts';
import { basicAuthorization } from '../net/responses.ts';

export const IN_CLUSTER = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };

export type ClusterCloudLogin =
  /** With `roleIsOptional`, we go as ourselves where we may not assume the role. */
  | { kind: 'eks'; cluster: EksCluster; roleIsOptional?: boolean }
  | { kind: 'gke' }
  | { kind: 'aks'; serverId: string; principal?: ServicePrincipal };

export type ClusterLogin =
  | { kind: 'token'; token: string }
  | { kind: 'basic'; username: string; password: string }
  | ClusterCloudLogin;

/** How a cluster is reached, as a secret or the configuration tells it. */
export interface Connection {
  server: string;
  tls: TlsOptions;
  proxy?: string;
  /** Beside any client certificate. */
  login?: ClusterLogin;
}

/** A connection with its token minted. */
export interface ClusterEndpoint extends Omit<Connection, 'login'> {
  headers: Record<string, string>;
  /** Set where a refused token can be replaced by a new one. */
  forget?: () => void;
}

export const withoutSlash = (url = ''): string => url.replace(/\/+$/, '');

function normaliseServer(server: string): string {
  const url = withoutSlash(URL.canParse(server) ? new URL(server).href : server);
  return /^https:\/\/kubernetes(\.default(\.svc(\.cluster\.local)?)?)?\.?$/.test(url)
    ? IN_CLUSTER.server
    : url;
}

export function sameServer(a: string, b: string): boolean {
  return a !== '' && normaliseServer(a) === normaliseServer(b);
}

/** `origin` reads like "The kubeconfig in the secret fleet/b". */
export function unusable(origin: string, problem: string): Fault {
  return new Fault('secret-unavailable', `${origin} ${problem}`);
}

export function assertServerUrl(server: string, origin: string): void {
  if (URL.canParse(server) && /^https?:\/\/[^?#@]+$/i.test(server)) return;
  if (server.startsWith('arn:'))
    throw unusable(origin, 'has no valid ARN. Write it like arn:aws:eks:REGION:ACCOUNT:cluster/NAME.');
  throw unusable(origin, 'has no valid server URL. Write it like https://HOST:PORT.');
}

const LOGIN_NAMES: Record<ClusterLogin['kind'], string> = {
  token: 'bearer token',
  basic: 'password',
  eks: 'EKS token',
  gke: 'GKE token',
  aks: 'AKS token',
};

export function describeLogin({ login, tls }: Connection): string {
  if (login) return LOGIN_NAMES[login.kind];
  return tls.cert ? 'client certificate' : 'no login';
}

async function cloudToken(login: ClusterCloudLogin, server: string, clouds: Clouds): Promise<Token> {
  if (login.kind === 'gke') return clouds.googleToken();
  if (login.kind === 'aks') return clouds.azureToken(`${login.serverId}/.default`, login.principal);
  const cluster = { ...login.cluster, region: login.cluster.region ?? eksRegionOf(server) };
  try {
    return await clouds.eksToken(cluster);
  } catch (fault) {
    const refused = fault instanceof Fault && fault.reason === 'cloud-refused';
    if (!refused || !login.roleIsOptional || !cluster.roleArn) throw fault;
    return clouds.eksToken({ ...cluster, roleArn: undefined });
  }
}

export async function openEndpoint(
  { login, ...place }: Connection,
  clouds: Clouds,
  redactor: Redactor,
): Promise<ClusterEndpoint> {
  redactor.conceal(place.tls.key ?? '');
  if (!login) return { ...place, headers: {} };
  if (login.kind === 'basic') {
    redactor.conceal(login.password);
    return { ...place, headers: { authorization: basicAuthorization(login.username, login.password) } };
  }
  if (login.kind === 'token') {
    redactor.conceal(login.token);
    return { ...place, headers: { authorization: `Bearer ${login.token}` } };
  }
  const token = await cloudToken(login, place.server, clouds);
  return { ...place, headers: { authorization: `Bearer ${token.value}` }, forget: () => token.forget() };
}
