import { kindOf } from '../../core/artifacts/index.ts';
import { EXPORT_VERSION, type ExportHeader, type ExportLine } from '../../core/formats/export.ts';
import { jsonBytes, unique } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Partition } from '../../core/model/ports/store.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { StoreContext } from '../context.ts';
import { eventsOfView } from '../store/journal.ts';
import { IDENTITY, readFleetOrders } from '../store/orders.ts';
import {
  digestsSeenIn,
  INSTANCES,
  LEDGER,
  ORDERS,
  PAUSES,
  RELEASES,
  SEEN_COMMITS,
  SENDERS,
  STATUSES,
  SWEEPS,
  tagsSeenIn,
  UPSTREAM_DIGESTS,
} from '../store/partitions.ts';

// So that a page fits a function's answer, and its time.
const PAGE_BYTES = 2 * 1024 * 1024;
const PARTITIONS_PER_PAGE = 200;
const JOURNAL = '~journal';

/** Users' data, and what `status` shows. First-seen times are by repository, and the journal has lines of its own. */
export const EXPORTED: Partition<unknown>[] = [
  LEDGER,
  PAUSES,
  ORDERS,
  RELEASES,
  SEEN_COMMITS,
  STATUSES,
  SWEEPS,
  SENDERS,
  UPSTREAM_DIGESTS,
];
export const sightingsOf = (repository: string): Partition<unknown>[] => [
  tagsSeenIn(repository),
  digestsSeenIn(repository),
];

/** The partition and the key after which a page begins. */
export type ExportCursor = [partition: string, key: string];

/** The first page begins with the header. It is read first, so the export has at least the orders that it counts. */
export async function exportPage(
  context: StoreContext,
  statuses: readonly WatchStatus[],
  cursor?: ExportCursor,
): Promise<{ lines: (ExportHeader | ExportLine)[]; next?: ExportCursor }> {
  const { store, clock } = context;
  const [lines, [from, after] = ['', '']]: [(ExportHeader | ExportLine)[], ExportCursor | undefined] = [
    [],
    cursor,
  ];
  let bytes = 0;
  const isFullWith = (line: ExportLine): boolean =>
    lines.push(line) > 0 && (bytes += jsonBytes(line)) > PAGE_BYTES;
  if (!cursor) {
    const [{ id, orders }, instances] = [
      (await readFleetOrders(store)).identity,
      Object.fromEntries(await store.list(INSTANCES)),
    ];
    lines.push({
      tagwire: 'export',
      version: EXPORT_VERSION,
      at: clock.now(),
      store: { id, orders },
      instances,
    });
  }

  const addresses = unique(
    statuses.flatMap(({ artifact }) => (artifact ? kindOf(artifact).display.addressOf(artifact) : [])),
  );
  const partitions = [...EXPORTED, ...addresses.flatMap(sightingsOf)]
    .filter(({ name }) => name >= from)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const [index, partition] of partitions.entries()) {
    if (index === PARTITIONS_PER_PAGE) return { lines, next: [partition.name, ''] };
    const entries = await store.list(partition);
    if (entries.damaged[0] && partition !== STATUSES)
      throw new Fault(
        'record-damaged',
        `The entry ${entries.damaged[0]} of ${partition.name} is damaged. "tagwire status" tells how to mend it.`,
      );
    for (const [key, value] of entries) {
      const isLeftOut =
        (partition.name === from && key <= after) || (partition === ORDERS && key === IDENTITY);
      if (!isLeftOut && isFullWith({ partition: partition.name, key, value }))
        return { lines, next: [partition.name, key] };
    }
  }
  for await (const [position, event] of eventsOfView(context, 'all', {
    cursor: from === JOURNAL ? after : undefined,
    expected: 1000,
  }))
    if (isFullWith({ position, event })) return { lines, next: [JOURNAL, position] };
  return { lines };
}
