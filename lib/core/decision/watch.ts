import { shutForWatch } from '../gates/index.ts';
import { isTakenBackBy, rollbackBecause, rollbackTarget, whyRollbackIsDue } from '../ledger/rollback.ts';
import type { Settlement } from '../ledger/settlements.ts';
import { deployedEntries } from '../ledger/taken-back.ts';
import { currentEntry, setsVersion, withKnownDigest } from '../ledger/versions.ts';
import { describeAttribution } from '../model/attribution.ts';
import { within } from '../model/batches.ts';
import { blockOf } from '../model/block.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import { decided, versionToWrite, type Decision } from '../model/decision.ts';
import { SECOND } from '../model/duration.ts';
import { asFault, Fault } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import type { AskedPin, Pin } from '../model/record.ts';
import { reasonOfWait, type Wait } from '../model/waits.ts';
import { withSettled, type WatchCheck } from '../watches/watch-check.ts';
import { beginHolding, followBranch } from './revision.ts';
import { describeGone, existingTarget, isBlockedIn, orderedRollback, type HasVersion } from './rollback.ts';

/**
 * The decision for one watch. The latest of a person's pin and rollback comes first, then a block, then what stops the
 * whole watch, then an automatic rollback, and last the policy.
 */

// A rollback asks whether a fix is there already, but does not wait long for the answer.
const FIX_LOOKUP_MS = 2 * SECOND;

export type Evaluation = Pick<WatchCheck, 'credential' | 'input' | 'upstreams' | 'decision' | 'fault'>;

/** The registry, as far as one watch asks it. */
export interface Asker {
  ask: (input: DecisionInput) => Promise<Evaluation & { decision: Decision }>;
  has: HasVersion;
}

const isInPlace = ({ current }: DecisionInput, { version }: Pin): boolean =>
  current.length > 0 && current.every((one) => setsVersion([one], version));

const stoppedBy = (waits: Wait[], { current }: DecisionInput): Decision | undefined =>
  waits[0] && { ...decided(reasonOfWait(waits[0]), undefined, current[0]), waits };

function notInUse({ watch, inUse, reading, observation }: WatchCheck): Decision | undefined {
  if (inUse || observation?.inTemplates?.length || reading?.named || watch.forceUpdate) return undefined;
  const fix = 'Correct the name, or set force-update to "true".';
  return decided('not-in-use', `No pod runs ${watch.name}, and its target does not name it. ${fix}`);
}

/** Undefined unless a newer version may go now, which makes a rollback needless. */
async function fixFor(input: DecisionInput, { ask }: Asker): Promise<Evaluation | undefined> {
  const fix = await within(
    FIX_LOOKUP_MS,
    ask(input).catch(() => undefined),
  );
  return fix?.decision.reason === 'newer-version' ? fix : undefined;
}

async function leaveBlocked(
  { record }: WatchCheck,
  input: DecisionInput,
  asker: Asker,
): Promise<Evaluation | undefined> {
  const from = currentEntry(record)?.version;
  const block = from && blockOf(input.blocked, withKnownDigest(record, from));
  if (!from || !block) return undefined;
  const isFree = !record.askedPin && shutForWatch(input).length === 0;
  const [fix, { to }] = await Promise.all([
    isFree && fixFor(input, asker),
    existingTarget(record, input, asker.has),
  ]);
  if (fix) return fix;
  const was = `${formatVersion(from)} was blocked ${describeAttribution(block)}`;
  if (to)
    return {
      decision: {
        ...decided('rolled-back', `${was}. It goes back to ${formatVersion(to)}.`, from, to),
        cause: 'block',
      },
    };
  const detail = `${was}, and still runs, since no earlier healthy version is known. Name one with "tagwire pin".`;
  const evaluation = isFree ? await asker.ask(input) : undefined;
  return evaluation && versionToWrite(evaluation.decision)
    ? evaluation
    : { decision: decided('blocked', detail, from) };
}

async function leaveFailed(
  { record, watch, live }: WatchCheck,
  input: DecisionInput,
  asker: Asker,
): Promise<Evaluation | undefined> {
  const cause = live && whyRollbackIsDue(record, watch.rollout, live.state);
  if (!cause || !rollbackTarget(record)) return undefined;
  const [fix, { to, gone }] = await Promise.all([
    !record.askedPin && fixFor(input, asker),
    existingTarget(record, input, asker.has),
  ]);
  const decision = rollbackBecause(record, cause, to);
  if (fix || decision || gone.length === 0) return fix || (decision && { decision });
  const evaluation = await asker.ask(input);
  if (versionToWrite(evaluation.decision) && !record.askedPin) return evaluation;
  const message = `${formatVersion(input.current[0] ?? {})} ${cause}. ${describeGone(gone)}, so it cannot go back.`;
  return { ...evaluation, fault: new Fault('version-gone', message) };
}

async function followReleaseBack(
  { record }: WatchCheck,
  input: DecisionInput,
  { has }: Asker,
): Promise<Decision | undefined> {
  const [{ back, name } = {}, from] = [input.release, currentEntry(record)?.version];
  if (!back || !from) return undefined;
  const isUsable = !isBlockedIn(record, input.blocked)(back) && (await has(back)) !== false;
  const to = isUsable ? back : (await existingTarget(record, input, has)).to;
  const message = `${formatVersion(from)} went out with the release ${name}, which has failed. It goes back to ${formatVersion(to ?? {})}.`;
  return to && { ...decided('rolled-back', message, from, to), cause: 'release' };
}

