import { IN_CLUSTER } from '../../adapters/clusters/connection.ts';
import { idOf, type Destination } from '../../core/model/application.ts';
import { compareText, groupBy } from '../../core/model/collections.ts';
import { ENVIRONMENT_LABELS } from '../../core/model/environment.ts';
import { applicationKey } from '../../core/model/watch-id.ts';
import { upstreamNamed, type Promotion } from '../../core/model/watch.ts';
import { matchesSelector, parseSelector } from '../../core/settings/label-selector.ts';
import type { WatchView } from '../visible-fleet.ts';

/** Lays watches out in columns: one for each environment, in the order of promotion. */

// A table takes further rows while they leave it no wider than this.
const MAX_COLUMNS = 4;

export interface Cell {
  watch: WatchView;
  environment: string;
  /** How many promotions lie before it. */
  stage: number;
}

export function clusterAndNamespace({ name, server, namespace }: Destination): string {
  const cluster = name ?? server?.replace(/^https?:\/\/|\/+$/g, '');
  const isOwn = name === IN_CLUSTER.name || server?.startsWith(IN_CLUSTER.server);
  return [!isOwn && cluster, namespace].filter(Boolean).join(' / ') || (cluster ? IN_CLUSTER.name : '');
}

export function environmentOf({ status: { placement, environment } }: WatchView): string {
  const label = ENVIRONMENT_LABELS.map((key) => placement?.labels[key]).find(Boolean);
  return environment ?? label ?? (clusterAndNamespace(placement?.destination ?? {}) || 'unknown environment');
}

const promotionOf = ({ status }: WatchView): Promotion | undefined => status.basis?.gates?.rollout.promotion;

function isPromotedFrom(watch: WatchView, { status: upstream }: WatchView): boolean {
  const { from = [], selector, after } = promotionOf(watch) ?? {};
  if (after && after.environment === upstream.environment) return true;
  const isNamed = from.some(
    (name) => applicationKey(upstreamNamed(name, watch.status)) === applicationKey(upstream),
  );
  return isNamed || (!!selector && matchesSelector(parseSelector(selector), upstream.placement?.labels));
}

/** Only the given watches count, so an upstream that the reader may not view leaves no gap. */
export function cellsOf(watches: readonly WatchView[]): Cell[] {
  const stages = new Map<WatchView, number>();
  function stageOf(watch: WatchView): number {
    if (!stages.has(watch)) {
      // It is entered first, so that a cycle ends.
      stages.set(watch, 0);
      const upstreams = promotionOf(watch)
        ? watches.filter((other) => other !== watch && isPromotedFrom(watch, other))
        : [];
      stages.set(
        watch,
        Math.max(promotionOf(watch) ? 1 : 0, ...upstreams.map((other) => stageOf(other) + 1)),
      );
    }
    return stages.get(watch) ?? 0;
  }
  const cells = watches.map((watch) => ({ watch, environment: environmentOf(watch), stage: stageOf(watch) }));
  // Stages that share an environment's name are told apart by their Applications.
  const isShared = (cell: Cell): boolean =>
    !cell.watch.status.environment &&
    cells.some(({ environment, stage }) => environment === cell.environment && stage !== cell.stage);
  return cells.map((cell) =>
    isShared(cell) ? { ...cell, environment: idOf(cell.watch.result.application).name } : cell,
  );
}

export function columnsOf(cells: readonly Cell[]): string[] {
  const latestStage = (some: Cell[]): number => Math.max(...some.map(({ stage }) => stage));
  return [...groupBy(cells, ({ environment }) => environment)]
    .sort(([a, ofA], [b, ofB]) => latestStage(ofA) - latestStage(ofB) || compareText(a, b))
    .map(([environment]) => environment);
}

/** Keeps the order of the rows. A row whose environments would make a table too wide begins the next one. */
export function tablesOf<Row extends { cells: Cell[] }>(rows: readonly Row[]): Row[][] {
  const widthOf = (some: Row[]): number =>
    new Set(some.flatMap(({ cells }) => cells.map(({ environment }) => environment))).size;
  const tables: Row[][] = [];
  for (const row of rows) {
    const last = tables.at(-1);
    if (last && widthOf([...last, row]) <= Math.max(widthOf(last), MAX_COLUMNS)) last.push(row);
    else tables.push([row]);
  }
  return tables;
}
