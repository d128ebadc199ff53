import type { OneApplication } from '../../lib/core/model/application.ts';
import { EVENT_OF_ORDER, EVENTS_OF_ONE_VERSION } from '../../lib/core/model/journal.ts';
import { formatTime } from '../../lib/core/model/words.ts';
import { csvOf } from '../../lib/core/status/audit-csv.ts';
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

export const AUDIT_CSV: AuditFormat = {
  page: (events, printed) => csvOf(events, printed === 0),
  end: (printed) => (printed === 0 ? csvOf([], true) : ''),
};

function rowOf(event: AuditEvent, nameOf: (event: OneApplication) => string): string[] {
  const { at, instance, application, alias, action, message } = event;
  const isPlainOrder = action && event.event === EVENT_OF_ORDER[action];
  const versions = EVENTS_OF_ONE_VERSION.has(event.event) ? { from: event.to, to: null } : event;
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
    ...[alias ?? '-', event.event, movement(versions), details.filter(Boolean).join(' · ')].map(printable),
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
