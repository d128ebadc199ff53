import type { GroupFacts } from '../../core/model/decision-input.ts';
import type { Watch } from '../../core/model/watch.ts';
import type { VersionLookup } from '../../core/status/version-standing.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';
import { decideGroups, holdIncompleteGroups } from '../../core/writing/groups.ts';
import { decideSiblings } from '../../core/writing/siblings.ts';
import type { Update } from '../../core/writing/update.ts';

/** What `write` adds to the decisions of an Application's watches, for the preview of an order. */

/** Groups agree on a tag, and go back together. `loaded` are the checks before they were decided `alone`. */
export async function decideAsGroups(
  loaded: readonly WatchCheck[],
  alone: readonly WatchCheck[],
  decide: (check: WatchCheck) => Promise<WatchCheck>,
): Promise<WatchCheck[]> {
  if (alone.length < 2 || alone.some(({ decision }) => !decision)) return [...alone];
  // These rules read nothing of an update that a check lacks.
  const decideUnder = (check: WatchCheck, group?: GroupFacts): Promise<Update> =>
    decide({ ...(loaded.find(({ id }) => id === check.id) ?? check), group }) as Promise<Update>;
  const grouped = await decideGroups(alone as Update[], decideUnder);
  return holdIncompleteGroups(await decideSiblings(grouped, (update) => Promise.resolve(update)));
}

export function proposalOf({ writeBack }: Watch): VersionLookup['proposal'] {
  if (writeBack.method !== 'git') return undefined;
  if (writeBack.pullRequest) return 'pull-request';
  return writeBack.targetBranch && writeBack.targetBranch !== writeBack.baseBranch ? 'branch' : undefined;
}
