import type { DecisionInput } from '../model/decision-input.ts';
import { decided, type Decision } from '../model/decision.ts';
import { withSettled, type WatchCheck } from '../watches/watch-check.ts';

/** What is particular to a revision, before any upstream is asked. */

const FOLLOWS = 'It follows its branch, since it has no upstream.';

/** A pin or a rollback would hold it at a commit for good, with nothing to move it on. */
export function followBranch<Check extends WatchCheck>(check: Check, input: DecisionInput): Check {
  const order = check.record.askedPin ?? check.record.rollback;
  const message = `${FOLLOWS} Revert the commit in git instead.`;
  const settled = withSettled(check, order && { is: 'refused', at: order.at, message });
  return { ...settled, input, decision: decided('up-to-date', FOLLOWS, input.current[0]) };
}

/** Holding a source at the commit that it runs deploys nothing, so no gate is asked. Undefined once it is held. */
export function beginHolding(
  { status }: WatchCheck,
  { readFrom, holds }: DecisionInput,
): Decision | undefined {
  if (!status.checkout || readFrom === 'target') return undefined;
  const { running } = status.checkout;
  if (!running)
    return decided(
      'not-in-use',
      'Argo CD has not synced the Application yet. It is held at the commit of its first sync.',
    );
  // Whatever undid the last try, such as an ApplicationSet, would undo this one too.
  const hold = holds.at(-1);
  if (hold)
    return {
      ...decided('reverted', undefined, running, hold.version),
      waits: [{ gate: 'hold', why: hold.why, version: hold.version }],
    };
  return decided('newer-version', 'The source is held at the commit that already runs.', undefined, running);
}
