import type { SyncRules, SyncWindow } from '../model/live.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { excerpt, formatTime } from '../model/words.ts';
import { blockingWindows } from './sync-windows.ts';

/** What keeps Argo CD from syncing a version, and the command that ends it. */

function describeWindow({ kind, schedule, duration, timeZone }: SyncWindow): string {
  const when = `"${excerpt(schedule ?? '', 60)}" for ${excerpt(duration ?? '', 20)}${timeZone ? ` in ${excerpt(timeZone, 40)}` : ''}`;
  return kind === 'deny'
    ? `the sync window ${when} denies syncs now`
    : `the sync window ${when} is not open now`;
}

/** A sentence without its capital and its full stop. Undefined if a sync can start by itself. */
export function syncBlocker(
  { isManual, windows = [], running }: SyncRules,
  application: string,
  now: number,
): string | undefined {
  const blocking = blockingWindows(windows, now);
  const [sync, terminate] = ['sync', 'terminate-op'].map((verb) => `"argocd app ${verb} ${application}"`);
  if (blocking[0] || running?.isHeld) {
    const byHand = `Run ${running ? `${terminate}, and then ` : ''}${sync}`;
    const mayByHand = blocking.length > 0 && blocking.every(({ manualSync }) => manualSync);
    const remedy = mayByHand
      ? byHand
      : `Allow manual syncs with "argocd proj windows enable-manual-sync". ${byHand}`;
    return `${blocking[0] ? describeWindow(blocking[0]) : 'a sync window of its project denies syncs now'}. ${remedy}`;
  }
  if (running)
    return `an earlier sync has been running since ${formatTime(running.since)}, and no other can start. Run ${terminate}`;
  return isManual ? `the Application waits for a sync by hand. Run ${sync}` : undefined;
}

/** For whoever orders a rollback: a sentence on what the last reading says will keep it from landing. */
export function rollbackWarning(
  { application, rollout: { sync } }: WatchStatus,
  now: number,
): string | undefined {
  const blocker = sync && syncBlocker(sync, application, now);
  return blocker && `It cannot land by itself: ${blocker}.`;
}
