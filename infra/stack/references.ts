import type { Config } from '../../lib/config/schema.ts';
import type { PrometheusServer } from '../../lib/core/model/verification.ts';
import type { FunctionName } from '../functions.ts';

/** A place in tagwire.yaml that refers to a secret or a certificate. */
export interface ReferenceUse {
  /** Like `webhooks.generic.secret`. */
  key: string;
  reference: string;
  readers: readonly FunctionName[];
  /** A certificate authority is public, so its file may be packaged. */
  isPublic?: boolean;
}

export const WORKERS = ['check', 'write'] as const;
export const NOTIFIERS = ['write'] as const;
export const CLUSTER_USERS = ['sweep', 'check', 'write', 'clusters'] as const;

function use(
  key: string,
  reference: string | undefined,
  readers: ReferenceUse['readers'],
  isPublic = false,
): ReferenceUse[] {
  return reference === undefined ? [] : [{ key, reference, readers, isPublic }];
}

export const prometheusServersOf = ({ verifications }: Config): (PrometheusServer & { name: string })[] =>
  Object.entries(verifications).flatMap(([name, one]) =>
    'prometheus' in one ? { ...one.prometheus, name } : [],
  );

/** Every reference of a configuration, with the functions that read it. */
export function referencesOf(config: Config): ReferenceUse[] {
  const { argocd, cloud, git, notifications, registries, status, webhooks } = config;
  return [
    ...Object.entries(webhooks).flatMap(([name, { secret }]) =>
      secret.flatMap((each) => use(`webhooks.${name}.secret`, each, ['webhook'])),
    ),
    ...use('status.token', status?.token, ['status']),
    ...Object.entries(config.access?.tokens ?? {}).flatMap(([name, token]) =>
      use(`access.tokens.${name}`, token, ['status']),
    ),
    ...use('access.oidc.clientSecret', config.access?.oidc?.clientSecret, ['status']),
    ...argocd.flatMap(({ kubeconfig, api }, index) => [
      ...use(`argocd[${index}].kubeconfig`, kubeconfig, CLUSTER_USERS),
      ...use(`argocd[${index}].api.token`, api?.token, CLUSTER_USERS),
      ...use(`argocd[${index}].api.ca`, api?.ca, CLUSTER_USERS, true),
    ]),
    ...use('cloud.google.credentials', cloud.google?.credentials, CLUSTER_USERS),
    ...use('cloud.azure.clientSecret', cloud.azure?.clientSecret, CLUSTER_USERS),
    ...registries.flatMap(({ credentials, ca_file }, index) => [
      ...use(`registries[${index}].credentials`, credentials, WORKERS),
      ...use(`registries[${index}].ca_file`, ca_file && `file:${ca_file}`, WORKERS, true),
    ]),
    ...git.credentials.flatMap(({ secret }, index) =>
      use(`git.credentials[${index}].secret`, secret, WORKERS),
    ),
    ...config.sources.flatMap(({ secret }, index) => use(`sources[${index}].secret`, secret, WORKERS)),
    ...config.environments.flatMap(({ require }, index) =>
      use(`environments[${index}].require.cosign-key`, require?.['cosign-key'], WORKERS, true),
    ),
    ...prometheusServersOf(config).flatMap(({ name, secret, ca }) => [
      ...use(`verifications.${name}.prometheus.secret`, secret, ['check']),
      ...use(`verifications.${name}.prometheus.ca`, ca, ['check'], true),
    ]),
    ...use('git.signing.key', git.signing?.key, ['write']),
    ...use('git.signing.passphrase', git.signing?.passphrase, ['write']),
    ...notifications.flatMap(({ url, secret }, index) => [
      ...use(`notifications[${index}].url`, url, NOTIFIERS),
      ...use(`notifications[${index}].secret`, secret, NOTIFIERS),
    ]),
  ];
}

/** What follows `scheme:` in a reference of that scheme. */
export function targetOf(reference: string, scheme: string): string | undefined {
  const colon = reference.indexOf(':');
  return reference.slice(0, colon).trim().toLowerCase() === scheme
    ? reference.slice(colon + 1).trim()
    : undefined;
}
