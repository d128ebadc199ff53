import { fingerprint, groupBy, remember } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { BranchHead, CommitFiles, GitLogin } from '../../core/model/ports/git.ts';
import type { CachedTarget } from '../../core/model/stored-work.ts';
import type { Context } from '../context.ts';
import { branchKeyOf, gitLane, gitLoginOf } from '../lanes.ts';
import { BRANCH_HEADS, targetsIn } from '../store/partitions.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';

/**
 * What each git target said, and the commit of its branch at which all of that holds. With these, `check` decides after
 * one ref lookup. Only `write` stores them.
 */

const LIFETIME_MS = 30 * DAY;

/** Whether `check` could decide from it. */
const hasContent = ({ reading, unreadable }: CachedTarget): boolean => !!(reading ?? unreadable);

/** Whether all that it was read from is the same in these files, however their commit came about. */
async function holdsIn(files: CommitFiles, { reads, objects }: CachedTarget): Promise<boolean> {
  return objects !== undefined && objects === (await files.fingerprintOf(reads));
}

export interface GitState {
  lane: string;
  head: BranchHead;
  /** What `write` found, if it still holds at this head and under these settings and permissions. */
  cached: CachedTarget | undefined;
}

type Targets = Map<string, CachedTarget>;

/** A branch as one login sees it. */
interface BranchState extends Omit<GitState, 'cached'> {
  targets: Targets;
  /** The stored head is behind, and stays so until some watch goes to the lane. */
  isBehind: boolean;
}

/** The targets that rest on nothing that changed. It fetches the commit's trees, and no file. */
async function unchangedAt(
  { git }: Context,
  url: string,
  login: GitLogin,
  commit: string,
  stored: Targets,
): Promise<Targets> {
  const candidates = [...stored].filter(([, { objects }]) => objects !== undefined);
  // One of them goes to the lane in any case.
  if (candidates.length <= 1) return new Map();
  const { files, close } = await git.browse(url, commit, login);
  const holds = await Promise.all(candidates.map(([, target]) => holdsIn(files, target))).finally(close);
  return new Map(candidates.filter((_, index) => holds[index]));
}

async function readBranchState(
  context: Context,
  { url, branch, login }: { url: string; branch: string | undefined; login: GitLogin },
  checks: readonly WatchCheck[],
): Promise<BranchState> {
  const { git, store } = context;
  const head = await git.head(url, branch, login);
  const lane = gitLane(url, head.branch);
  // The head is read first, so that no entry is older than it.
  const known = (await store.get(BRANCH_HEADS, [lane])).get(lane);
  async function readTargets(): Promise<Targets> {
    const listed: Targets = new Map();
    for (const { id, listed: { target } = {} } of checks)
      if (target?.lane === lane && target.commit === known?.commit)
        listed.set(id, target.cached as CachedTarget);
    const others = checks.map(({ id }) => id).filter((id) => !listed.has(id));
    return new Map([...listed, ...(await store.get(targetsIn(lane), others))]);
  }
  if (known?.commit === head.commit) return { lane, head, targets: await readTargets(), isBehind: false };

  // After a push the watches most likely go to the lane, and a fetch here would only delay them.
  const isSweep = checks.some(({ trace }) => trace.origin === 'sweep');
  const stored: Targets = isSweep ? await readTargets() : new Map();
  // If the fetch fails, `write` finds out why.
  const targets = await unchangedAt(context, url, login, head.commit, stored).catch((): Targets => new Map());
  return { lane, head, targets, isBehind: true };
}

/**
 * Tells what the git targets of a batch say, with one ref lookup per branch and login. It fetches only when somebody
 * else has committed.
 */
export function createCacheReader(
  context: Context,
  batch: readonly WatchCheck[],
): (check: WatchCheck, url: string, branch: string | undefined) => Promise<GitState> {
  const branches = new Map<string, Promise<BranchState>>();
  const byBranch = groupBy(batch, branchKeyOf);

  return async (check, url, branch) => {
    const login = await gitLoginOf(check, url);
    const branchKey = branchKeyOf(check);
    const state = await remember(branches, `${branchKey} ${login.id}`, () =>
      readBranchState(context, { url, branch, login }, byBranch.get(branchKey) ?? []),
    );
    const { lane, head, targets } = state;
    const cached = targets.get(check.id);
    const policy = await check.instance.access.writePolicy(check.app, login);
    const holds = cached?.fingerprint === check.fingerprint && cached.policy === policy.id;
    // Only `write` stores a new head, so the first watch goes to the lane even though its entry holds.
    if (holds && state.isBehind) {
      state.isBehind = false;
      return { lane, head, cached: undefined };
    }
    return { lane, head, cached: holds ? cached : undefined };
  };
}

/** A lane's branch as a round of `write` leaves it. */
export interface BranchAfter {
  /** The commit that the round started from. */
  base: string;
  commit: string;
  files: CommitFiles;
  /** Whether the round's own commit changed one of these files or folders. */
  touches(reads: readonly string[]): boolean;
}

/** For an entry that no longer holds. The watches that share its value must still know of it. */
const withPlacesOnly = (entry: CachedTarget): CachedTarget => ({
  ...entry,
  reads: [],
  objects: undefined,
  reading: undefined,
  unreadable: undefined,
});

/** Stores the round's `own` entries and the branch's new head. `before` are all the lane's entries as the round found them. */
export async function storeTargets(
  { store, clock }: Context,
  lane: string,
  branch: BranchAfter,
  own: Targets,
  before: Targets,
): Promise<void> {
  const known = (await store.get(BRANCH_HEADS, [lane])).get(lane);
  const holds = async (entry: CachedTarget): Promise<boolean> =>
    known?.commit === branch.base ? !branch.touches(entry.reads) : holdsIn(branch.files, entry);
  const others = [...before].filter(([id, entry]) => !own.has(id) && hasContent(entry));
  const outdated = await Promise.all(
    others.map(async ([id, entry]) => ((await holds(entry)) ? [] : [[id, withPlacesOnly(entry)] as const])),
  );
  const expiresAt = clock.now() + LIFETIME_MS;
  const changed = [...own, ...outdated.flat()]
    .filter(([key, value]) => fingerprint(value) !== fingerprint(before.get(key)))
    .map(([key, value]) => ({ key, value, expiresAt }));

  const hasMoved = known?.commit !== branch.commit;
  // After a crash here, the entries are of two commits. Without a stored head, `check` compares each with the branch.
  if (known && hasMoved && changed.length > 0) await store.delete(BRANCH_HEADS, [lane]);
  if (changed.length > 0) await store.put(targetsIn(lane), changed);
  if (hasMoved) await store.put(BRANCH_HEADS, [{ key: lane, value: { commit: branch.commit }, expiresAt }]);
}
