import { IN_CLUSTER } from '../../adapters/clusters/connection.ts';
import { idOf } from '../../core/model/application.ts';
import { compareText, groupBy, oncePer, unique } from '../../core/model/collections.ts';
import { ENVIRONMENT_LABELS, type Environment } from '../../core/model/environment.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { ChainOf } from './promotion-chain.ts';

/** Puts watches in columns: one for each environment, never for each cluster. */

/** More do not fit side by side in 1,280 pixels. */
export const MAX_COLUMNS = 5;
export const OTHER_COLUMN = 'other';
const OUTSIDE = 'no environment';

/** What fleets commonly call their environments, in the order of promotion. */
const USUAL_NAMES = Object.entries({
  dev: 'dev|develop|development',
  test: 'test|testing|qa',
  staging: 'staging|stage|stg|uat|pre-?prod(?:uction)?',
  canary: 'canary',
  production: '(?<!non-)(?:prod|production|prd)',
}).map(([name, words]) => ({ name, pattern: new RegExp(`(?<![a-z])(?:${words})(?![a-z])`, 'i') }));

const usualNameIn = (text: string | undefined): string | undefined =>
  text ? USUAL_NAMES.find(({ pattern }) => pattern.test(text))?.name : undefined;

/** Undefined for the cluster that Argo CD itself runs in. */
export function clusterOf({ placement }: WatchStatus): string | undefined {
  const { name, server } = placement?.destination ?? {};
  const isOwn = name === IN_CLUSTER.name || server?.startsWith(IN_CLUSTER.server);
  return isOwn ? undefined : (name ?? server?.replace(/^https?:\/\/|\/+$/g, ''));
}

export const clusterAndNamespace = (status: WatchStatus): string =>
  [clusterOf(status), status.placement?.destination.namespace].filter(Boolean).join(' / ');

const labelOf = oncePer(({ placement }: WatchStatus): string | undefined =>
  ENVIRONMENT_LABELS.map((key) => placement?.labels[key]).find(Boolean),
);

const usualNameOf = oncePer((status: WatchStatus) =>
  [labelOf(status), status.placement?.destination.namespace, clusterOf(status), idOf(status.application).name]
    .map(usualNameIn)
    .find(Boolean),
);

export interface Columns {
  /** In the order of promotion. */
  names: string[];
  of(status: WatchStatus): string;
}

function inferredColumns(statuses: readonly WatchStatus[], chainOf: ChainOf): Columns {
  // Labels such as prod-eu-1 name clusters rather than environments.
  const keepsLabels = new Set(statuses.map(labelOf).filter(Boolean)).size <= MAX_COLUMNS;
  function byStage(status: WatchStatus): string {
    const stage = chainOf(status).stageOf(status);
    return stage === undefined ? OTHER_COLUMN : `stage ${stage + 1}`;
  }
  const of = (status: WatchStatus): string =>
    (keepsLabels ? labelOf(status) : undefined) ?? usualNameOf(status) ?? byStage(status);
  const ranked = [...groupBy(statuses, of)].map(([name, some]) => ({
    name,
    stage:
      name === OTHER_COLUMN
        ? Infinity
        : some.reduce((last, one) => Math.max(last, chainOf(one).stageOf(one) ?? 0), 0),
    usual: USUAL_NAMES.findIndex((usual) => usual.name === usualNameIn(name)),
  }));
  ranked.sort((a, b) => a.stage - b.stage || a.usual - b.usual || compareText(a.name, b.name));
  return { of, names: ranked.map(({ name }) => name) };
}

/** Only the given watches count, so an environment that the reader may not view has no column. */
export function columnsOf(
  statuses: readonly WatchStatus[],
  environments: readonly Pick<Environment, 'name'>[],
  chainOf: ChainOf,
): Columns {
  if (environments.length === 0) return inferredColumns(statuses, chainOf);
  const of = ({ environment }: WatchStatus): string => environment ?? OUTSIDE;
  const used = new Set(statuses.map(of));
  const declared = environments.map(({ name }) => name).filter((name) => used.has(name));
  return { of, names: unique([...declared, ...used]) };
}
