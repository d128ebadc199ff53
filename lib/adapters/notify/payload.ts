import { jsonBytes } from '../../core/model/collections.ts';
import type { Notice, Notification } from '../../core/model/ports/notifier.ts';
import type { Result } from '../../core/model/result.ts';

/** A batch for programs. Its id, and the id of each event, are the same at every try. */
export interface Payload {
  version: 1;
  id: string;
  sentAt: string;
  events: (Result & Pick<Notice, 'id' | 'event'>)[];
  /** How many events were left out to keep within `maxBytes`. */
  omitted: number;
}

export function payloadOf({ id, notices }: Notification, now: number, maxBytes = Infinity): Payload {
  let bytes = 0;
  const events = notices
    .map((notice) => ({ id: notice.id, event: notice.event, ...notice.result }))
    .filter((event) => (bytes += jsonBytes(event) + 1) <= maxBytes);
  const omitted = notices.length - events.length;
  return { version: 1, id, sentAt: new Date(now).toISOString(), events, omitted };
}
