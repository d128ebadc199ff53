import { staggered } from '../../core/model/batches.ts';
import { remember } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { Subject } from '../../core/model/subject.ts';
import { registryOf } from '../../core/watches/shards.ts';

// A decision that waits for a registry takes about 20 KB. This many still keep a host's connections busy.
const DECISIONS_AT_ONCE = 200;
const TURN_MS = SECOND / 2;

/** One queue for each registry and write-back method, so that a slow registry delays no other, and slow git no patch. */
const queueOf = (subject: Subject): string => `${subject.where.kind} ${registryOf(subject)}`;

/** Bounds how many watches of one batch are being decided at once. */
export function watchesInTurn(): <T>(subject: Subject, decide: () => Promise<T>) => Promise<T> {
  const queues = new Map<string, ReturnType<typeof staggered>>();
  return (subject, decide) =>
    remember(queues, queueOf(subject), () => staggered(DECISIONS_AT_ONCE, TURN_MS))(decide);
}
