import { versionToWrite, type Candidate } from '../model/decision.ts';
import { formatVersion } from '../model/image.ts';
import { leadingWait, waitsFor, waitsForTime, type Wait } from '../model/waits.ts';
import type { DecidedUpdate, Viewer, WatchStatus } from '../model/watch-status.ts';
import { describeEvidence, describeStall, describeWait, whatIsPaused } from './gate-words.ts';
import { outweighingFailure, stuckVerification, versionInTarget } from './outcome.ts';
import { visibleTo } from './visible.ts';

/** Where a status becomes words. No code reads them again. */

/** What a decision says, and of whom. */
type Decided = Pick<WatchStatus, 'instance' | 'artifact' | 'waits'> & {
  application?: string;
  update: DecidedUpdate;
};

function sentenceOn(wait: Wait, { instance, application, artifact, waits }: Decided): string {
  const whole = wait.gate === 'pause' ? whatIsPaused(wait.by) : artifact?.name;
  const subject = wait.version ? formatVersion(wait.version) : whole;
  return `${subject} ${describeWait(wait, waitsFor(waits, wait.version?.tag), instance, application)}.`;
}

/** What was decided, why it may go, and which better version waits meanwhile. */
export function describeDecision(decision: Decided): string {
  const { instance, update, waits } = decision;
  const { reason, to, detail, evidence, changesUrl, command, stall } = update;
  const [own] = waitsFor(waits, to?.tag);
  const pause = waits.find(({ gate }) => gate === 'pause');
  const plain =
    to && reason !== 'up-to-date'
      ? `${formatVersion(to)} is the best allowed version.`
      : 'No allowed version is better.';
  const isBest = !!versionToWrite(update) || waitsForTime(reason);
  const better = isBest ? leadingWait(waits.filter(({ version }) => version?.tag !== to?.tag)) : undefined;
  const grounds = [evidence && describeEvidence(evidence, instance), changesUrl && `Changes: ${changesUrl}`];
  const said = [
    detail ?? (own ? sentenceOn(own, decision) : plain),
    pause && pause !== own && sentenceOn(pause, decision),
    stall && describeStall(stall, instance),
    ...grounds,
    better && sentenceOn(better, decision),
    update.note,
  ];
  // The command comes last, so that nothing runs into it where a message is shown on one line.
  return (
    said.filter(Boolean).join(' ') +
    (command ? `\nTo ${reason === 'verify-needed' ? 'answer' : 'agree'}, run: ${command}` : '')
  );
}

function describeUpdate(status: WatchStatus): string {
  const { update, delivery = {} } = status;
  const decision = update ? describeDecision({ ...status, update }) : '';
  if (delivery.isMerged) return `${decision} Its pull request was merged.`;
  return delivery.isPreview && delivery.message
    ? `${decision} ${delivery.message}`
    : (delivery.message ?? decision);
}

/** The message of a status, for one reader. */
export function describe(whole: WatchStatus, viewer: Viewer): string {
  const status = visibleTo(whole, viewer);
  const failure = outweighingFailure(status);
  const stuck = stuckVerification(status);
  if (!failure && stuck)
    return `The verification ${stuck.name} of ${formatVersion(versionInTarget(status) ?? {})} has no data: ${stuck.detail}. It is not promoted from here, and not rolled back.`;
  if (!failure) return status.fault?.message ?? describeUpdate(status);
  const { update, rollout } = status;
  if (failure.cause === 'blocked') {
    const others = rollout.versions.filter((version) => version !== formatVersion(failure.version));
    const still = others.length > 0 ? `, and pods still have ${others.join(' and ')}` : '';
    return `The rollback to ${formatVersion(failure.version)} is written, but cannot land${still}: ${failure.detail}.`;
  }
  return [
    `${formatVersion(failure.version)} was written, but ${failure.detail.replace(/\.$/, '')}.`,
    !failure.blamed &&
      (failure.cause === 'verification'
        ? 'It is no longer promoted from here, but stays wherever it runs: only a new update is rolled back.'
        : 'The update is not the likely cause.'),
    update && update.reason !== 'up-to-date' && describeDecision({ ...status, update }),
  ]
    .filter(Boolean)
    .join(' ');
}

/** Why each of the best few tags won or lost. */
export function describeCandidates(
  candidates: readonly Candidate[],
  waits: readonly Wait[],
  instance: string,
): { tag: string; verdict: string }[] {
  const last = candidates.findLast(({ found }) => found);
  return candidates.map(({ tag, found, why = '' }) => {
    const own = waitsFor(waits, tag);
    const verdicts = {
      current: 'is the current version',
      best: 'is the best allowed',
      waiting: own[0] ? describeWait(own[0], own, instance) : 'waits at a gate',
      unfit: why,
    };
    return { tag, verdict: found ? verdicts[found] : `ranks below ${last?.tag}` };
  });
}
