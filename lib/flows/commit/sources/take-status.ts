import type { SourceConfig } from '../../../config/sources.ts';
import { sameCommit, stepBetween } from '../../../core/commits/builds.ts';
import { commitsOfStep, containedIn, rangeQuestion } from '../../../core/commits/history.ts';
import type { AskForge, Build, CommitRange, CommitState } from '../../../core/model/commits.ts';
import type { WatchCommits } from '../../../core/model/stored-work.ts';
import { watchKey } from '../../../core/model/watch-id.ts';
import type { WatchStatus } from '../../../core/model/watch-status.ts';
import { standingsOf, stepsOf, type BuildStanding } from '../../../core/status/commit-standings.ts';
import type { Context } from '../../context.ts';
import { WATCH_COMMITS } from '../../store/partitions.ts';
import { reportStanding, retireDeployment } from './commit-statuses.ts';
import { recordArrivals } from './lead-times.ts';

/** What one status of a watch means for the commits of a source. */

const COMMITS_FOLLOWED = 100;

/** What a healthy build has brought since the last one. */
async function rangeBrought(
  status: WatchStatus,
  { repository, commit }: Build,
  told: WatchCommits | undefined,
  ask: AskForge,
): Promise<CommitRange | undefined> {
  const step = stepBetween(status.builds, status.update?.from, status.update?.to);
  const base =
    told?.healthy?.repository === repository ? told.healthy.commit : step?.to === commit && step.from;
  if (!base || sameCommit(base, commit)) return undefined;
  const [range] = await ask([rangeQuestion(repository, base, commit)]);
  return range?.answer ?? undefined;
}

/** A build that was passed by arrives within a later one, and a step back takes it out again. */
async function carriedAlong(
  healthy: BuildStanding,
  brought: CommitRange,
  { open, arrived }: Pick<WatchCommits, 'open' | 'arrived'>,
  ask: AskForge,
): Promise<BuildStanding[]> {
  const { build } = healthy;
  const staying = brought.containsBase ? arrived : await containedIn(build, arrived, undefined, ask);
  const takenOut = { state: 'rolled-back', words: `It was taken out again, and ${healthy.words}` } as const;
  return [
    ...(await containedIn(build, open, brought, ask)).map((commit) => ({
      ...healthy,
      build: { ...build, commit },
    })),
    ...arrived
      .filter((id) => !staying.includes(id))
      .map((commit) => ({ ...takenOut, build: { ...build, commit } })),
  ];
}

export async function takeStatus(
  context: Context,
  source: SourceConfig,
  status: WatchStatus,
  isOwn: (build: { repository: string }) => boolean,
  ask: AskForge,
): Promise<void> {
  const { store, clock } = context;
  const [key, at] = [watchKey(status), Math.max(status.observedAt, status.decidedAt)];
  const told = (await store.get(WATCH_COMMITS, [key])).get(key);
  if (told && at < told.at) return;
  const all = standingsOf(status).filter(({ build }) => isOwn(build));
  const healthy = all.find(({ state }) => state === 'healthy');
  const brought = healthy && (await rangeBrought(status, healthy.build, told, ask));
  if (healthy && brought) await recordArrivals(context, status, healthy.build, brought.commits);
  const others = (ids: string[] = []): string[] =>
    ids.filter((id) => !all.some(({ build }) => build.commit === id));
  if (source.report) {
    if (healthy && brought)
      all.push(
        ...(await carriedAlong(
          healthy,
          brought,
          { open: others(told?.open), arrived: others(told?.arrived) },
          ask,
        )),
      );
    for (const standing of all) await reportStanding(context, status, standing, ask);
    if (
      healthy &&
      told?.healthy &&
      isOwn(told.healthy) &&
      !sameCommit(told.healthy.commit, healthy.build.commit)
    )
      await retireDeployment(context, status, told.healthy, ask);
  }
  for (const step of stepsOf(status).filter(isOwn)) await commitsOfStep(step, ask);
  const followed = (before: string[] | undefined, ...states: CommitState[]): string[] =>
    [
      ...others(before),
      ...all.flatMap(({ state, build }) => (states.includes(state) ? build.commit : [])),
    ].slice(-COMMITS_FOLLOWED);
  const value = {
    at,
    open: followed(told?.open, 'waiting', 'deploying', 'rolled-back'),
    arrived: followed(told?.arrived, 'healthy'),
    healthy: healthy?.build ?? told?.healthy,
  };
  await store.put(WATCH_COMMITS, [{ key, value, expiresAt: clock.now() + context.config.journal.retention }]);
}
