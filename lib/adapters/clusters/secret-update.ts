import { isDeepStrictEqual } from 'node:util';
import { fingerprint, isRecord, unique } from '../../core/model/collections.ts';
import { eksArnOf } from '../cloud/hosts.ts';
import { configFor, rawConfigOf } from './cluster-secret.ts';
import type { Connection } from './connection.ts';
import {
  assertKnownVersion,
  OWNERSHIP_ANNOTATION,
  OWNERSHIP_VERSION,
  ownershipOf,
  type Ownership,
} from './ownership.ts';
import { mapValues, toBase64, type Secret } from './resources.ts';

/** What a kubeconfig secret says that a cluster secret should hold. */
export interface DesiredSecret {
  connection: Connection;
  name?: string;
  project?: string;
  /** Undefined: leave them as they are. */
  labels?: Record<string, string>;
  /** Set on a secret that we create. */
  source?: string;
}

/** A merge patch: null removes. */
interface SecretUpdate {
  metadata: { labels: Record<string, string | null>; annotations: Record<string, string> };
  data: Record<string, string | null>;
}

type Fields = Record<string, unknown>;

// The login is what we were asked to keep fresh, so it is ours whoever wrote it.
const LOGIN_FIELDS = [
  'bearerToken',
  'username',
  'password',
  'awsAuthConfig',
  'execProviderConfig',
  'certData',
  'keyData',
];

const hashOf = (value: unknown): string => fingerprint(value).slice(0, 8);

/** Sets and removes fields, but never one whose value somebody else put there. */
class Merger {
  readonly wrote: Ownership['wrote'];

  constructor(before: Ownership['wrote'] = {}) {
    this.wrote = { ...before };
  }

  merge<T>(
    group: string,
    current: Record<string, T>,
    desired: Record<string, T | undefined>,
  ): Record<string, T> {
    const merged = { ...current };
    const earlier = Object.keys(this.wrote).flatMap((id) =>
      id.startsWith(`${group}:`) ? [id.slice(group.length + 1)] : [],
    );
    const logins = ['config', 'tls'].includes(group) ? LOGIN_FIELDS : [];
    for (const field of unique([...Object.keys(desired), ...earlier, ...logins])) {
      const [id, value, isLogin] = [`${group}:${field}`, desired[field], logins.includes(field)];
      const isOurs = isLogin || this.wrote[id] === hashOf(current[field]);
      delete this.wrote[id];
      if (value === undefined) {
        if (isOurs) delete merged[field];
      } else if (isOurs || !current[field]) {
        merged[field] = value;
        if (!isLogin) this.wrote[id] = hashOf(value);
      }
    }
    return merged;
  }
}

function changes(
  before: Record<string, string>,
  after: Record<string, string>,
): Record<string, string | null> {
  const changed = unique([...Object.keys(before), ...Object.keys(after)]).filter(
    (key) => before[key] !== after[key],
  );
  return Object.fromEntries(changed.map((key) => [key, after[key] ?? null]));
}

function mergedConfig(secret: Secret, connection: Connection, merger: Merger): string {
  const before = rawConfigOf(secret);
  const { tlsClientConfig: tls, ...desired } = configFor(connection);
  const config = JSON.stringify({
    ...merger.merge<unknown>('config', before, desired),
    tlsClientConfig: merger.merge<unknown>(
      'tls',
      isRecord(before.tlsClientConfig) ? before.tlsClientConfig : {},
      tls as Fields,
    ),
  });
  // Another writer may have saved the same in another order.
  return isDeepStrictEqual(JSON.parse(config), before) ? (secret.data.config ?? config) : config;
}

/** What must change in a cluster secret, and the server that it then names. No update if it is as wanted. */
export function updateFor(secret: Secret, desired: DesiredSecret): { server: string; update?: SecretUpdate } {
  assertKnownVersion(secret);
  const { name, labels: ownLabels = {} } = secret.metadata;
  const before = ownershipOf(secret);
  const merger = new Merger(before?.wrote);
  const fields = { name: desired.name, server: desired.connection.server, project: desired.project };
  const data = { ...merger.merge('data', secret.data, fields) };
  // A secret with an ARN needs no config. One from before it had the ARN loses its login.
  if (data.config || !eksArnOf(desired.connection.server))
    data.config = mergedConfig(secret, desired.connection, merger);
  const labels = desired.labels ? merger.merge('label', ownLabels, desired.labels) : ownLabels;

  const record: Ownership = {
    version: OWNERSHIP_VERSION,
    secret: name,
    source: desired.source,
    wrote: merger.wrote,
  };
  const update = {
    metadata: {
      labels: changes(ownLabels, labels),
      annotations: { [OWNERSHIP_ANNOTATION]: JSON.stringify(record) },
    },
    data: mapValues(changes(secret.data, data), (value) => (value === null ? null : toBase64(value))),
  };
  const isSame = Object.keys({ ...update.metadata.labels, ...update.data }).length === 0;
  return { server: data.server ?? '', update: isSame ? undefined : update };
}
