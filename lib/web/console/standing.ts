import { approversOf } from '../../core/ledger/approvals.ts';
import type { ApprovalRequest, WatchRecord } from '../../core/model/record.ts';
import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { remember } from '../../core/model/collections.ts';
import { MINUTE } from '../../core/model/duration.ts';
import { formatVersion, parseVersion } from '../../core/model/image.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { isRolloutFailure } from '../../core/model/reasons/rollouts.ts';
import { versionInTarget, type RecordedResult, type Result } from '../../core/model/result.ts';
import { currentDecision, type WatchView } from '../visible-fleet.ts';
import { Html, markup } from './html.ts';
import { timeUntil, versionCode, type Tone } from './parts.ts';

/** Where a watch stands, and what comes next for it, in words for somebody who has not read the manual. */

/** In the order in which people need to see them. */
export const STANDINGS = {
  attention: 'Needs a person',
  moving: 'In flight',
  waiting: 'Waiting',
  settled: 'Up to date',
};

export type Standing = keyof typeof STANDINGS;

const STANDING_ORDER = Object.keys(STANDINGS);

const NEEDS_A_PERSON = new Set<Reason>([
  'awaiting-approval',
  'pull-request-opened',
  'pull-request-open',
  'needs-review',
  'branch-edited',
  'on-target-branch',
]);

export const isBroken = ({ outcome, live }: Result): boolean =>
  outcome === 'failed' || live.state === 'failed' || live.state === 'no-effect';

export const isRollingOut = ({ live }: Result): boolean =>
  live.state === 'pending' || live.state === 'progressing';

export function standingOf(result: Result): Standing {
  if (isBroken(result) || NEEDS_A_PERSON.has(result.reason)) return 'attention';
  if (isRollingOut(result) || result.reason === 'awaiting-merge') return 'moving';
  const isHeldBack =
    result.reason === 'rolled-back' || result.reason === 'pin-written' || result.outcome === 'would-update';
  return result.outcome === 'skipped' || isHeldBack ? 'waiting' : 'settled';
}

/** The lower, the sooner it is shown. Failures come before the rest that needs a person. */
export const urgencyOf = (result: Result): number =>
  isBroken(result) ? -1 : STANDING_ORDER.indexOf(standingOf(result));

const awaitingIn = new WeakMap<object, RecordedResult[]>();

/** A failed rollout is reported in place of what the next version waits for, so only its message tells. */
export const awaitingApproval = (results: readonly RecordedResult[]): RecordedResult[] =>
  remember(awaitingIn, results, () =>
    results.filter(
      ({ reason, message }) =>
        reason === 'awaiting-approval' || (isRolloutFailure(reason) && /It needs \d+ approval/.test(message)),
    ),
  );

export const isHeldVersion = ({ holds }: WatchRecord, text: string): boolean =>
  holds.some(({ version }) => setsVersion([version], parseVersion(text) ?? { tag: text }));

/** The requests that still lack an approval, best first. */
export function openRequests({ result, record }: WatchView, now: number): ApprovalRequest[] {
  if (awaitingApproval([result]).length === 0) return [];
  return (record.approvals ?? []).filter(
    (request) =>
      approversOf(request, now).length < request.needed &&
      !isHeldVersion(record, formatVersion(request.version)),
  );
}

export interface NextStep {
  tone: Tone;
  words: Html;
}

/** By reason: what the next version waits for. */
const WAITS: Partial<Record<Reason, [Tone, string]>> = {
  'awaiting-approval': ['ask', 'awaits approval'],
  'pull-request-opened': ['ask', 'waits in a pull request'],
  'pull-request-open': ['ask', 'waits in a pull request'],
  'needs-review': ['ask', 'waits for a review'],
  'on-target-branch': ['ask', 'waits on a branch'],
  'awaiting-merge': ['busy', 'is about to be merged'],
  'not-promoted': ['wait', 'waits for the stage before'],
  'too-young': ['wait', 'is too new'],
  'outside-window': ['wait', 'waits for the update window'],
  'group-incomplete': ['wait', 'waits for the rest of its group'],
  unsigned: ['wait', 'is not signed'],
};

