import { expect, it } from 'vitest';
import { waitingNotices } from '../../../lib/core/status/waiting-notices.ts';
import { statusOf } from '../../support/stored.ts';

const version = { tag: '1.1.0' };
const settled = statusOf('team-a/shop', 'up-to-date 1.0.0');
const waiting = (...waits) =>
  statusOf('team-a/shop', 'not-promoted 1.0.0 1.1.0', { waits: waits.map((wait) => ({ version, ...wait })) });
const upstream = (state, application = 'team-a/staging') => ({
  gate: 'promotion',
  upstream: { instance: 'main', application },
  proof: { state },
});
const HOLD = { gate: 'hold', why: 'was reverted' };

it.each([
  [
    'every gate',
    settled,
    waiting(upstream('not-run'), { gate: 'window', schedule: 'Mon', until: 0 }),
    /^1.1.0 has not run in team-a\/staging\. It also waits for the window/,
  ],
  [
    'no name from another namespace',
    settled,
    waiting(upstream('not-run', 'team-b/payroll')),
    /has not run in another Application/,
  ],
  ['nothing of progress upstream', waiting(upstream('not-run')), waiting(upstream('not-healthy')), undefined],
  [
    'a failure upstream',
    waiting(upstream('not-healthy')),
    waiting(upstream('failed')),
    /failed in team-a\/staging/,
  ],
  ['a revert', settled, waiting(HOLD), /was reverted/],
  [
    'nothing more after a rollback',
    statusOf('team-a/shop', 'rolled-back 1.1.0 1.0.0'),
    waiting(HOLD),
    undefined,
  ],
  [
    'a cause that is no gate',
    undefined,
    statusOf('team-a/shop', '', { update: { reason: 'no-tags', detail: 'It has no tags.' } }),
    /no tags/,
  ],
  ['nothing when the wait ends', waiting(upstream('not-run')), settled, undefined],
])('tells an Application %s', (_, stored, next, words) => {
  expect(waitingNotices(stored, next).map(({ result }) => result.message)).toEqual(
    words ? [expect.stringMatching(words)] : [],
  );
});
