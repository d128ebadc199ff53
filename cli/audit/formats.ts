import { stringify } from 'csv-stringify/sync';
import type { OneApplication } from '../../lib/core/model/application.ts';
import { EVENT_OF_ORDER } from '../../lib/core/model/journal.ts';
import { formatTime, oneLine } from '../../lib/core/model/words.ts';
import type { AuditEvent } from '../../lib/core/status/result.ts';
import { describeActor, movement, namer } from '../results.ts';
import { printable, table } from '../terminal.ts';

/** Prints events page by page, so that no length of the journal has to fit in memory. */
export interface AuditFormat {
  /** `printed` is the number of events before these. */
  page(events: readonly AuditEvent[], printed: number): string;
  end(printed: number): string;
}

export const AUDIT_JSON: AuditFormat = {
  page: (events, printed) =>
    `${printed === 0 ? '{"events": [' : ','}\n${events.map((event) => `  ${JSON.stringify(event)}`).join(',\n')}`,
  end: (printed) => (printed === 0 ? '{"events": []}\n' : '\n]}\n'),
};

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
const cellOf = (text: string): string => oneLine(printable(text)).replaceAll(/;(?=[\s"]*[=+@-])/g, ";'");

function csvOf(events: readonly AuditEvent[], header: boolean): string {
  const rows = events.map((event) =>
    COLUMNS.map((column) =>
      column === 'at' ? new Date(event.at).toISOString() : cellOf(event[column] ?? ''),
    ),
  );
  return stringify(header ? [[...COLUMNS], ...rows] : rows, { escape_formulas: true });
}

export const AUDIT_CSV: AuditFormat = {
  page: (events, printed) => csvOf(events, printed === 0),
  end: (printed) => (printed === 0 ? csvOf([], true) : ''),
};

function rowOf(event: AuditEvent, nameOf: (event: OneApplication) => string): string[] {
  const { at, instance, application, alias, action, message } = event;
  const isPlainOrder = action && event.event === EVENT_OF_ORDER[action];
  const details = [
    !isPlainOrder && action,
    describeActor(event),
    !isPlainOrder && event.event !== 'deployed' && message,
    event.url ?? event.commit,
  ];
  return [
    formatTime(at),
    application === null
      ? printable(event.environment ?? 'all')
      : nameOf({ instance: instance ?? '', application }),
    ...[alias ?? '-', event.event, movement(event), details.filter(Boolean).join(' · ')].map(printable),
  ];
}

export const AUDIT_TABLE: AuditFormat = {
  page(events, printed) {
    const nameOf = namer(
      events.flatMap(({ instance, application }) =>
        instance && application ? [{ instance, application }] : [],
      ),
    );
    const headings =
      printed === 0 ? ['TIME', 'APPLICATION', 'IMAGE', 'EVENT', 'VERSION', 'DETAILS'] : undefined;
    return `${table(
      events.map((event) => rowOf(event, nameOf)),
      headings,
    ).join('\n')}\n`;
  },
  end: (printed) => (printed === 0 ? 'The journal has no such event.\n' : ''),
};
