import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../lib/core/model/duration.ts';
import { mergePaceMs } from '../../../lib/core/writing/merge-pace.ts';

test.each([
  ['github', 1, 'forge', 0, 15 * SECOND],
  ['github', 10, 'forge', 0, MINUTE],
  ['github', 100, 'forge', 0, 15 * MINUTE],
  ['gitlab', 100, 'forge', 0, 5 * MINUTE],
  ['bitbucket', 1, 'forge', 0, MINUTE],
  ['bitbucket', 7, 'forge', 0, 5 * MINUTE],
  ['bitbucket', 100, 'forge', 0, HOUR],
  ['bitbucket', 1000, 'forge', 0, 10 * HOUR],
  ['github', 1, 'person', MINUTE, MINUTE],
  ['github', 1, 'person', 10 * MINUTE, 5 * MINUTE],
  ['github', 1, 'person', HOUR, 15 * MINUTE],
] as const)('on %s, %i that await the %s, after %i ms', (forge, crowd, awaits, waitedMs, paceMs) => {
  expect(mergePaceMs({ forge, crowd, needsPerson: awaits === 'person', waitedMs })).toBe(paceMs);
});
