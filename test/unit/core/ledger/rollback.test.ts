import { expect, it } from 'vitest';
import { rollbackTarget } from '../../../../lib/core/ledger/rollback.ts';

const FACTS = {
  healthy: { firstHealthyAt: 1 },
  unproven: {},
  broke: { firstHealthyAt: 1, failure: { blamed: true } },
  outage: { firstHealthyAt: 1, failure: { blamed: false } },
};

/** Each step is `TAG FACT`, an update of ours unless it ends in `theirs` or `pinned`. The last is the current one. */
function recordOf(steps: string[], held: string[] = []) {
  const versions = steps.map((step, index) => {
    const [tag, fact, whose] = step.split(' ');
    const replaces = index > 0 ? { tag: steps[index - 1].split(' ')[0] } : undefined;
    const endedAt = index < steps.length - 1 ? 1 : undefined;
    return {
      version: { tag },
      state: 'written',
      replaces,
      endedAt,
      write:
        whose === 'theirs' ? undefined : { reason: whose === 'pinned' ? 'pin-written' : 'newer-version' },
      ...FACTS[fact],
    };
  });
  return { versions, holds: held.map((tag) => ({ version: { tag }, isRevert: false })) } as any;
}

it.each([
  ['the last healthy version', ['1 healthy', '2 healthy', '3 unproven'], [], '2'],
  ['a healthy one, past one that never came up', ['1 healthy', '2 unproven', '3 unproven'], [], '1'],
  ['a healthy one, past one that broke later', ['1 healthy', '2 broke', '3 unproven'], [], '1'],
  ['one that failed through no fault of its own', ['1 healthy', '2 outage', '3 unproven'], [], '2'],
  ['an earlier one after a rollback', ['1 healthy', '2 healthy', '3 healthy', '2 healthy'], ['3'], '1'],
  [
    'what ran before our updates, if none is known to be healthy',
    ['1 unproven theirs', '2 unproven', '3 unproven'],
    [],
    '1',
  ],
  [
    'an earlier one, after somebody else went back',
    ['1.1.0 healthy', '1.2.0 healthy', '1.3.0 healthy', '1.2.0 healthy theirs'],
    [],
    '1.1.0',
  ],
  [
    'nothing, rather than the one that somebody went back from',
    ['a healthy theirs', 'b healthy', 'a healthy theirs'],
    [],
    undefined,
  ],
  [
    'nothing, rather than the one that a pin went back from',
    ['1.1.0 healthy', '1.0.1 healthy pinned'],
    [],
    undefined,
  ],
  [
    'an earlier one, rather than one that a pin went back past',
    ['1.0.0 healthy', '1.1.0 healthy', '1.2.0 healthy', '1.3.0 healthy', '1.1.0 healthy pinned'],
    [],
    '1.0.0',
  ],
  [
    'nothing, rather than a build that somebody went back past',
    ['a healthy', 'b healthy', 'c healthy', 'a healthy theirs'],
    [],
    undefined,
  ],
  [
    'one that was gone past, and has been healthy again since',
    [
      '1.1.0 healthy',
      '1.2.0 healthy',
      '1.3.0 healthy',
      '1.1.0 healthy pinned',
      '1.2.0 healthy pinned',
      '1.4.0 unproven',
    ],
    [],
    '1.2.0',
  ],
  ['the one before a hotfix', ['1.1.0 healthy', '1.1.1 healthy pinned'], [], '1.1.0'],
  ['nothing, if there is no earlier version', ['1 healthy theirs'], [], undefined],
])('a rollback goes to %s', (_, steps, held, tag) => {
  expect(rollbackTarget(recordOf(steps, held))?.tag).toBe(tag);
});
