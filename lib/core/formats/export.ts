import * as z from 'zod/mini';
import { isWholeEntry } from '../ledger/entries.ts';
import { addHold, newHolds } from '../ledger/holds.ts';
import type { Attribution } from '../model/attribution.ts';
import { isRecord } from '../model/collections.ts';
import { UsageError } from '../model/fault.ts';
import { mayBeRenamed } from '../model/instance-rename.ts';
import type { JournalEvent } from '../model/journal.ts';
import type { StoreIdentity } from '../model/mark.ts';
import { parseJson } from '../model/parsing.ts';
import type { LedgerEntry } from '../model/record.ts';
import { isWholeStatus, type WatchStatus } from '../model/watch-status.ts';
import { formatTime } from '../model/words.ts';

/** An export is JSON lines: a header, one line for each entry and event, and a footer that counts those lines. */

export const EXPORT_VERSION = 1;

const header = z.object({
  tagwire: z.literal('export'),
  version: z.number(),
  at: z.number(),
  store: z.object({ id: z.optional(z.string()), orders: z.number() }),
  instances: z.record(z.string(), z.object({ name: z.string(), directory: z.optional(z.string()) })),
});
const entry = z.object({ partition: z.string(), key: z.string(), value: z.unknown() });
const event = z.object({
  position: z.string(),
  event: z.custom<JournalEvent>(
    (value) => isRecord(value) && typeof value.at === 'number' && isWholeStatus(value.status as WatchStatus),
  ),
});
const footer = z.object({ end: z.number() });

export type ExportHeader = z.output<typeof header>;
export type ExportedEntry = z.output<typeof entry>;
export type ExportLine = ExportedEntry | z.output<typeof event>;

export const footerOf = (lines: number): z.output<typeof footer> => ({ end: lines });

const unusable = (problem: string): UsageError => new UsageError(`${problem} Nothing was imported.`);

function parseHeader(value: unknown): ExportHeader {
  const { data } = header.safeParse(value);
  if (isRecord(value) && Number(value.version) > EXPORT_VERSION && value.tagwire)
    throw unusable('The file is from a later tagwire. Upgrade this one.');
  if (!data)
    throw unusable(
      'The file does not begin as an export does. Give it what "tagwire export" printed, saved as UTF-8.',
    );
  return data;
}

/** Gives the header, and then each line. It fails at a line that is damaged, and at the end of a file that is not whole. */
export async function* parseExport(texts: AsyncIterable<string>): AsyncGenerator<ExportHeader | ExportLine> {
  let [number, lines, end] = [0, 0, -1];
  for await (const text of texts) {
    number++;
    if (!text.trim()) continue;
    const value = parseJson(text.trim());
    const line =
      lines === 0
        ? parseHeader(value)
        : (entry.safeParse(value).data ?? event.safeParse(value).data ?? footer.safeParse(value).data);
    if (!line || end >= 0)
      throw unusable(`Line ${number} is damaged, or no part of this export. Export again.`);
    if ('end' in line) end = line.end;
    else {
      lines++;
      yield line;
    }
  }
  if (lines === 0) throw unusable('The file is empty. Export again, and check that the command succeeds.');
  if (end !== lines) throw unusable('The file is cut short, or has lost lines. Export again.');
}

/** The line with the ids that this store has given to the instances of the same names. */
export function withInstanceIds(
  line: ExportLine,
  ids: ReadonlyMap<string, string>,
  isKeyedById: boolean,
): ExportLine {
  if ([...ids].every(([from, to]) => from === to)) return line;
  const own = (id: string): string => ids.get(id) ?? id;
  const renamed = JSON.parse(JSON.stringify(line), (name, value: unknown) =>
    name === 'instanceId' ? own(value as string) : value,
  ) as ExportLine;
  return 'key' in renamed && isKeyedById ? { ...renamed, key: renamed.key.replace(/^[^/]+/, own) } : renamed;
}

/** The imported records, with what people have ordered in this store since `exportedAt`, and all of its holds. */
export function mergedEntry(
  stored: LedgerEntry | undefined,
  imported: LedgerEntry,
  exportedAt: number,
): LedgerEntry {
  const here = stored && isWholeEntry(stored) ? stored.records : [];
  const later = <Given extends Attribution>(given: Given | undefined): Given | undefined =>
    given && given.at > exportedAt ? given : undefined;
  const records = imported.records.map((record) => {
    const own = here.find(({ alias }) => alias === record.alias);
    if (!own) return record;
    return {
      ...newHolds(record, own).reduce(addHold, record),
      pin: later(own.pin) ?? record.pin,
      askedPin: later(own.askedPin) ?? record.askedPin,
      rollback: later(own.rollback) ?? record.rollback,
      orders: Math.max(own.orders ?? 0, record.orders ?? 0) + 1,
    };
  });
  return {
    records: [...records, ...here.filter(({ alias }) => !records.some((record) => record.alias === alias))],
  };
}

/** A store that is in use keeps its id. Any other takes the place of the one that was exported. */
export function identityAfterImport(
  before: StoreIdentity,
  { store: { id, orders } }: ExportHeader,
): StoreIdentity {
  if (!id || (before.id && before.id !== id && !before.lost))
    return { ...before, lost: undefined, orders: before.orders + 1 };
  const hasOwnOrders = before.id === id ? before.orders > before.marked : before.orders > 0;
  return { id, orders: orders + Number(hasOwnOrders), marked: orders };
}

/** Fails if the import would bring back orders that have ended, or leave its own with no instance. */
export function assertImportable(
  file: ExportHeader,
  identity: StoreIdentity,
  configured: readonly { name: string }[],
): void {
  const names = Object.values(file.instances);
  if (mayBeRenamed(names, configured))
    throw unusable(
      `The export has the instances ${names.map(({ name }) => name).join(', ')}. Use those names in the configuration, and rename them afterwards.`,
    );
  if (
    identity.id &&
    identity.id === file.store.id &&
    (identity.lost ? identity.marked : identity.orders) > file.store.orders
  )
    throw unusable(
      `This store has had orders since the export of ${formatTime(file.at)}, which would undo them. Use a newer export.`,
    );
}
