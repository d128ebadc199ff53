import { idOf } from '../model/application.ts';
import { fingerprint, groupBy } from '../model/collections.ts';
import { formatVersion } from '../model/image.ts';
import type { Notice } from '../model/ports/notifier.ts';
import { isWithdrawal, leadingWait, waitsFor } from '../model/waits.ts';
import { watchKey } from '../model/watch-id.ts';
import type { Viewer, WatchStatus } from '../model/watch-status.ts';
import { describeWait } from './gate-words.ts';
import { outcomeOf } from './outcome.ts';
import { resultOf } from './result.ts';
import { visibleTo } from './visible.ts';

/** What holds a watch back, without what changes while it waits. Undefined if nothing does. */
function causeOf(status: WatchStatus): string | undefined {
  const wait = leadingWait(status.waits);
  const isWithdrawn = wait?.gate === 'promotion' && isWithdrawal(wait.proof);
  if (wait) return [wait.version?.tag, wait.gate, isWithdrawn, wait.until !== undefined].join(' ');
  const { outcome, reason } = outcomeOf(status);
  // A new Application runs nothing until Argo CD has synced it.
  return outcome === 'skipped' && (reason !== 'not-in-use' || status.rollout.state === 'healthy')
    ? reason
    : undefined;
}

/** For the Application's Kubernetes Events: one when it starts to wait, and one for each new cause. */
export function waitingNotices(stored: WatchStatus | undefined, next: WatchStatus): Notice[] {
  const cause = stored !== next && !next.fault && causeOf(next);
  if (!cause || (stored && causeOf(stored) === cause)) return [];
  const { instance, application, waits, uid } = next;
  const wait = leadingWait(waits);
  // A rollback has an Event of its own, which explains the hold.
  if (wait?.gate === 'hold' && [stored, next].some((one) => one?.update?.reason === 'rolled-back')) return [];

  // Whoever reads the Events of one namespace may have no right to know of another's Applications.
  const viewer: Viewer = {
    seesAll: false,
    mayView: (other) =>
      other.instance === instance && idOf(other.application).namespace === idOf(application).namespace,
  };
  const result = resultOf(next, viewer);
  const own = wait ? waitsFor(visibleTo(next, viewer).waits, wait.version?.tag) : [];
  const subject = wait?.version ? formatVersion(wait.version) : 'It';
  const sentences = [...groupBy(own, ({ gate }) => gate).values()].map(
    ([first], index) =>
      `${index === 0 ? subject : 'It also'} ${describeWait(first, own, instance, application)}.`,
  );
  const id = fingerprint(watchKey(next), uid, 'waiting', cause, stored?.since);
  return [
    { id, event: 'waiting', result: { ...result, message: sentences.join(' ') || result.message }, uid },
  ];
}
