import { stringify } from 'csv-stringify/sync';
import { oneLine } from '../model/words.ts';
import type { AuditEvent } from './result.ts';

const COLUMNS = [
  'at',
  'application',
  'event',
  'from',
  'to',
  'actor',
  'note',
  'instance',
  'alias',
  'image',
  'action',
  'reason',
  'message',
  'commit',
  'url',
  'id',
  'environment',
] as const;

/** Where lists are separated by semicolons, a spreadsheet starts a cell after each, also within quotes. */
const cellOf = (text: string): string =>
  oneLine(text.replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, '')).replaceAll(/;(?=[\s"]*[=+@-])/g, ";'");

export function csvOf(events: readonly AuditEvent[], header: boolean): string {
  const rows = events.map((event) =>
    COLUMNS.map((column) =>
      column === 'at' ? new Date(event.at).toISOString() : cellOf(event[column] ?? ''),
    ),
  );
  return stringify(header ? [[...COLUMNS], ...rows] : rows, { escape_formulas: true });
}
