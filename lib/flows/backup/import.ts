import {
  assertImportable,
  identityAfterImport,
  mergedEntry,
  parseExport,
  withInstanceIds,
  type ExportHeader,
  type ExportLine,
} from '../../core/formats/export.ts';
import { isWholeEntry, storedEntry } from '../../core/ledger/entries.ts';
import { groupBy } from '../../core/model/collections.ts';
import { UsageError } from '../../core/model/fault.ts';
import type { Partition } from '../../core/model/ports/store.ts';
import type { LedgerEntry } from '../../core/model/record.ts';
import { excerpt } from '../../core/model/words.ts';
import type { StoreContext } from '../context.ts';
import { DIGEST_LIFETIME_MS } from '../decide/upstreams.ts';
import { putEvents } from '../store/journal.ts';
import { changeIdentity, readFleetOrders } from '../store/orders.ts';
import {
  INSTANCES,
  LEDGER,
  ORDERS,
  PAUSES,
  RELEASES,
  SEEN_COMMITS,
  STATUSES,
  UPSTREAM_DIGESTS,
} from '../store/partitions.ts';
import { noteChangedStatuses } from '../store/statuses.ts';
import { EXPORTED, sightingsOf } from './export.ts';

const LINES_AT_ONCE = 500;

function partitionNamed(name: string): Partition<unknown> {
  const partition = [...EXPORTED, ...sightingsOf(name.slice(name.indexOf('#') + 1))].find(
    (one) => one.name === name,
  );
  if (partition) return partition;
  throw new UsageError(
    `The file has entries of "${excerpt(name)}", which no export has. Nothing was imported.`,
  );
}

async function storeLines(
  context: StoreContext,
  lines: readonly ExportLine[],
  exportedAt: number,
): Promise<void> {
  const [{ store }, now] = [context, context.clock.now()];
  await putEvents(
    context,
    lines.filter((line) => 'event' in line),
  );
  for (const [name, entries] of groupBy(
    lines.filter((line) => 'key' in line),
    ({ partition }) => partition,
  )) {
    const [partition, values] = [
      partitionNamed(name),
      new Map(entries.map(({ key, value }) => [key, value])),
    ];
    if (partition === LEDGER) {
      await store.delete(LEDGER, (await store.get(LEDGER, [...values.keys()])).damaged);
      await store.update(LEDGER, [...values.keys()], (stored, key) =>
        storedEntry(mergedEntry(stored, values.get(key) as LedgerEntry, exportedAt), now),
      );
    } else {
      const expiresAt = partition === UPSTREAM_DIGESTS ? now + DIGEST_LIFETIME_MS : undefined;
      await store.put(
        partition,
        entries.map(({ key, value }) => ({ key, value, expiresAt })),
      );
    }
    if (partition === STATUSES) await noteChangedStatuses(context, [...values.keys()]);
  }
}

/** `read` gives the lines of the file. It is read twice, so that nothing is stored of one that is not whole. */
export async function importStore(
  context: StoreContext,
  read: () => AsyncIterable<string>,
): Promise<{ at: number; entries: number; events: number }> {
  const { store, config } = context;
  let [file, entries, events] = [undefined as unknown as ExportHeader, 0, 0];
  for await (const line of parseExport(read())) {
    if ('tagwire' in line) file = line;
    else if ('event' in line) events++;
    else if (partitionNamed(line.partition) !== LEDGER || isWholeEntry(line.value as LedgerEntry)) entries++;
    else
      throw new UsageError(`The record ${excerpt(line.key)} in the file is damaged. Nothing was imported.`);
  }
  const [{ identity, damaged }, known] = await Promise.all([readFleetOrders(store), store.list(INSTANCES)]);
  assertImportable(file, identity, config.argocd);

  await store.delete(ORDERS, damaged);
  await changeIdentity(store, (stored) => ({ ...stored, lost: 'An import has not finished.' }));
  const ids = new Map(
    Object.entries(file.instances).map(([id, { name }]) => [
      id,
      [...known].find(([, own]) => own.name === name)?.[0] ?? id,
    ]),
  );
  await store.put(
    INSTANCES,
    Object.entries(file.instances).map(([id, value]) => ({ key: ids.get(id) ?? id, value })),
  );
  const batch: ExportLine[] = [];
  for await (const line of parseExport(read())) {
    if ('tagwire' in line) continue;
    batch.push(
      withInstanceIds(
        line,
        ids,
        'key' in line && [LEDGER, PAUSES, RELEASES, SEEN_COMMITS].some(({ name }) => name === line.partition),
      ),
    );
    if (batch.length === LINES_AT_ONCE) await storeLines(context, batch.splice(0), file.at);
  }
  await storeLines(context, batch, file.at);
  await changeIdentity(store, () => identityAfterImport(identity, file));
  return { at: file.at, entries, events };
}
