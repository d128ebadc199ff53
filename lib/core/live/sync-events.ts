import type { SyncOperation } from '../model/live.ts';
import { excerpt } from '../model/words.ts';
import { isSyncInterrupted } from './argocd-errors.ts';
import { timeOf } from './versions.ts';

/** Argo CD keeps only its last sync in an Application's status. Its Events keep those before it. */

export interface SyncEvent {
  metadata: { name: string };
  reason?: string;
  type?: string;
  message?: string;
  lastTimestamp?: string;
}

const FAILURE = /operation to (\S*) failed: (.*)/s;

/** The syncs that failed, from the Events of one Application. */
export function failedSyncsIn(events: readonly SyncEvent[]): SyncOperation[] {
  // A name ends in the time, to the nanosecond.
  const inOrder = events.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  let startedAt: number | undefined;
  return inOrder.flatMap(({ reason, type, message = '', lastTimestamp }): SyncOperation[] => {
    if (reason === 'OperationStarted') startedAt = timeOf(lastTimestamp);
    const [, revision, why] =
      (reason === 'OperationCompleted' && type === 'Warning' && FAILURE.exec(message)) || [];
    if (why === undefined || startedAt === undefined) return [];
    const ended = {
      finishedAt: timeOf(lastTimestamp),
      message: excerpt(why),
      isInterrupted: isSyncInterrupted(why),
    };
    return [
      {
        phase: 'failed',
        startedAt,
        ...ended,
        revision,
        isLatest: false,
        isPartial: message.startsWith('Partial'),
      },
    ];
  });
}
