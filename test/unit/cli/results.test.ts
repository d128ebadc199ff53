import { expect, it } from 'vitest';
import { resultLines } from '../../../cli/results.ts';
import { OPERATOR } from '../../../lib/core/model/watch-status.ts';
import { resultOf } from '../../../lib/core/status/result.ts';
import { statusOf } from '../../support/stored.ts';

it.each([
  ['awaiting-merge', true],
  ['up-to-date', false],
])('whether the table of results prints the message of %s', (reason, isPrinted) => {
  const result = {
    ...resultOf(statusOf('argocd/shop', `${reason} 1.0.0`), OPERATOR),
    message: 'Its checks still run.',
  };
  expect(resultLines([result]).join('\n').includes(result.message)).toBe(isPrinted);
});
