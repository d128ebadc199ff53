import { SQSClient } from '@aws-sdk/client-sqs';
import { describe, expect, it } from 'vitest';
import { createSqsQueues } from '../../../../lib/adapters/queues/sqs.ts';
import { testClock } from '../../../support/platform.ts';
import { batchAnswer, startAwsStandIn } from '../../../support/stack-stand-in.ts';

const push = (id, fields = {}) => ({
  v: 3,
  kind: 'push',
  id: String(id),
  at: 1,
  attempt: 0,
  sender: 's',
  repository: 'r.example.com/a',
  ...fields,
});
const pushes = (count, fields = {}) => Array.from({ length: count }, (_, id) => push(id, fields));
const idOf = (entry) => JSON.parse(entry.MessageBody).id;

async function open(answer = (input) => batchAnswer(input)) {
  const sqs = await startAwsStandIn((_, input) => answer(input));
  const queues = createSqsQueues((queue) => `${sqs.url}/1/${queue}`, testClock(), new SQSClient(sqs.client));
  return { queues, calls: sqs.calls, batches: () => sqs.calls.map(({ input }) => input.Entries) };
}

describe('the SQS queues', () => {
  it('send ten messages a call, and nothing for none', async () => {
    const { queues, batches } = await open();
    await queues.check([]);
    await queues.check(pushes(23));
    expect(
      batches()
        .map((batch) => batch.length)
        .toSorted((a, b) => a - b),
    ).toEqual([3, 10, 10]);
  });

  it('keep a batch under 1 MiB, counted in bytes', async () => {
    const { queues, batches } = await open();
    await queues.check(pushes(10, { tag: 'é'.repeat(100_000) }));
    expect(batches().map((batch) => batch.length)).toEqual([5, 5]);
  });

  it('send again just the entries that failed inside a 200', async () => {
    const failing = new Set(['2', '7']);
    const { queues, batches } = await open((input) => {
      const answer = batchAnswer(input, (entry) => failing.has(idOf(entry)));
      failing.clear();
      return answer;
    });
    await queues.check(pushes(10));
    expect(
      batches()
        .slice(1)
        .map((batch) => batch.map(idOf)),
    ).toEqual([['2', '7']]);
  });

  it('fail for now when an entry keeps failing, having sent the other batches', async () => {
    const { queues, batches } = await open((input) => batchAnswer(input, (entry) => idOf(entry) === '0'));
    await expect(queues.check(pushes(100))).rejects.toMatchObject({ reason: 'cloud-error', retryable: true });
    expect(new Set(batches().flat().map(idOf)).size).toBe(100);
  });

  it('fail at once when SQS refuses an entry, or the whole call', async () => {
    const refusing = await open((input) => batchAnswer(input, () => true, true));
    await expect(refusing.queues.check(pushes(1))).rejects.toThrow('SQS refused a message: It went wrong.');
    expect(refusing.calls).toHaveLength(1);
    const denying = await open(() => ({ __type: 'AccessDeniedException', message: 'No sqs:SendMessage.' }));
    await expect(denying.queues.wake(['a'])).rejects.toMatchObject({
      reason: 'cloud-refused',
      message: expect.stringContaining('sqs:SendMessage'),
    });
  });

  it.each([
    [undefined, 0],
    [1, 1],
    [30_000, 30],
    [3_600_000, 900],
    [-5000, 0],
  ])('turn a delay of %s ms into %i s', async (delayMs, seconds) => {
    const { queues, batches } = await open();
    await queues.check(pushes(1), delayMs);
    expect(batches()[0][0].DelaySeconds).toBe(seconds);
  });

  it('wake each lane in its own group, and never as a duplicate', async () => {
    const { queues, batches } = await open();
    await queues.wake(['a', 'b', 'a']);
    await queues.wake(['a']);
    const entries = batches().flat();
    expect(
      entries.map(({ MessageGroupId, MessageBody }) => [MessageGroupId, JSON.parse(MessageBody)]),
    ).toEqual(['a', 'b', 'a'].map((lane) => [lane, { v: 3, lane }]));
    expect(new Set(entries.map((entry) => entry.MessageDeduplicationId)).size).toBe(3);
  });

  it('dead-letter a message as it is given', async () => {
    const { queues, calls } = await open();
    await queues.deadLetter([push(1, { attempt: 9 })]);
    expect(calls[0].input.QueueUrl).toMatch(/deadChecks$/);
    expect(JSON.parse(calls[0].input.Entries[0].MessageBody)).toEqual(push(1, { attempt: 9 }));
  });

  it('escape the characters that SQS refuses', async () => {
    const { queues, batches } = await open();
    await queues.check([push(1, { tag: '\uffff\ud800\0' })]);
    expect(batches()[0][0].MessageBody).toMatch(/^[ -~]+$/);
    expect(JSON.parse(batches()[0][0].MessageBody).tag).toBe('\uffff\ud800\0');
  });
});
