import { describe, expect, it, vi } from 'vitest';
import { consumeChecks, consumeWakes } from '../../../../lib/runtime/aws/sqs-batch.ts';
import { testPlatform } from '../../../support/platform.ts';
import { sqsRecord } from '../../../support/stack-lambda.ts';

const push = (id) => ({
  v: 3,
  kind: 'push',
  id,
  at: 1,
  attempt: 0,
  sender: 's',
  repository: 'r.example.com/a',
  tag: '1',
});
const eventOf = (bodies, attributes = {}) => ({
  Records: Object.entries(bodies).map(([messageId, body]) => sqsRecord(body, { messageId, attributes })),
});
const failedIn = async (response) =>
  (await response).batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);

describe('a batch of checks', () => {
  it.each([
    { kind: 'preview', instance: 'main', watches: [{ application: 'argocd/shop' }], order: { name: 'pin' } },
    { kind: 'notices', notices: [{ id: 'a' }] },
    {
      kind: 'forge',
      questions: [{ kind: 'commit', repository: 'https://git.example.com/a/b', commit: 'abcdef0' }],
    },
  ])('takes a message of the kind $kind from the function of the API', async (fields) => {
    const [message, run] = [{ v: 3, id: 'a', at: 1, attempt: 0, ...fields }, vi.fn()];
    expect(await failedIn(consumeChecks(eventOf({ a: message }), testPlatform().log, run))).toEqual([]);
    expect(run.mock.calls).toEqual([[[message]]]);
  });

  it('runs as one, and an unreadable or later message fails alone', async () => {
    const { log, logs } = testPlatform();
    const run = vi.fn();
    const bodies = {
      a: push('a'),
      text: 'hello',
      none: 'null',
      later: { ...push('l'), v: 4 },
      kind: { ...push('k'), kind: 'new' },
      b: push('b'),
    };
    expect(await failedIn(consumeChecks(eventOf(bodies), log, run))).toEqual([
      'text',
      'none',
      'later',
      'kind',
    ]);
    expect(run.mock.calls).toEqual([[[push('a'), push('b')]]]);
    expect(logs.join()).toContain('a later tagwire wrote it');
  });

  const poisoned = async (messages) => {
    if (messages.some(({ id }) => id === 'poison')) throw new Error('The store failed.');
  };
  const bodies = { a: push('a'), poison: push('poison') };

  it('goes back whole when the flow fails', async () => {
    expect(await failedIn(consumeChecks(eventOf(bodies), testPlatform().log, poisoned))).toEqual([
      'a',
      'poison',
    ]);
  });

  it('is split up after two failures, so that one message takes no other to the dead letters', async () => {
    const event = eventOf(bodies, { ApproximateReceiveCount: '3' });
    expect(await failedIn(consumeChecks(event, testPlatform().log, poisoned))).toEqual(['poison']);
  });
});

describe('a batch of wakes', () => {
  it('drains each lane once, all at the same time, and fails them apart', async () => {
    const started = [];
    async function drain(lane) {
      started.push(lane);
      await vi.waitUntil(() => started.length === 2);
      if (lane === 'bad') throw new Error('The store failed.');
    }
    const [good, bad] = ['good', 'bad'].map((lane) => ({ v: 3, lane }));
    const event = eventOf({ a: bad, b: good, later: { ...good, v: 4 }, c: bad, d: good });
    expect(await failedIn(consumeWakes(event, testPlatform().log, drain))).toEqual(['later', 'a', 'c']);
    expect(started).toEqual(['bad', 'good']);
  });
});
