import { chunks } from '../../core/model/collections.ts';
import type { AskForge } from '../../core/model/commits.ts';
import { newEnvelope } from '../../core/model/messages.ts';
import { isReplied, storedReplies } from '../read/forge-replies.ts';
import { awaitCheck, type OrderContext } from './context.ts';

const QUESTIONS_PER_MESSAGE = 200;

/** For the function of the API, which has no forge's token. It has `check` ask, and waits a moment for the answers. */
export function repliesThroughCheck(context: OrderContext): AskForge {
  const fromStore = storedReplies(context);
  return async (questions) => {
    const stored = await fromStore(questions);
    const open = questions.filter((_, index) => !isReplied(stored[index] ?? {}));
    if (open.length === 0) return stored;
    const envelope = newEnvelope(context.clock.now());
    await context.queues.check(
      chunks(open, QUESTIONS_PER_MESSAGE).map((some) => ({ ...envelope, kind: 'forge', questions: some })),
    );
    await awaitCheck(context, async () => (await fromStore(open)).every(isReplied) || undefined);
    return fromStore(questions);
  };
}
