import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { isRolloutFailure } from '../../core/model/reasons/rollouts.ts';
import { leadingWait, waitsFor, type GateName } from '../../core/model/waits.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import type { WatchView } from '../visible-fleet.ts';
import { markup, type Html } from './html.ts';
import { timeUntil, versionCode, type Tone } from './parts.ts';
import { isBroken, isHeldVersion, isRollingOut } from './standing.ts';

/** What comes next for a watch, in words for somebody who has not read the manual. */

export interface NextStep {
  tone: Tone;
  words: Html;
}

const AT_GATE: Partial<Record<GateName, [Tone, string]>> = {
  approval: ['ask', 'awaits approval'],
  'breaks-values': ['ask', 'would break its values'],
  promotion: ['wait', 'waits for the stage before'],
  'min-age': ['wait', 'is too new'],
  freeze: ['wait', 'waits for the end of a freeze'],
  window: ['wait', 'waits for the update window'],
  together: ['wait', 'waits for the rest of its group'],
  'cosign-key': ['wait', 'is not signed'],
};

const ON_SIDE_BRANCH: Partial<Record<Reason, [Tone, string]>> = {
  'pull-request-opened': ['ask', 'waits in a pull request'],
  'pull-request-open': ['ask', 'waits in a pull request'],
  'needs-review': ['ask', 'waits for a review'],
  'on-target-branch': ['ask', 'waits on a branch'],
  'awaiting-merge': ['busy', 'is about to be merged'],
};

const step = (tone: Tone, words: Html): NextStep => ({ tone, words });

export const reasonInWords = (reason: string): string =>
  reason.charAt(0).toUpperCase() + reason.slice(1).replaceAll('-', ' ');

function orderedStep({ status, result, record, pause }: WatchView): NextStep | undefined {
  const { rollback, pin, askedPin } = record;
  const current = currentEntry(record)?.version;
  if (rollback && current && setsVersion([current], rollback.from))
    return step('busy', markup`Going back to ${versionCode(rollback.to)}, as ${rollback.actor} asked`);
  if (askedPin && result.outcome !== 'failed')
    return step(
      askedPin.awaitsApproval ? 'ask' : 'busy',
      markup`The pin to ${versionCode(askedPin.version)} by ${askedPin.actor} waits for ${askedPin.awaitsApproval ? 'approval' : 'the registry'}`,
    );
  if (pin && result.outcome !== 'failed')
    return step('stop', markup`Pinned to ${versionCode(pin.version)} by ${pin.actor}`);
  if (pause) return step('stop', markup`Paused by ${pause.actor}`);
  return status.waits.some(({ gate }) => gate === 'pause') ? step('stop', markup`Paused`) : undefined;
}

function troubleStep({ status, result: { outcome, reason } }: WatchView): NextStep | undefined {
  if (outcome === 'failed' && !isRolloutFailure(reason))
    return step('bad', markup`Cannot update: ${reasonInWords(reason).toLowerCase()}`);
  const written = versionInTarget(status);
  if (!isBroken(status) || !written) return undefined;
  if (reason === 'sync-blocked')
    return step('bad', markup`The rollback to ${versionCode(written)} cannot land`);
  return step(
    'bad',
    markup`${versionCode(written)} ${status.rollout.state === 'no-effect' ? 'is written, but does not run' : 'is not healthy'}`,
  );
}

/** What became of the decided version after the gates. */
function updateStep({ result: { outcome, reason, from, to } }: WatchView): NextStep | undefined {
  if (reason === 'rolled-back' && from)
    return step('stop', markup`${versionCode(from)} was rolled back, and is held`);
  if (!to) return undefined;
  if (reason === 'pull-request-declined')
    return step('stop', markup`The pull request for ${versionCode(to)} was closed`);
  const [tone, words] =
    outcome === 'would-update'
      ? (['wait', 'would be written, but this is a dry run'] as const)
      : (ON_SIDE_BRANCH[reason] ?? []);
  return tone && step(tone, markup`Next: ${versionCode(to)} ${words}`);
}

/** A version is not called next if it is held, was withdrawn upstream, or may have failed before it got there. */
function gateStep({ status, record }: WatchView, now: number): NextStep | undefined {
  const wait = waitsFor(status.waits, status.update?.to?.tag)[0] ?? leadingWait(status.waits);
  if (!wait?.version) return undefined;
  const version = versionCode(wait.version);
  if (wait.gate === 'block') return step('stop', markup`${version} is blocked by ${wait.by.actor}`);
  if (wait.gate === 'hold' && wait.isRejected) return step('stop', markup`${version} was rejected`);
  if (wait.gate === 'hold' || isHeldVersion(record, formatVersion(wait.version)))
    return step('stop', markup`${version} is held, and will not come back by itself`);
  const proof = wait.gate === 'promotion' ? wait.proof.state : undefined;
  if (proof === 'not-run') return step('plain', markup`${version} has not reached the stage before`);
  if (proof === 'failed' || proof === 'rolled-back' || proof === 'blocked' || proof === 'replaced')
    return step('stop', markup`${version} did not pass the stage before`);
  const [tone, words] = AT_GATE[wait.gate] ?? ['wait', 'waits'];
  return step(
    tone,
    markup`Next: ${version} ${proof === 'soaking' ? 'is soaking' : words}${!!wait.until && markup`, ${timeUntil(wait.until, now)}`}`,
  );
}

/** Undefined for a watch that is up to date. */
export function nextStepOf(watch: WatchView, now: number): NextStep | undefined {
  const { status, result } = watch;
  const written = isRollingOut(status) && versionInTarget(status);
  const underWay = written ? step('busy', markup`${versionCode(written)} is on its way`) : undefined;
  const skipped =
    result.outcome === 'skipped' ? step('wait', markup`${reasonInWords(result.reason)}`) : undefined;
  const waiting = gateStep(watch, now);
  // An update that is on its way matters more than a later one that waits, unless that needs a person.
  const isUpdateFirst = result.outcome === 'updated' && waiting?.tone !== 'ask';
  return (
    orderedStep(watch) ??
    troubleStep(watch) ??
    updateStep(watch) ??
    (isUpdateFirst ? (underWay ?? waiting) : (waiting ?? skipped ?? underWay))
  );
}
