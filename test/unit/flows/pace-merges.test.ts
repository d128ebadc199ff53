import { expect, test } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { HOUR, MINUTE } from '../../../lib/core/model/duration.ts';
import { paceMerges } from '../../../lib/flows/write/pace-merges.ts';
import { scriptedClock } from '../../support/timeline.ts';

function setUp() {
  const clock = scriptedClock();
  const warnings: string[] = [];
  const log = { warn: (message) => warnings.push(message) };
  const context = { clock, log, store: createMemoryStore(clock), pace: { requeues: true } };
  /** A look at the one pull request of the repository `name`. */
  async function look(name, { host = 'bitbucket.org', reason = 'newer-version', status = 'proposed' } = {}) {
    const update = {
      id: name,
      where: { kind: 'git', url: `https://${host}/acme/${name}.git` },
      watch: { writeBack: { method: 'git', pullRequest: { forge: 'bitbucket', autoMerge: 'minor' } } },
      decision: { reason, to: { tag: '1.1.0' } },
    };
    const result = { update, status, verdict: { url: name }, mergeAwaitedSince: clock.now() };
    return (await paceMerges(context, [{ result }]))[0];
  }
  const paceOf = async (name, options?) => (await look(name, options)).verdict.checkEveryMs;
  const crowd = async (options?) => {
    for (let index = 0; index < 99; index++) await look(`app-${index}`, options);
  };
  return { context, clock, warnings, look, paceOf, crowd };
}

test('pull requests count across repositories, but not across hosts or against a rollback', async () => {
  const { crowd, paceOf } = setUp();
  await crowd();
  expect(await paceOf('shop')).toBe(HOUR);
  expect(await paceOf('away', { host: 'forge.example.com' })).toBe(MINUTE);
  expect(await paceOf('broken', { reason: 'rolled-back' })).toBe(MINUTE);
});

test('they stop counting once they are merged, or no longer looked at', async () => {
  const { crowd, paceOf, clock } = setUp();
  await crowd();
  await crowd({ status: 'written' });
  expect(await paceOf('shop')).toBe(MINUTE);
  await crowd();
  clock.advance(2 * HOUR);
  expect(await paceOf('shop')).toBe(MINUTE);
});

test('a merge is reported even if the count fails', async () => {
  const { context, look, warnings } = setUp();
  context.store.list = () => Promise.reject(new Error('down'));
  expect([(await look('shop', { status: 'written' })).status, warnings.length]).toEqual(['written', 1]);
});
