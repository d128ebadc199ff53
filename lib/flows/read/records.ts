import { voteCounts } from '../../config/rights.ts';
import { recordAmong, recordIn } from '../../core/ledger/entries.ts';
import { gateSettingsOf, withGateSettings } from '../../core/ledger/gate-settings.ts';
import { pauseAmong, pauseKeysFor } from '../../core/ledger/pause-in-force.ts';
import { lapsedIn, withSettlement } from '../../core/ledger/settlements.ts';
import { keyOf } from '../../core/model/application.ts';
import { blocksOn } from '../../core/model/block.ts';
import { unique } from '../../core/model/collections.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { Entries } from '../../core/model/ports/store.ts';
import type { LedgerEntry } from '../../core/model/record.ts';
import {
  environmentOfPauseKey,
  EVERYTHING,
  parseWatchKey,
  watchKey,
  type RecordId,
} from '../../core/model/watch-id.ts';
import type { Context, StoreContext } from '../context.ts';
import { copyLateChanges } from '../migrate/migrate.ts';
import { readFleetOrders } from '../store/orders.ts';
import { LEDGER } from '../store/partitions.ts';
import { recordIdOfSubject, watchIdOf, withFault, type WatchCheck } from '../../core/watches/watch-check.ts';
import { assertStoreIsWhole } from './marks.ts';
import { readReleases } from './releases.ts';

function damagedRecord({ app }: WatchCheck): Fault {
  const advice = `Restore the store, or run "tagwire retry ${keyOf(app)}" to start afresh.`;
  return new Fault(
    'record-damaged',
    `Its record in the store is damaged, so its holds are not known. ${advice}`,
  );
}

function damagedPause({ app }: WatchCheck, key: string): Fault {
  const environment = environmentOfPauseKey(key);
  const what = key === EVERYTHING ? '--all' : environment ? `--environment ${environment}` : keyOf(app);
  const advice = `Run "tagwire pause ${what}" to stay paused, or "tagwire resume ${what}" to go on.`;
  return new Fault('record-damaged', `Its pause in the store is damaged. ${advice}`);
}

/** The ledger's entries that have these records. */
export async function readLedger(
  context: StoreContext,
  ids: readonly RecordId[],
): Promise<Entries<LedgerEntry>> {
  await copyLateChanges(
    context,
    ids.map((id) => ({ id, oldKey: watchKey({ ...parseWatchKey(id.key), alias: id.alias }) })),
  );
  return context.store.get(
    LEDGER,
    ids.map(({ key }) => key),
  );
}

/** A damaged record or pause fails its own watch, and no other. */
export async function loadRecords<Check extends WatchCheck>(
  context: Context,
  checks: readonly Check[],
): Promise<Check[]> {
  if (checks.length === 0) return [];
  const reading = readFleetOrders(context.store);
  const instances = unique(checks.map(({ instance }) => instance));
  const [entries, { pauses, blocks }, faults] = await Promise.all([
    readLedger(context, checks.filter(({ listed }) => !listed).map(recordIdOfSubject)),
    reading,
    Promise.all(instances.map((instance) => assertStoreIsWhole(context, instance, reading).catch(asFault))),
  ]);
  const releases = await readReleases(context, checks, await reading);
  return checks.map((check) => {
    const fault = faults[instances.indexOf(check.instance)];
    if (fault) return withFault(check, fault);
    const [id, target] = [recordIdOfSubject(check), { ...watchIdOf(check), instanceId: check.instanceId }];
    const stored = check.listed ? recordIn(check.listed.entry, id) : recordAmong(entries, id);
    if (!stored) return withFault(check, damagedRecord(check));
    const release = releases.get(check.releaseKey ?? '');
    if (release instanceof Fault) return withFault(check, release);
    const unreadablePause = pauses.damaged.find((key) => pauseKeysFor(target).includes(key));
    if (unreadablePause) return withFault(check, damagedPause(check, unreadablePause));

    const gates = { settings: gateSettingsOf(check, context.config), readAt: check.readAt };
    const own = blocks.filter(({ repository }) => repository === check.watch.repository);

    const settlements = lapsedIn(stored, blocksOn(own, target), (vote) =>
      voteCounts(context.config, vote, target),
    );
    const record = settlements.reduce(withSettlement, withGateSettings(stored, gates, context.clock.now()));
    return {
      ...check,
      stored,
      record,
      gates,
      ledgerEntry: check.listed?.entry ?? entries.get(id.key),
      paused: pauseAmong(pauses, target, context.config.environments),
      blocks: own,
      release,
      settlements,
    };
  });
}
