import { Cron } from 'croner';
import type { ApplicationSummary } from '../model/application.ts';
import { parseDuration } from '../model/duration.ts';
import { anyOf, globMatcher } from '../model/glob.ts';
import type { ProjectWindow, SyncWindow } from '../model/live.ts';

/** An AppProject's sync windows, by Argo CD's rules. */

const MAX_WINDOWS = 50;

/** Those that apply to the Application. */
export function windowsFor(
  { name, destination }: ApplicationSummary,
  windows: readonly ProjectWindow[],
): SyncWindow[] {
  function applies({ applications, clusters, namespaces, andOperator }: ProjectWindow): boolean {
    const criteria = [
      [applications, [name]],
      [clusters, [destination.name, destination.server]],
      [namespaces, [destination.namespace]],
    ] as const;
    const matches = criteria.flatMap(([globs, values]) =>
      globs?.length
        ? [
            values.some(
              (value) => !!value && anyOf(globs, (glob) => globMatcher(glob, { inPaths: false }))(value),
            ),
          ]
        : [],
    );
    return matches.includes(true) && !(andOperator && matches.includes(false));
  }
  return windows
    .filter(applies)
    .slice(0, MAX_WINDOWS)
    .map(({ kind, schedule, duration, timeZone, manualSync }) => ({
      kind,
      schedule,
      duration,
      timeZone,
      manualSync,
    }));
}

/** Undefined for a window that cannot be read. */
function isActive({ schedule = '', duration = '', timeZone }: SyncWindow, now: number): boolean | undefined {
  const lengthMs = parseDuration(duration);
  if (!lengthMs) return undefined;
  try {
    const start = new Cron(schedule, { timezone: timeZone || 'UTC' }).nextRun(new Date(now - lengthMs));
    return !!start && start.getTime() <= now;
  } catch {
    return undefined;
  }
}

/** Those that forbid a sync now: the deny windows that are active, or else the allow windows if none of them is. */
export function blockingWindows(windows: readonly SyncWindow[], now: number): SyncWindow[] {
  const denying = windows.filter((window) => window.kind === 'deny' && isActive(window, now));
  const allowing = windows.filter(({ kind }) => kind === 'allow');
  if (denying.length > 0) return denying;
  return allowing.every((window) => isActive(window, now) === false) ? allowing : [];
}
