import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { isForgeOutage } from '../../core/commits/history.ts';
import { within } from '../../core/model/batches.ts';
import { sleep } from '../../core/model/cancellation.ts';
import { fingerprint, once, unique } from '../../core/model/collections.ts';
import type {
  AskForge,
  CommitRange,
  ForgeAnswers,
  ForgeQuestion,
  ForgeReply,
} from '../../core/model/commits.ts';
import { DAY, SECOND } from '../../core/model/duration.ts';
import { asFault, messageOf } from '../../core/model/fault.ts';
import type { Context, StoreContext } from '../context.ts';
import { FORGE_REPLIES } from '../store/partitions.ts';

/** A forge is asked each question once. The store has the answers, and tells who is asking just now. */

const AT_ONCE = 8;
const ANSWER_KEPT_MS = 90 * DAY;
// A commit may be about to be pushed, and a forge may be about to come back.
const DOUBT_KEPT_MS = 30 * SECOND;
const ASKING_MS = 15 * SECOND;
const POLL_MS = 100;

const keyOfQuestion = ({ kind, repository, base, commit }: ForgeQuestion): string =>
  fingerprint(kind, repository, base, commit);

export const isReplied = ({ answer, failure }: ForgeReply): boolean =>
  answer !== undefined || failure !== undefined;

/** Asks no forge. A step back along a range that is known brings nothing. */
export function storedReplies({ store }: Pick<StoreContext, 'store'>): AskForge {
  return async <Kind extends keyof ForgeAnswers>(questions: readonly ForgeQuestion<Kind>[]) => {
    const reverse = (one: ForgeQuestion): string[] =>
      one.base ? [keyOfQuestion({ ...one, base: one.commit, commit: one.base })] : [];
    const stored = await store.get(
      FORGE_REPLIES,
      unique(questions.flatMap((one) => [keyOfQuestion(one), ...reverse(one)])),
    );
    return questions.map((question) => {
      const [back] = reverse(question).map(
        (key) => stored.get(key)?.answer as CommitRange | null | undefined,
      );
      const reply = back?.containsBase
        ? { answer: { commits: [], total: 0, containsBase: false } }
        : stored.get(keyOfQuestion(question));
      return { ...reply } as ForgeReply<Kind>;
    });
  };
}

async function askNow(
  { sourceForges, redactor, store, clock }: Context,
  question: ForgeQuestion,
): Promise<ForgeReply> {
  const { kind, repository, base = '', commit } = question;
  const reply: ForgeReply = await sourceForges
    .open(repository)
    .then(async (forge) => ({
      answer: await (kind === 'range' ? forge.range(base, commit) : forge[kind](commit)),
    }))
    .catch((error: unknown) => ({
      failure: redactor.redact(messageOf(error)),
      isOutage: isForgeOutage(asFault(error)),
    }));
  const [at, isFinal] = [clock.now(), !!reply.answer || (kind === 'pull' && !reply.failure)];
  const expiresAt = at + (isFinal ? ANSWER_KEPT_MS : DOUBT_KEPT_MS);
  await store.put(FORGE_REPLIES, [{ key: keyOfQuestion(question), value: { ...reply, at }, expiresAt }]);
  return reply;
}

/** Whoever finds the question being asked waits for that answer, for what is left of its own patience since then. */
async function askOnce(context: Context, question: ForgeQuestion, patienceMs: number): Promise<ForgeReply> {
  const { store, clock } = context;
  const [key, askedBy, at] = [keyOfQuestion(question), randomUUID(), clock.now()];
  const claim = { value: { askedBy, at }, expiresAt: at + ASKING_MS };
  let entry = (await store.update(FORGE_REPLIES, [key], (known) => (known ? undefined : claim))).get(key);
  if (!entry || entry.askedBy === askedBy) return askNow(context, question);
  for (let waited = at - entry.at; entry && !isReplied(entry) && waited < patienceMs; waited += POLL_MS) {
    await sleep(POLL_MS, context.signal);
    entry = (await store.get(FORGE_REPLIES, [key])).get(key);
  }
  return entry ?? {};
}

/** All its questions share `patienceMs`, from the first that the store cannot answer. A later answer is still stored. */
export function forgeReplies(context: Context, patienceMs = ASKING_MS): AskForge {
  const [fromStore, inTurn] = [storedReplies(context), pLimit(AT_ONCE)];
  const endOfPatience = once(() => performance.now() + patienceMs);
  return async <Kind extends keyof ForgeAnswers>(questions: readonly ForgeQuestion<Kind>[]) => {
    const stored = await fromStore(questions);
    const replies = questions.map(async (question, index) => {
      const known = stored[index] ?? {};
      if (isReplied(known)) return known;
      const leftMs = endOfPatience() - performance.now();
      const asking = leftMs > 0 && inTurn(askOnce, context, question, patienceMs).catch(() => undefined);
      return ((asking && (await within(leftMs, asking))) || {}) as ForgeReply<Kind>;
    });
    return Promise.all(replies);
  };
}