/** The policy decides among the later builds. If it chooses one, the pin ends with that write. */
async function outgrowPin(pin: Pin, input: DecisionInput, { ask }: Asker): Promise<Evaluation> {
  const { decision, ...evaluation } = await ask({ ...input, pin: undefined, endingPin: pin });
  const to = versionToWrite(decision);
  const ending =
    to && `${formatVersion(to)} was built later, and so ends the pin ${describeAttribution(pin)}.`;
  const waits: Wait[] = [{ gate: 'pin', pin }, ...decision.waits];
  return {
    ...evaluation,
    input: { ...input, upstreams: evaluation.input?.upstreams },
    decision: ending
      ? { ...decision, detail: ending, cause: 'ends-pin' }
      : { ...decision, reason: 'pinned', detail: undefined, to: undefined, waits },
  };
}

/** `instead` is what holds the watch where its policy would decide. */
async function decideUnordered(
  check: WatchCheck,
  input: DecisionInput,
  asker: Asker,
  instead?: Evaluation,
): Promise<Evaluation> {
  const { pin } = input;
  if (pin && !instead && !isInPlace(input, pin) && !isBlockedIn(check.record, input.blocked)(pin.version)) {
    const decision = notInUse(check);
    return decision ? { decision } : asker.ask(input);
  }
  const leaving = await leaveBlocked(check, input, asker);
  if (leaving) return leaving;
  const waits = shutForWatch(input);
  if (pin?.untilNewer && waits.length === 1 && !instead) return outgrowPin(pin, input, asker);
  const early = stoppedBy(waits, input) ?? notInUse(check);
  if (early) return instead ?? { decision: early };
  const leavingAlone = input.release?.keepsFailed ? undefined : await leaveFailed(check, input, asker);
  const decision = leavingAlone
    ? undefined
    : ((await followReleaseBack(check, input, asker)) ?? beginHolding(check, input));
  return leavingAlone ?? (decision && { decision }) ?? instead ?? asker.ask(input);
}

/** Asks the registry and the approvals about a pin. Without a settlement, the registry did not answer. */
async function tryAskedPin(
  { record }: WatchCheck,
  pin: AskedPin,
  input: DecisionInput,
  { ask }: Asker,
): Promise<{ evaluation?: Evaluation; settlement?: Settlement }> {
  const { at } = pin;
  if (isInPlace(input, pin) && !pin.untilNewer) return { settlement: { is: 'pin-confirmed', at } };
  const entries = deployedEntries(record);
  const ran = [
    ...entries.map(({ version, digest }) => ({ digest, ...version })),
    ...entries.slice(0, 1).flatMap(({ replaces }) => replaces ?? []),
  ];
  const evaluation = await ask({ ...input, pin, trial: { ran, mayOverride: !!pin.mayOverride } }).catch(
    asFault,
  );
  const refused = (message: string): { settlement: Settlement } => ({
    settlement: { is: 'refused', at, message },
  });
  if (evaluation instanceof Fault) {
    if (evaluation.reason === 'unknown-version') return refused(evaluation.message);
    return {
      evaluation: { decision: stoppedBy([{ gate: 'pin', pin, isAsked: true }], input), fault: evaluation },
    };
  }
  const { reason, detail, cause } = evaluation.decision;
  if (reason === 'awaiting-approval') return { evaluation, settlement: { is: 'pin-awaits-approval', at } };
  if (reason !== 'pin-written')
    return refused(detail ?? `${formatVersion(pin.version)} is blocked. Run "tagwire unblock" first.`);
  return {
    evaluation: isInPlace(input, pin) ? undefined : evaluation,
    settlement: { is: 'pin-confirmed', at, overrode: cause === 'override' || undefined },
  };
}

/** Adds the decision or a fault, and what it has settled of people's orders. It only asks, and stores nothing. */
export async function decideWatch<Check extends WatchCheck>(
  asked: Check,
  given: DecisionInput,
  asker: Asker,
): Promise<Check> {
  if (asked.status.checkout && !given.rollout.promotion) return followBranch(asked, given);
  const { askedPin } = asked.record;
  const trial = askedPin && (await tryAskedPin(asked, askedPin, given, asker));
  let check = withSettled(asked, trial?.settlement);
  const input = { ...given, pin: check.record.pin };
  if (trial?.evaluation && !check.record.askedPin) return { ...check, ...trial.evaluation };

  const { rollback } = check.record;
  if (rollback && isTakenBackBy(rollback, input.current)) {
    const { decision, settlement } = await orderedRollback(check.record, rollback, input, asker.has);
    check = withSettled(check, settlement);
    if (decision) return { ...check, input, decision };
  }
  const evaluation = await decideUnordered(check, input, asker, trial?.evaluation).catch(
    (error: unknown): Evaluation => ({ fault: asFault(error) }),
  );
  return { ...check, input, ...evaluation };
}
