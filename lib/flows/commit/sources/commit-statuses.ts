import { knownBuild } from '../../../core/commits/builds.ts';
import { contextOf, environmentNameOf, summaryOf, withStanding } from '../../../core/commits/reports.ts';
import { fingerprint } from '../../../core/model/collections.ts';
import type { AskForge, Build } from '../../../core/model/commits.ts';
import { DAY } from '../../../core/model/duration.ts';
import type { CommitReport } from '../../../core/model/stored-work.ts';
import type { WatchId } from '../../../core/model/watch-id.ts';
import type { WatchStatus } from '../../../core/model/watch-status.ts';
import { applicationPageLink } from '../../../core/model/web.ts';
import type { BuildStanding } from '../../../core/status/commit-standings.ts';
import { versionInTarget } from '../../../core/status/outcome.ts';
import type { Context } from '../../context.ts';
import { COMMIT_REPORTS } from '../../store/partitions.ts';

/** Posts commit statuses and deployments. Only the lane of the repository's source calls this, so nothing races. */

const KEPT_MS = 90 * DAY;

type Commit = Pick<Build, 'repository' | 'commit'>;

interface OpenReport {
  sha: string;
  stored: CommitReport | undefined;
  save: (report: CommitReport) => Promise<void>;
}

/** Undefined for a commit that the forge does not have. A status needs the whole id. */
async function openReport(
  { store, clock }: Context,
  watch: WatchId,
  { repository, commit }: Commit,
  ask: AskForge,
): Promise<OpenReport | undefined> {
  const [reply] = await ask([{ kind: 'commit', repository, commit }]);
  const sha = reply?.answer?.sha;
  if (!sha) return undefined;
  const key = fingerprint(repository, sha, contextOf(watch));
  return {
    sha,
    stored: (await store.get(COMMIT_REPORTS, [key])).get(key),
    save: (value) => store.put(COMMIT_REPORTS, [{ key, value, expiresAt: clock.now() + KEPT_MS }]),
  };
}

export async function reportStanding(
  context: Context,
  watch: WatchStatus,
  standing: BuildStanding,
  ask: AskForge,
): Promise<void> {
  const opened = await openReport(context, watch, standing.build, ask);
  if (!opened) return;
  const { sha, stored, save } = opened;
  const report = withStanding(stored, watch, standing);
  const { state, words, about = watch } = summaryOf(report);
  const { server } = context.config;
  const status = {
    context: contextOf(watch),
    state,
    words,
    url: server && applicationPageLink(server, about),
  };
  const posted = fingerprint(state, words);
  if (posted === stored?.posted && !stored.isPosting)
    return fingerprint(report) === fingerprint(stored) ? undefined : save(report);

  const forge = await context.sourceForges.open(standing.build.repository);
  await save({ ...report, isPosting: true });
  if (!stored?.isPosting || !(await forge.hasStatus(sha, status))) await forge.postStatus(sha, status);
  // What only waited, or arrived within a later build, was never deployed by itself.
  const isDeployed =
    knownBuild(watch.builds, versionInTarget(watch))?.build?.commit === standing.build.commit;
  const deployment =
    report.deployment ??
    (isDeployed ? await forge.deployments?.ensure(sha, environmentNameOf(watch)) : undefined);
  if (deployment !== undefined)
    await forge.deployments?.setState(deployment, state === 'waiting' ? 'deploying' : state, status);
  await save({ ...report, posted, deployment, isPosting: undefined });
}

/** Its commit status stays, since the commit is still in what runs. */
export async function retireDeployment(
  context: Context,
  watch: WatchId,
  commit: Commit,
  ask: AskForge,
): Promise<void> {
  const opened = await openReport(context, watch, commit, ask);
  const report = opened?.stored;
  if (report?.deployment === undefined || summaryOf(report).state === 'rolled-back') return;
  const forge = await context.sourceForges.open(commit.repository);
  await forge.deployments?.setState(report.deployment, 'replaced', { words: 'Another commit runs here now' });
}
