import { afterEach, expect, it, vi } from 'vitest';
import { watchesInTurn } from '../../../lib/flows/decide/turns.ts';

afterEach(() => void vi.useRealTimers());

const subjectOf = (repository, kind): any => ({ watch: { kind: 'image', repository }, where: { kind } });

it.each([
  ['of another registry at once', 'other.test/shop', 'git', 0],
  ['that is patched at once', 'slow.test/cart', 'spec', 0],
  ['of the same registry after half a second', 'slow.test/cart', 'git', 500],
])('beside 200 git watches that hang, starts a watch %s', async (_, repository, kind, startMs) => {
  vi.useFakeTimers({ now: 0 });
  const inTurn = watchesInTurn();
  for (let count = 0; count < 200; count++)
    void inTurn(subjectOf('slow.test/shop', 'git'), () => new Promise(() => {}));
  const started = inTurn(subjectOf(repository, kind), async () => Date.now());
  await vi.runAllTimersAsync();
  expect(await started).toBe(startMs);
});
