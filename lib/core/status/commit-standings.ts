import { knownBuild, stepBetween } from '../commits/builds.ts';
import { fingerprint, groupBy } from '../model/collections.ts';
import type { Build, BuildStep, CommitStanding } from '../model/commits.ts';
import { versionToWrite } from '../model/decision.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { Notice } from '../model/ports/notifier.ts';
import type { Reason } from '../model/reasons/index.ts';
import {
  approvalsAskedFor,
  firstWaits,
  isWithdrawal,
  leadingWait,
  waitsFor,
  type Wait,
} from '../model/waits.ts';
import { watchKey } from '../model/watch-id.ts';
import { OPERATOR, type WatchStatus } from '../model/watch-status.ts';
import { shortVersion } from '../model/words.ts';
import { describeWait } from './gate-words.ts';
import { outcomeOf, versionInTarget } from './outcome.ts';
import { resultOf } from './result.ts';

/** What a status says of the commits that its versions were built from. */

export type BuildStanding = CommitStanding & { build: Build };

const nameOf = ({ tag, digest = '' }: Version): string => tag ?? shortVersion(digest);

const rolledBack = (version: Version): CommitStanding => ({
  state: 'rolled-back',
  words: `${nameOf(version)} was rolled back`,
});

function standingInTarget({ rollout }: WatchStatus, version: Version): CommitStanding | undefined {
  const { state, failure, detail, verifications = [] } = rollout;
  const name = nameOf(version);
  if (failure || state === 'failed' || state === 'no-effect')
    return { state: 'failed', words: `${name} failed: ${failure?.detail ?? detail}` };
  if (state === 'unknown') return undefined;
  if (state !== 'healthy') return { state: 'deploying', words: `${name} is rolling out` };
  const open = verifications.filter((one) => one.state !== 'passed').map((one) => one.name);
  if (open.length > 0)
    return { state: 'deploying', words: `${name} is healthy, and has yet to pass ${open.join(' and ')}` };
  return { state: 'healthy', words: `${name} is healthy` };
}

/** The usual words for these quote a person's reason, which was not written for all who read the repository. */
function withoutReasons(wait: Wait): string | undefined {
  if (wait.gate === 'hold') return wait.floor ? 'is older than a version that was rejected' : 'was rejected';
  if (wait.gate === 'block') return 'was blocked';
  if (wait.gate === 'pause') return 'waits while updates are paused';
  if (wait.gate === 'together') return 'waits for its group';
  return wait.gate === 'release' && wait.wait.cause === 'rejected'
    ? `was rejected with the release ${wait.name}`
    : undefined;
}

function standingOfWait(
  { waits, instance, application }: WatchStatus,
  wait: Wait,
  version: Version,
): CommitStanding | undefined {
  if (wait.gate === 'hold' && !wait.isRejected) return wait.floor ? undefined : rolledBack(version);
  const words = `${nameOf(version)} ${withoutReasons(wait) ?? describeWait(wait, waitsFor(waits, version.tag), instance, application)}`;
  const isRefused =
    wait.gate === 'hold' || wait.gate === 'block' || (wait.gate === 'promotion' && isWithdrawal(wait.proof));
  return { state: isRefused ? 'failed' : 'waiting', words };
}

const PROPOSED = new Set<Reason>(['pull-request-opened', 'pull-request-open', 'on-target-branch']);

/** One for each commit. Where two versions share one, that in the target speaks for it. */
export function standingsOf(status: WatchStatus): BuildStanding[] {
  const { builds, update, waits } = status;
  if (!builds) return [];
  const [inTarget, { reason, outcome }] = [versionInTarget(status), outcomeOf(status)];
  const wentBack = update?.reason === 'rolled-back' && outcome === 'updated' && !PROPOSED.has(reason);
  const all: [Version | undefined, (version: Version) => CommitStanding | undefined][] = [
    [inTarget, (version) => standingInTarget(status, version)],
    [wentBack ? update.from : undefined, rolledBack],
    [
      PROPOSED.has(reason) ? update?.to : undefined,
      (version) => ({ state: 'waiting', words: `${nameOf(version)} waits to be merged` }),
    ],
    ...firstWaits(waits).map((wait): (typeof all)[number] => [
      wait.version,
      (version) => standingOfWait(status, wait, version),
    ]),
  ];
  const standings = all.flatMap(([version, standingOf]) => {
    const [build, standing] = [knownBuild(builds, version)?.build, version && standingOf(version)];
    return build && standing ? [{ ...standing, build }] : [];
  });
  return [...groupBy(standings, ({ build }) => `${build.repository} ${build.commit}`).values()].map(
    ([first]) => first,
  );
}

/** The version that waits or is about to be written, with the one that it would replace. One that a person or a failure has ruled out does not wait. */
export function waitingChange(status: WatchStatus): { from: Version | undefined; to: Version } | undefined {
  const [{ update, waits }, from] = [status, versionInTarget(status)];
  const open = waits.filter(
    ({ version }) =>
      !waitsFor(waits, version?.tag).some(({ gate }) => ['hold', 'block', 'until-newer'].includes(gate)),
  );
  const next = update && versionToWrite(update);
  const to = next && !sameVersion(next, from) ? next : leadingWait(open)?.version;
  return to && { from, to };
}

/** The steps that the console shows of a watch: the one that waits, those that people are asked about, and the last update. */
export function stepsOf(status: WatchStatus): BuildStep[] {
  const { builds, update, waits } = status;
  const from = versionInTarget(status);
  const changes = [
    waitingChange(status),
    ...approvalsAskedFor(waits).map(({ version }) => ({ from, to: version })),
    update,
  ];
  const steps = changes.flatMap((change) => stepBetween(builds, change?.from, change?.to) ?? []);
  return [...new Map(steps.map((step) => [fingerprint(step), step])).values()];
}

/** For the entries of `sources`, if the status has news for them. */
export function progressNotices(stored: WatchStatus | undefined, next: WatchStatus): Notice[] {
  if (stored === next || !next.builds?.some(({ build }) => build)) return [];
  const [before, after] = [stored, next].map(
    (status) => status && fingerprint(standingsOf(status), stepsOf(status)),
  );
  if (before === after) return [];
  const status = { ...next, basis: undefined, placement: undefined };
  const id = fingerprint(watchKey(next), after, next.observedAt, next.decidedAt);
  return [{ id, event: 'progress', result: resultOf(next, OPERATOR), status }];
}
