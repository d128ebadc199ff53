import { pauseAmong, recordAmong, recordIn } from '../../core/ledger/entries.ts';
import { gateSettingsOf, withGateSettings } from '../../core/ledger/gate-settings.ts';
import { keyOf } from '../../core/model/application.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Entries } from '../../core/model/ports/store.ts';
import type { LedgerEntry } from '../../core/model/record.ts';
import { EVERYTHING, parseWatchKey, pauseKey, watchKey, type RecordId } from '../../core/model/watch-id.ts';
import type { Context, StoreContext } from '../context.ts';
import { copyLateChanges } from '../migrate/migrate.ts';
import { LEDGER, PAUSES } from '../store/partitions.ts';
import { recordIdOfSubject, withFault, type WatchCheck } from '../../core/watches/watch-check.ts';

function damagedRecord({ app }: WatchCheck): Fault {
  const advice = `Restore the store, or run "tagwire retry ${keyOf(app)}" to start afresh.`;
  return new Fault(
    'record-damaged',
    `Its record in the store is damaged, so its holds are not known. ${advice}`,
  );
}

function damagedPause({ app }: WatchCheck, key: string): Fault {
  const what = key === EVERYTHING ? '--all' : keyOf(app);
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
  const [entries, pauses] = await Promise.all([
    readLedger(context, checks.filter(({ listed }) => !listed).map(recordIdOfSubject)),
    context.store.list(PAUSES),
  ]);
  return checks.map((check) => {
    const [id, key] = [recordIdOfSubject(check), pauseKey(check.instanceId, keyOf(check.app))];
    const stored = check.listed ? recordIn(check.listed.entry, id) : recordAmong(entries, id);
    if (!stored) return withFault(check, damagedRecord(check));
    const unreadablePause = pauses.damaged.find((one) => one === EVERYTHING || one === key);
    if (unreadablePause) return withFault(check, damagedPause(check, unreadablePause));

    const gates = { settings: gateSettingsOf(check.watch, context.config), readAt: check.readAt };
    const record = withGateSettings(stored, gates, context.clock.now());
    return {
      ...check,
      stored,
      record,
      gates,
      ledgerEntry: check.listed?.entry ?? entries.get(id.key),
      paused: pauseAmong(pauses, key),
    };
  });
}
