import { recordAmong } from '../../core/ledger/entries.ts';
import { pauseAmong } from '../../core/ledger/pause-in-force.ts';
import { keyOf, type ApplicationSummary } from '../../core/model/application.ts';
import { blocksOn } from '../../core/model/block.ts';
import { groupBy } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { ReleaseRead } from '../../core/model/release.ts';
import { pauseKey } from '../../core/model/watch-id.ts';
import { watchIdOf, type WatchCheck } from '../../core/watches/watch-check.ts';
import type { StoreContext } from '../context.ts';
import { readFleetOrders } from '../store/orders.ts';
import { LEDGER, RELEASES } from '../store/partitions.ts';

/** Which release a watch is in, and what the store has of it. */

/** A tenant's release is its project's own, so nobody else can join or block it. */
export async function releaseKeyOf(
  { access }: Instance,
  instanceId: string,
  app: ApplicationSummary,
  name: string | undefined,
): Promise<string> {
  if (!name) return `${instanceId}/${keyOf(app)}`;
  return [instanceId, app.environment ?? '', (await access.isTrusted(app)) ? '' : app.project, name].join(
    '/',
  );
}

/** By key. `orders` are read beside them, so a pause that has been answered holds the next member. */
export async function readReleases(
  { store, config }: StoreContext,
  checks: readonly WatchCheck[],
  { pauses, blocks }: Awaited<ReturnType<typeof readFleetOrders>>,
): Promise<Map<string, ReleaseRead | Fault>> {
  const byKey = groupBy(
    checks.filter(({ releaseKey }) => releaseKey),
    ({ releaseKey = '' }) => releaseKey,
  );
  if (byKey.size === 0) return new Map();
  const records = await store.get(RELEASES, [...byKey.keys()]);
  const entries = await store.get(
    LEDGER,
    [...records.values()].flatMap(({ run }) => run?.parts.map(({ record }) => record.key) ?? []),
  );
  const reads = [...byKey].map(([key, [first]]): [string, ReleaseRead | Fault] => {
    if (records.damaged.includes(key))
      return [
        key,
        new Fault(
          'record-damaged',
          `The record of its release is damaged. Restore the store, or run "tagwire retry ${keyOf(first.app)}" to start afresh.`,
        ),
      ];
    const record = records.get(key) ?? {};
    const parts = record.run?.parts.map(({ application, record: id }) => {
      const member = { ...watchIdOf(first), instanceId: first.instanceId, application };
      const own = blocks.filter(
        ({ repository }) => id.key === pauseKey(first.instanceId, application) + repository,
      );
      return {
        record: recordAmong(entries, id),
        paused: !!pauseAmong(pauses, member, config.environments),
        blocked: blocksOn(own, member),
      };
    });
    return [key, { record, parts: parts ?? [] }];
  });
  return new Map(reads);
}
