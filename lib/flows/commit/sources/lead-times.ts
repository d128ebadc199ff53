import { contextOf, environmentNameOf } from '../../../core/commits/reports.ts';
import { fingerprint } from '../../../core/model/collections.ts';
import type { Build, ForgeCommit } from '../../../core/model/commits.ts';
import { decided } from '../../../core/model/decision.ts';
import type { WatchStatus } from '../../../core/model/watch-status.ts';
import { formatDuration, plural } from '../../../core/model/words.ts';
import { eventOf, telling } from '../../../core/status/events.ts';
import { versionInTarget } from '../../../core/status/outcome.ts';
import type { Context } from '../../context.ts';
import { appendEvents } from '../../store/journal.ts';
import { ARRIVALS } from '../../store/partitions.ts';

/** A commit counts once for an environment, when the first of its Applications is healthy on it. */
export async function recordArrivals(
  context: Context,
  status: WatchStatus,
  build: Build,
  brought: readonly ForgeCommit[],
): Promise<void> {
  if (brought.length === 0) return;
  const { store, clock, config, metrics } = context;
  const keyOfArrival = ({ sha }: Pick<ForgeCommit, 'sha'>): string =>
    fingerprint(build.repository, sha, contextOf(status));
  const counted = await store.get(ARRIVALS, brought.map(keyOfArrival));
  const healthyAt = status.rollout.since ?? status.observedAt;
  const commits = brought
    .filter((commit) => !counted.has(keyOfArrival(commit)))
    .flatMap(({ sha, at }) => (at === undefined ? [] : { sha, leadTimeMs: Math.max(healthyAt - at, 0) }));
  if (commits.length === 0) return;

  const longest = formatDuration(Math.max(...commits.map(({ leadTimeMs }) => leadTimeMs)));
  const detail = `${plural(commits.length, 'commit')} reached ${environmentNameOf(status)}. The longest lead time was ${longest}.`;
  const told = telling(status, decided('deployed', detail, undefined, versionInTarget(status)));
  await appendEvents(context, [{ ...eventOf('commits-arrived', told, build.commit), commits }]);
  const expiresAt = clock.now() + config.journal.retention;
  await store.put(
    ARRIVALS,
    commits.map((commit) => ({ key: keyOfArrival(commit), value: true, expiresAt })),
  );
  for (const { leadTimeMs } of commits) metrics.leadTime(leadTimeMs, status.environment ?? 'none');
}
