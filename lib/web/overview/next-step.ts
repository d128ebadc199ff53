import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { blockingWindows } from '../../core/live/sync-windows.ts';
import type { Pause } from '../../core/model/attribution.ts';
import { unique } from '../../core/model/collections.ts';
import { HOUR } from '../../core/model/duration.ts';
import type { Version } from '../../core/model/image.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { EMPTY_RECORD, type WatchRecord } from '../../core/model/record.ts';
import {
  approvalsAskedFor,
  asksApproval,
  isWithdrawal,
  leadingWait,
  reasonOfWait,
  waitsFor,
  type GateName,
  type MissingProof,
  type Wait,
} from '../../core/model/waits.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import {
  outcomeOf,
  outweighingFailure,
  stuckVerification,
  versionInTarget,
} from '../../core/status/outcome.ts';
import { describeReleaseWait } from '../../core/status/release-words.ts';
import { hasFailedRollout, isRollingOut, worstFirst, type Tone } from './standing.ts';

/** What comes next for a watch, in words for somebody who has not read the manual. Its tone says whether it needs a person. */

export interface NextStep {
  tone: Tone;
  /** Words, versions, and times to count down to. */
  parts: (string | Version | number)[];
}

export interface StepFacts {
  status: WatchStatus;
  /** These two know of an order before the status does. A list of many watches goes without them. */
  record?: WatchRecord;
  pause?: Pause;
  /** See `PromotionChain`. */
  outrunBy?: string;
  now: number;
}

// What should mend itself, and has not after this long, needs a person.
const PATIENCE_MS = HOUR;

const AT_GATE: Partial<Record<GateName, string>> = {
  approval: 'awaits approval',
  'breaks-values': 'would break its values',
  promotion: 'waits for the stage before',
  'min-age': 'is too new',
  freeze: 'waits for the end of a freeze',
  window: 'waits for the update window',
  together: 'waits for the rest of its group',
  'cosign-key': 'is not signed',
  'kept-for-soak': 'waits for the soak of a later stage',
};

const ON_SIDE_BRANCH: Partial<Record<Reason, [Tone, string]>> = {
  'pull-request-opened': ['ask', 'waits in a pull request'],
  'pull-request-open': ['ask', 'waits in a pull request'],
  'needs-review': ['ask', 'waits for a review'],
  'on-target-branch': ['ask', 'waits on a branch'],
  'awaiting-merge': ['busy', 'is about to be merged'],
};

const CAUSES: Partial<Record<Reason, string>> = {
  'no-tags': 'The registry has no tags under this name',
  'no-matching-tag': 'No tag fits its rules',
  'not-in-use': 'The Application does not use this name',
  'no-build-times': 'Its images have no build times',
  'branch-edited': 'Somebody has edited its branch',
  blocked: 'It runs a version that is blocked',
};

/** No wait mends these. */
const DEAD_ENDS = new Set<MissingProof['state']>(['unverifiable', 'no-artifact', 'other-digest', 'no-data']);

const LIST = new Intl.ListFormat('en');

const step = (tone: Tone, ...parts: NextStep['parts']): NextStep => ({ tone, parts });

export const reasonInWords = (reason: string): string =>
  reason.charAt(0).toUpperCase() + reason.slice(1).replaceAll('-', ' ');

/** An order that has yet to be carried out says more than the status that it is about to change. */
function openOrderStep({ status, record = EMPTY_RECORD }: StepFacts): NextStep | undefined {
  const { rollback, askedPin } = record;
  const current = currentEntry(record)?.version;
  if (rollback && current && setsVersion([current], rollback.from))
    return step('busy', 'Going back to ', rollback.to, `, as ${rollback.actor} asked`);
  if (!askedPin || outcomeOf(status).outcome === 'failed') return undefined;
  const [tone, what] = askedPin.awaitsApproval
    ? (['ask', 'approval'] as const)
    : (['busy', 'the registry'] as const);
  return step(tone, 'The pin to ', askedPin.version, ` by ${askedPin.actor} waits for ${what}`);
}

