import * as z from 'zod/mini';
import { keyOf, type ApplicationId } from '../../core/model/application.ts';
import { isRecord } from '../../core/model/collections.ts';
import { parseJson } from '../../core/model/parsing.ts';
import { eksArnOf, type EksArn } from '../cloud/hosts.ts';
import { assertServerUrl, unusable, withoutSlash, type ClusterLogin, type Connection } from './connection.ts';
import { loginOfExec } from './exec-helpers.ts';
import { pemOf } from './kubeconfig.ts';
import { toBase64, type Secret } from './resources.ts';

/** Argo CD's cluster secrets, read and written. */

const POINTER = 'existingKubeconfigSecret';
const text = z.nullish(z.string());

const clusterConfig = z.object({
  bearerToken: text,
  username: text,
  password: text,
  proxyUrl: text,
  tlsClientConfig: z.nullish(
    z.object({
      insecure: z.nullish(z.boolean()),
      serverName: text,
      caData: text,
      certData: text,
      keyData: text,
    }),
  ),
  awsAuthConfig: z.nullish(z.object({ clusterName: z.string(), roleARN: text })),
  execProviderConfig: z.nullish(
    z.object({
      command: z.string(),
      args: z.nullish(z.array(z.string())),
      env: z.nullish(z.record(z.string(), z.string())),
      apiVersion: text,
    }),
  ),
});

type ClusterConfig = z.output<typeof clusterConfig>;

const originOf = ({ metadata }: Secret): string => `The cluster secret ${keyOf(metadata)}`;

/** Its `config`, with every key that it has. */
export function rawConfigOf(secret: Secret): Record<string, unknown> {
  const config = parseJson(secret.data.config?.trim() || '{}');
  if (isRecord(config)) return config;
  throw unusable(originOf(secret), 'has a "config" that is not a JSON object. Mend it.');
}

function configOf(secret: Secret): ClusterConfig {
  const parsed = clusterConfig.safeParse(rawConfigOf(secret));
  if (parsed.success) return parsed.data;
  throw unusable(
    originOf(secret),
    `has an invalid "${parsed.error.issues[0]?.path.join('.')}" in its config. Mend it.`,
  );
}

export const arnOfSecret = ({ data }: Secret): EksArn | undefined =>
  eksArnOf(withoutSlash(data.server?.trim()));

export const roleOfSecret = (secret: Secret): string | undefined =>
  configOf(secret).awsAuthConfig?.roleARN || undefined;

function loginOf(config: ClusterConfig, origin: string): ClusterLogin | undefined {
  const { awsAuthConfig: aws, execProviderConfig: exec, bearerToken, username, password } = config;
  if (aws) {
    return {
      kind: 'eks',
      cluster: { name: aws.clusterName, roleArn: aws.roleARN || undefined },
      roleIsOptional: true,
    };
  }
  if (exec) return loginOfExec({ command: exec.command, args: exec.args ?? [], env: exec.env ?? {} }, origin);
  if (bearerToken) return { kind: 'token', token: bearerToken.trim() };
  return username ? { kind: 'basic', username, password: password ?? '' } : undefined;
}

/** With `kubeconfig`, the login is that one's, and what the secret says of the way there still holds. */
export function connectionOf(secret: Secret, kubeconfig?: Connection): Connection {
  const config = configOf(secret);
  const { caData, certData, keyData, serverName, insecure } = config.tlsClientConfig ?? {};
  const server = secret.data.server?.trim() || (kubeconfig?.server ?? '');
  assertServerUrl(server, originOf(secret));
  const { cert, key } = kubeconfig?.tls ?? { cert: pemOf(certData), key: pemOf(keyData) };
  return {
    server,
    proxy: config.proxyUrl || kubeconfig?.proxy,
    tls: {
      ca: [pemOf(caData), kubeconfig?.tls.ca].filter(Boolean).join('\n') || undefined,
      cert,
      key,
      serverName: serverName || kubeconfig?.tls.serverName,
      insecure: insecure || kubeconfig?.tls.insecure,
    },
    login: kubeconfig ? kubeconfig.login : loginOf(config, originOf(secret)),
  };
}

function writtenPointer({ data }: Secret): unknown {
  const config = parseJson(data.config ?? '');
  return data[POINTER]?.trim() || (isRecord(config) && config[POINTER]) || undefined;
}

export const hasPointer = (secret: Secret): boolean => writtenPointer(secret) !== undefined;

/** The kubeconfig secret that it points at. */
export function pointerOf(secret: Secret): ApplicationId & { key?: string } {
  const written = writtenPointer(secret);
  const form = /^(?:([a-z0-9-]+)\/)?([a-z0-9][a-z0-9.-]*)(?:#([\w.-]+))?$/;
  const [, namespace = secret.metadata.namespace, name, key] =
    (typeof written === 'string' && form.exec(written.trim())) || [];
  if (name) return { namespace, name, key };
  throw unusable(originOf(secret), `has an invalid ${POINTER}. Write it as [NAMESPACE/]NAME[#KEY].`);
}

function argoCdHelper(cloud: string, env?: Record<string, string>): ClusterConfig {
  const apiVersion = 'client.authentication.k8s.io/v1beta1';
  return { execProviderConfig: { command: 'argocd-k8s-auth', args: [cloud], env, apiVersion } };
}

function loginConfig(login: ClusterLogin): ClusterConfig {
  switch (login.kind) {
    case 'token':
      return { bearerToken: login.token };
    case 'basic':
      return { username: login.username, password: login.password };
    case 'eks':
      return { awsAuthConfig: { clusterName: login.cluster.name, roleARN: login.cluster.roleArn } };
    case 'gke':
      return argoCdHelper('gcp');
    case 'aks':
      return argoCdHelper('azure', {
        AAD_SERVER_APPLICATION_ID: login.serverId,
        ...(login.principal && {
          AAD_LOGIN_METHOD: 'spn',
          AZURE_TENANT_ID: login.principal.tenantId,
          AZURE_CLIENT_ID: login.principal.clientId,
          AZURE_CLIENT_SECRET: login.principal.clientSecret ?? '',
        }),
      });
  }
}

/** The `config` with which Argo CD makes the same connection. */
export function configFor({ tls, proxy, login }: Connection): ClusterConfig {
  const [caData, certData, keyData] = [tls.ca, tls.cert, tls.key].map((pem) => pem && toBase64(pem));
  return {
    ...(login && loginConfig(login)),
    proxyUrl: proxy,
    // Go refuses a CA together with insecure.
    tlsClientConfig: {
      insecure: tls.insecure,
      serverName: tls.serverName,
      caData: tls.insecure ? undefined : caData,
      certData,
      keyData,
    },
  };
}
