import { groupBy } from '../../core/model/collections.ts';
import type { CheckMessage } from '../../core/model/messages.ts';
import { ALONE_FROM_DELIVERY, type QueueDelivery } from './deliveries.ts';

const SHARDS_PER_CHECK = 10;
// Further pushes of the repository wait, and then share one check. With a limit of one, a push would wait
// whenever the last one shares its check with a repository that hangs.
const CHECKS_PER_REPOSITORY = 2;

export interface CheckDelivery extends QueueDelivery {
  message: CheckMessage;
}

export const isShard = ({ message }: CheckDelivery): boolean => message.kind === 'shard';

const shardRegistry = ({ message }: CheckDelivery): string | undefined =>
  message.kind === 'shard' ? message.registry : undefined;

const pushedRepository = ({ message }: CheckDelivery): string | undefined =>
  message.kind === 'push' ? message.repository : undefined;

function soleRepository(batch: readonly CheckDelivery[]): string | undefined {
  const [first, ...others] = new Set(batch.map(pushedRepository));
  return others.length === 0 ? first : undefined;
}

/** The messages that the next check of `serve` takes, beside the checks that are running. It may be none. */
export function nextBatch(
  ready: readonly CheckDelivery[],
  running: readonly CheckDelivery[][],
): CheckDelivery[] {
  const looks = running.flatMap((batch) => [...new Set(batch.flatMap((one) => pushedRepository(one) ?? []))]);
  const looksAt = groupBy<string, string | undefined>(looks, (repository) => repository);
  const isFree = (one: CheckDelivery): boolean =>
    (looksAt.get(pushedRepository(one))?.length ?? 0) < CHECKS_PER_REPOSITORY;
  const alone = new Set(running.map(soleRepository));
  const heldUp = ready.find(
    (one) => !isFree(one) && !alone.has(pushedRepository(one)) && one.count < ALONE_FROM_DELIVERY,
  );
  // All its checks are shared with other repositories, any of which may hang. So it gets one of its own.
  if (heldUp)
    return ready.filter(
      (one) => pushedRepository(one) === pushedRepository(heldUp) && one.count < ALONE_FROM_DELIVERY,
    );

  const free = ready.filter(isFree);
  const batchable = free.filter(({ count }) => count < ALONE_FROM_DELIVERY);
  // All but shards go first and together: somebody waits for them, and they share one list of the Applications.
  const urgent = batchable.filter((one) => !isShard(one));
  if (urgent.length > 0) return urgent;
  // One for each registry, so that none waits behind all the shards of a slow one.
  const shards = [...groupBy(batchable, shardRegistry).values()].map(([first]) => first);
  return shards.length > 0 ? shards.slice(0, SHARDS_PER_CHECK) : free.slice(0, 1);
}