function stoppedStep({ status: { waits }, record, pause }: StepFacts): NextStep | undefined {
  const pin = record ? record.pin : waits.find((wait) => wait.gate === 'pin')?.pin;
  const by = pause ?? waits.find((wait) => wait.gate === 'pause')?.by;
  if (pin && !(pin.untilNewer && by))
    return step(
      pin.untilNewer ? 'wait' : 'stop',
      'Pinned to ',
      pin.version,
      ` by ${pin.actor}${pin.untilNewer ? ', until a later build' : ''}`,
    );
  return by && step('stop', `Paused by ${typeof by === 'string' ? `its ${by}` : by.actor}`);
}

function faultStep({ status, now }: StepFacts): NextStep | undefined {
  const { outcome, reason } = outcomeOf(status);
  if (outcome !== 'failed' || outweighingFailure(status)) return undefined;
  const cause = reasonInWords(reason).toLowerCase();
  if (stuckVerification(status)) return step('bad', 'A verification has no data');
  return status.fault?.retryable && now - status.since < PATIENCE_MS
    ? step('wait', `Cannot update just now, and tries again: ${cause}`)
    : step('bad', `Cannot update: ${cause}`);
}

function failureStep(status: WatchStatus, version: Version | string): NextStep {
  const { state, failure, workloads } = status.rollout;
  if (failure?.cause === 'blocked') return step('bad', 'The rollback to ', version, ' cannot land');
  if (failure?.cause === 'verification') return step('bad', version, ' failed its verification');
  if (state === 'no-effect') return step('bad', version, ' is written, but does not run');
  const broken = workloads?.find(({ problem }) => problem);
  return step(
    'bad',
    version,
    broken ? ` is not healthy in ${broken.kind} ${broken.name}` : ' is not healthy',
  );
}

function rolloutStep({ status, now }: StepFacts): NextStep | undefined {
  const { state, sync, verifications = [] } = status.rollout;
  const version = versionInTarget(status) ?? 'Its version';
  if (hasFailedRollout(status)) return failureStep(status, version);
  if (state === 'pending' && sync?.isManual && !sync.running)
    return step('ask', version, ' waits for a sync by hand');
  if (state === 'pending' && (sync?.running?.isHeld ?? blockingWindows(sync?.windows ?? [], now).length > 0))
    return step('wait', version, " waits for Argo CD's sync window");
  if (state === 'pending' && now - status.observedAt > PATIENCE_MS && !sync?.windows?.length)
    return step('ask', version, ' is written, but Argo CD does not apply it');
  if (isRollingOut(status)) return step('busy', version, ' is on its way');
  const open = verifications.filter((one) => one.state !== 'passed').map(({ name }) => name);
  return state === 'healthy' && open.length > 0
    ? step('busy', version, ` is being verified by ${LIST.format(open.map((name) => `"${name}"`))}`)
    : undefined;
}

/** What became of the decided version after the gates. */
function updateStep({ status }: StepFacts): NextStep | undefined {
  const [{ outcome, reason }, { from, to } = {}] = [outcomeOf(status), status.update];
  if (outcome === 'would-update' && to)
    return step('stop', 'Next: ', to, ' would be written, but this is a dry run');
  if (reason === 'rolled-back' && from) return step('ask', from, ' was rolled back, and is held');
  if (reason === 'pull-request-declined' && to)
    return step('plain', 'The pull request for ', to, ' was closed');
  const [tone, words] = ON_SIDE_BRANCH[reason] ?? [];
  if (tone && to) return step(tone, 'Next: ', to, ` ${words}`);
  const isExplained =
    status.waits.some((wait) => reasonOfWait(wait) === reason) || reason === 'pinned' || reason === 'paused';
  return outcome === 'skipped' && !isExplained
    ? step('ask', CAUSES[reason] ?? reasonInWords(reason))
    : undefined;
}

