import pLimit from 'p-limit';
import { isWholeEntry } from '../../core/ledger/entries.ts';
import { groupBy } from '../../core/model/collections.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Store } from '../../core/model/ports/store.ts';
import type { ListedEntries, Subject } from '../../core/model/subject.ts';
import { isWholeStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import type { Context } from '../context.ts';
import { branchKeyOf, gitLane } from '../lanes.ts';
import { BRANCH_HEADS, LEDGER, STATUSES, targetsIn } from '../store/partitions.ts';
import { recordIdOfSubject, watchKeyOf } from '../../core/watches/watch-check.ts';

/**
 * DynamoDB bills a read by key as 4 KB, and a listing by its bytes. So a sweep lists what `check` needs of the store,
 * and sends it along in the shards. They may be outdated by then: a change is conditional, and `write` reads afresh.
 */

// Each listing is 16 requests. For fewer watches than this, reading by key is the quicker way.
const SMALLEST_FLEET = 300;
const SMALLEST_LANE = 10;
// Only the git server knows what HEAD is. The targets of another default branch are read by key.
const USUAL_DEFAULT_BRANCHES = ['main', 'master'];

function likelyLanes({ where }: Subject): string[] {
  if (where.kind !== 'git') return [];
  return (where.branch ? [where.branch] : USUAL_DEFAULT_BRANCHES).map((branch) => gitLane(where.url, branch));
}

/** By watch. The heads are read first, so that no target is older than its head. */
async function listTargets(
  store: Store,
  prefix: string,
  subjects: readonly Subject[],
): Promise<Map<string, ListedEntries['target']>> {
  const lanes = [...groupBy(subjects, branchKeyOf).values()]
    .filter(({ length }) => length >= SMALLEST_LANE)
    .flatMap(([subject]) => likelyLanes(subject));
  const listings = await pLimit(8).map(await store.get(BRANCH_HEADS, lanes), async ([lane, { commit }]) =>
    [...(await store.list(targetsIn(lane), prefix))].map(
      ([key, cached]) => [key, { lane, commit, cached }] as const,
    ),
  );
  return new Map(listings.flat());
}

/** The subjects with their entries, and the statuses if they were listed for that. */
export async function withListedEntries(
  { store, pace }: Context,
  instance: Instance,
  subjects: Subject[],
): Promise<{ subjects: Subject[]; statuses?: Map<string, WatchStatus> }> {
  if (!pace.listsEntries || subjects.length < SMALLEST_FLEET) return { subjects };
  const [records, statuses, targets] = await Promise.all([
    store.list(LEDGER, `${subjects[0]?.instanceId}/`),
    store.list(STATUSES, `${instance.name}/`),
    listTargets(store, `${instance.name}/`, subjects),
  ]);
  function withEntries(subject: Subject): Subject {
    const key = watchKeyOf(instance, subject);
    const [entry, status] = [records.get(recordIdOfSubject(subject).key), statuses.get(key)];
    // The entries of a rollout change within seconds.
    if (!entry || !isWholeEntry(entry) || !status || !isWholeStatus(status) || status.rollout.followed)
      return subject;
    return { ...subject, listed: { entry, status, target: targets.get(key) } };
  }
  return { subjects: subjects.map(withEntries), statuses };
}