const step = (tone: Tone, words: Html): NextStep => ({ tone, words });

export const reasonInWords = (reason: string): string =>
  reason.charAt(0).toUpperCase() + reason.slice(1).replaceAll('-', ' ');

function orderedStep({ result, record, pause }: WatchView): NextStep | undefined {
  const { rollback, pin } = record;
  const current = currentEntry(record)?.version;
  if (rollback && current && setsVersion([current], rollback.from))
    return step('busy', markup`Going back to ${versionCode(rollback.to)}, as ${rollback.actor} asked`);
  if (pin && result.outcome !== 'failed')
    return step('stop', markup`Pinned to ${versionCode(pin.version)} by ${pin.actor}`);
  if (pause) return step('stop', markup`Paused by ${pause.actor}`);
  return result.reason === 'paused' ? step('stop', markup`Paused`) : undefined;
}

/** A version is not called next if it is held, was withdrawn upstream, or may have failed before it got there. */
function blockedStep({ result: { reason, message, from, to }, record }: WatchView): NextStep | undefined {
  if (reason === 'rolled-back' && from)
    return step('stop', markup`${versionCode(from)} was rolled back, and is held`);
  if (!to) return undefined;
  if (reason === 'rejected') return step('stop', markup`${versionCode(to)} was rejected`);
  if (reason === 'pull-request-declined')
    return step('stop', markup`The pull request for ${versionCode(to)} was closed`);
  if (reason === 'reverted' || isHeldVersion(record, to))
    return step('stop', markup`${versionCode(to)} is held, and will not come back by itself`);
  if (reason === 'not-promoted' && message.includes('has not run in'))
    return step('plain', markup`${versionCode(to)} has not reached the stage before`);
  const isWithdrawn =
    reason === 'not-promoted' && /^\S+ (?:failed|was (?:rolled back|replaced))/.test(message);
  return isWithdrawn ? step('stop', markup`${versionCode(to)} did not pass the stage before`) : undefined;
}

function waitingStep(watch: WatchView, now: number): NextStep | undefined {
  const { reason, outcome, message, to } = watch.result;
  const wait =
    outcome === 'would-update'
      ? (['wait', 'would be written, but this is a dry run'] as const)
      : WAITS[reason];
  if (!to || !wait) return outcome === 'skipped' ? step('wait', markup`${reasonInWords(reason)}`) : undefined;
  const isSoaking = reason === 'not-promoted' && message.includes('soaks there');
  const until = (isSoaking || reason === 'too-young') && currentDecision(watch)?.recheckAt;
  return step(
    wait[0],
    markup`Next: ${versionCode(to)} ${isSoaking ? 'is soaking' : wait[1]}${until && markup`, ${timeUntil(until, now)}`}`,
  );
}

function troubleStep({ result }: WatchView): NextStep | undefined {
  const written = versionInTarget(result);
  if (result.outcome === 'failed' && !isRolloutFailure(result.reason))
    return step('bad', markup`Cannot update: ${reasonInWords(result.reason).toLowerCase()}`);
  if (!isBroken(result) || !written) return undefined;
  return step(
    'bad',
    markup`${versionCode(written)} ${result.live.state === 'no-effect' ? 'is written, but does not run' : 'is not healthy'}`,
  );
}

/** Undefined for a watch that is up to date. */
export function nextStepOf(watch: WatchView, now: number): NextStep | undefined {
  const { result } = watch;
  const written = isRollingOut(result) && versionInTarget(result);
  const underWay = written ? step('busy', markup`${versionCode(written)} is on its way`) : undefined;
  return (
    orderedStep(watch) ?? troubleStep(watch) ?? blockedStep(watch) ?? waitingStep(watch, now) ?? underWay
  );
}

/** Often while something rolls out, and seldom while only a soak counts down. */
export function refreshSecondsFor(watches: readonly WatchView[], now: number): number | undefined {
  if (watches.some(({ result }) => isRollingOut(result))) return 10;
  return watches.some((watch) => (currentDecision(watch)?.recheckAt ?? 0) > now - MINUTE) ? 60 : undefined;
}