function needsPerson(wait: Wait, isFirst: boolean, { status, now }: StepFacts): boolean {
  if (asksApproval(wait)) return isFirst;
  if (wait.gate === 'release') return wait.wait.cause === 'approval';
  // A pipeline signs a moment after it pushes.
  if (wait.gate === 'cosign-key') return isFirst && now - status.since > PATIENCE_MS;
  return wait.gate === 'promotion' ? DEAD_ENDS.has(wait.proof.state) : wait.gate === 'window' && !wait.until;
}

function releaseWords({ name, wait }: Extract<Wait, { gate: 'release' }>): string {
  if (wait.cause === 'approval') return `awaits approval with the release ${name}`;
  return wait.cause === 'unproven' && wait.until
    ? `is soaking with the release ${name}`
    : `waits for the release ${name}, as ${describeReleaseWait(wait)}`;
}

function wordsFor(wait: Wait): string {
  if (wait.gate === 'release') return releaseWords(wait);
  const proof = wait.gate === 'promotion' ? wait.proof.state : undefined;
  if (proof && DEAD_ENDS.has(proof)) return 'cannot be proven in the stage before';
  if (wait.gate === 'window' && !wait.until) return 'waits for a window that never opens';
  return proof === 'soaking' ? 'is soaking' : (AT_GATE[wait.gate] ?? 'waits');
}

/** Every gate that holds the version, and when the last of them opens. */
function waitingStep(version: Version, facts: StepFacts): NextStep {
  const waits = waitsFor(facts.status.waits, version.tag);
  const tone = waits.some((wait, index) => needsPerson(wait, index === 0, facts)) ? 'ask' : 'wait';
  const end = Math.max(...waits.map(({ until = 0 }) => until));
  const words = ` ${LIST.format(unique(waits.map(wordsFor)))}`;
  const countdown = end > 0 ? [waits.every(({ until }) => until) ? ', ' : ', at least ', end] : [];
  return step(tone, 'Next: ', version, words, ...countdown);
}

/** A version is not called next if it is held, was withdrawn upstream, or may have failed before it got there. */
function gateStep(facts: StepFacts): NextStep | undefined {
  const { status, record = EMPTY_RECORD } = facts;
  const versions = status.waits.filter(({ version }) => version);
  const wait =
    approvalsAskedFor(versions)[0] ?? waitsFor(versions, status.update?.to?.tag)[0] ?? leadingWait(versions);
  const version = wait?.version;
  if (!wait || !version) return undefined;
  if (wait.gate === 'block') return step('plain', version, ` is blocked by ${wait.by.actor}`);
  if (wait.gate === 'until-newer') return undefined;
  if (wait.gate === 'release' && wait.wait.cause === 'rejected')
    return step('plain', version, ` was rejected with the release ${wait.name}`);
  const hold = record.holds.find((one) => one.version.tag === version.tag);
  if (wait.gate === 'hold' ? wait.isRejected : hold?.reason === 'rejected')
    return step('plain', version, ' was rejected');
  if (wait.gate === 'hold' || hold) return step('ask', version, ' is held, since it was rolled back');
  const proof = wait.gate === 'promotion' ? wait.proof : undefined;
  if (proof?.state === 'not-run') return step('plain', version, ' has not reached the stage before');
  if (proof && (isWithdrawal(proof) || proof.state === 'replaced' || proof.state === 'replaced-unverified'))
    return step('plain', version, ' did not pass the stage before');
  return waitingStep(version, facts);
}

/** All that there is to say, the worst first. None for a watch that is up to date. */
export function nextStepsOf(facts: StepFacts): NextStep[] {
  const ordered = openOrderStep(facts);
  if (ordered) return [ordered];
  const [stopped, waiting] = [stoppedStep(facts), gateStep(facts)];
  const isOutrun = !stopped && (!waiting || waiting.tone === 'plain');
  const outrun =
    isOutrun && facts.outrunBy
      ? step('ask', 'Its own rules leave out ', { tag: facts.outrunBy }, ', which the stage before runs')
      : undefined;
  return [rolloutStep(facts), faultStep(facts), updateStep(facts), stopped, outrun, waiting]
    .filter((one) => one !== undefined)
    .sort((a, b) => worstFirst(a.tone, b.tone));
}
