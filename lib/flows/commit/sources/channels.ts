import pLimit from 'p-limit';
import type { SourceConfig } from '../../../config/sources.ts';
import { sameCommit, stepBetween } from '../../../core/commits/builds.ts';
import { commitsOfStep, isForgeOutage, rangeQuestion } from '../../../core/commits/history.ts';
import { isAskable } from '../../../core/commits/pages.ts';
import { sourceCovering } from '../../../core/commits/sources.ts';
import { fingerprint, groupBy } from '../../../core/model/collections.ts';
import type { AskForge, Build, ForgeCommit } from '../../../core/model/commits.ts';
import { asFault, Fault } from '../../../core/model/fault.ts';
import type { Channel, Notice } from '../../../core/model/ports/notifier.ts';
import type { WatchCommits } from '../../../core/model/stored-work.ts';
import { watchKey } from '../../../core/model/watch-id.ts';
import type { WatchStatus } from '../../../core/model/watch-status.ts';
import { standingsOf, stepsOf } from '../../../core/status/commit-standings.ts';
import type { Context } from '../../context.ts';
import { forgeReplies } from '../../read/forge-replies.ts';
import { WATCH_COMMITS } from '../../store/partitions.ts';
import { reportStanding, retireDeployment } from './commit-statuses.ts';
import { recordArrivals } from './lead-times.ts';

/** Each entry of `sources` has an outbox. Its lane asks the forge for commits, counts lead times and posts statuses. */

const REPOSITORIES_AT_ONCE = 4;
const OPEN_COMMITS_KEPT = 100;

/** Fails if the forge did not answer, so that the outbox tries again. */
function insisting(ask: AskForge): AskForge {
  return async (questions) => {
    const replies = await ask(questions);
    const missing = replies.find(
      ({ answer }, index) => answer === undefined && questions[index]?.kind !== 'pull',
    );
    if (!missing) return replies;
    const { failure = 'The forge did not answer in time.', isOutage = true } = missing;
    throw new Fault(isOutage ? 'forge-unreachable' : 'forge-error', failure);
  };
}

/** The commits that a healthy build has brought since the last one. */
async function commitsBrought(
  status: WatchStatus,
  { repository, commit }: Build,
  told: WatchCommits | undefined,
  ask: AskForge,
): Promise<ForgeCommit[]> {
  const step = stepBetween(status.builds, status.update?.from, status.update?.to);
  const base =
    told?.healthy?.repository === repository ? told.healthy.commit : step?.to === commit && step.from;
  if (!base || sameCommit(base, commit)) return [];
  const [range] = await ask([rangeQuestion(repository, base, commit)]);
  return range?.answer?.commits ?? [];
}

async function takeStatus(
  context: Context,
  source: SourceConfig,
  status: WatchStatus,
  isOwn: (build: { repository: string }) => boolean,
): Promise<void> {
  const { store, clock } = context;
  const [key, at, ask] = [
    watchKey(status),
    Math.max(status.observedAt, status.decidedAt),
    insisting(forgeReplies(context)),
  ];
  const told = (await store.get(WATCH_COMMITS, [key])).get(key);
  if (told && at < told.at) return;
  const standings = standingsOf(status).filter(({ build }) => isOwn(build));
  const healthy = standings.find(({ state }) => state === 'healthy');
  const brought = healthy ? await commitsBrought(status, healthy.build, told, ask) : [];
  if (healthy) await recordArrivals(context, status, healthy.build, brought);

  // A build that waited and was passed by has arrived within the later one.
  const passedBy = (told?.open ?? []).filter(
    (id) =>
      brought.some(({ sha }) => sha.startsWith(id)) && !standings.some(({ build }) => build.commit === id),
  );
  const all = [
    ...standings,
    ...(healthy ? passedBy.map((commit) => ({ ...healthy, build: { ...healthy.build, commit } })) : []),
  ];
  if (source.report) {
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

  const open = [
    ...(told?.open ?? []).filter((id) => !all.some(({ build }) => build.commit === id)),
    ...all.flatMap(({ state, build }) => (state === 'waiting' || state === 'deploying' ? build.commit : [])),
  ].slice(-OPEN_COMMITS_KEPT);
  const value = { at, open, healthy: healthy?.build ?? told?.healthy };
  await store.put(WATCH_COMMITS, [{ key, value, expiresAt: clock.now() + context.config.journal.retention }]);
}

function sourceChannel(context: Context, source: SourceConfig, index: number): Channel {
  const isOwn = ({ repository }: { repository: string }): boolean =>
    sourceCovering(context.config.sources, repository)?.source === source;
  const repositoryOf = ({ status }: Notice): string | undefined =>
    status?.builds?.find(({ build }) => build && isOwn(build))?.build?.repository;
  return {
    id: `source-${fingerprint(source.url).slice(0, 12)}`,
    name: `sources[${index}]`,
    isIdempotent: true,
    accepts: (notice) => !!repositoryOf(notice),
    async send({ notices }, onDelivered) {
      const faults = await pLimit(REPOSITORIES_AT_ONCE).map(
        groupBy(notices, repositoryOf).values(),
        async (some) => {
          try {
            for (const notice of some) {
              if (notice.status) await takeStatus(context, source, notice.status, isOwn);
              onDelivered?.([notice]);
            }
            return [];
          } catch (error) {
            return [asFault(error)];
          }
        },
      );
      const fault = faults.flat().find(isForgeOutage) ?? faults.flat()[0];
      // Later messages wait behind a retryable fault, which one broken repository must not cause.
      if (fault)
        throw new Fault(fault.reason, fault.message, {
          retryable: isForgeOutage(fault),
          retryAfterMs: fault.retryAfterMs,
        });
    },
  };
}

/** The entries under `notifications`, each instance's Events, and the entries under `sources`. */
export function allChannels(context: Context): Channel[] {
  const { channels, config } = context;
  const asked = config.dryRun ? [] : config.sources;
  return [
    ...channels,
    ...asked.flatMap((source, index) =>
      isAskable(source.forge) ? sourceChannel(context, source, index) : [],
    ),
  ];
}
