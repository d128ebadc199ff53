import pLimit, { type LimitFunction } from 'p-limit';
import { remember } from '../../../core/model/collections.ts';
import { SECOND } from '../../../core/model/duration.ts';
import { Fault, messageOf } from '../../../core/model/fault.ts';
import type { Delivery, MergeWait, Proposal } from '../../../core/model/ports/git.ts';
import type { ForgeName } from '../../../core/model/watch.ts';
import type { Forge, NewPullRequest, PullRequest } from '../../forges/forge.ts';
import { FORGES } from '../../forges/index.ts';
import { branchConflict, deleteBranch, tipOf } from '../branches.ts';
import { commitTo } from '../commit.ts';
import type { Commit } from '../format/objects.ts';
import { commitMessage } from '../message.ts';
import type { GitSession } from '../session.ts';
import { checkNewBranch, permitSideBranch } from '../side-branch.ts';
import { setDelivery, stage, type BaseBranch, type Deliveries, type Staged } from '../staging.ts';
import { describePullRequest, withdrawal } from './description.ts';
import { formatTrailer, readMarker, targetId, versionIds, type Marker } from './marks.ts';
import { driftOf, mergeIfReady } from './merge.ts';
import {
  branchNameFor,
  checkReplaceable,
  defaultBranchName,
  readBranch,
  sharedBranch,
  type UpdateBranch,
} from './update-branch.ts';

const FRESH_COMMIT_MS = 5 * SECOND;

/** One target on its way to a forge. */
interface Job {
  session: GitSession;
  base: BaseBranch;
  forge: Forge;
  target: string;
  /** All open pull requests into the base. */
  open: PullRequest[];
  /** Each merge moves the base, so they take turns. */
  inTurn: LimitFunction;
}

const markerOf = ({ target }: Job, { body }: PullRequest): Marker | undefined => {
  const marker = readMarker(body);
  return marker?.target === target ? marker : undefined;
};

const proposes = (job: Job, request: PullRequest, versions: string[]): boolean =>
  versions.every((version) => markerOf(job, request)?.versions.includes(version));

/** By its branch, even if someone has edited the marker away, or else by its marker. */
function findOpen(job: Job, branch: string): PullRequest | undefined {
  const marked = job.open.filter((request) => markerOf(job, request)).sort((a, b) => a.number - b.number);
  const unmarked = job.open.filter(({ body }) => !readMarker(body));
  return [...marked, ...unmarked].find((request) => request.branch === branch) ?? marked[0];
}

async function withdraw(job: Job): Promise<Delivery> {
  const request = findOpen(job, defaultBranchName(job.target));
  const branch = request && (await readBranch(job.session, request.branch, job.target));
  // With a person's commits on it, the pull request is theirs to close.
  if (request && branch && (branch.ours || !branch.tip)) {
    await job.forge.close(request, withdrawal(job.target));
    if (branch.tip) await deleteBranch(job.session, branch.name, branch.tip.id);
  }
  return { status: 'present' };
}

/** Fails if an earlier pull request has dealt with these versions. */
async function checkUnanswered(job: Job, closed: PullRequest[], versions: string[]): Promise<void> {
  const { session, base } = job;
  const [latest] = closed
    .filter((request) => proposes(job, request, versions))
    .sort((a, b) => b.number - a.number);
  if (!latest) return;
  if (!latest.merged) {
    const message = `${latest.url} was closed without merging. Reopen it, or push a newer version.`;
    throw new Fault('pull-request-declined', message);
  }
  // It may have been merged since the base was read.
  if ((await tipOf(session, base.branch)) !== base.snapshot.commit.id) throw branchConflict(base.branch);
}

/** Leaves the branch at one commit on the base, and answers with that commit and its time. */
async function refresh(
  { session, base, target }: Job,
  { name, tip, ours }: UpdateBranch,
  staged: Staged,
): Promise<Pick<Commit, 'id' | 'at'>> {
  const change = await base.snapshot.change(staged.edits);
  if (ours && tip?.tree === change.tree && tip.parents[0] === change.parent) return tip;
  const message = commitMessage(session.config, staged.texts, [formatTrailer(target, change.tree)]);
  const id = await commitTo(session, { branch: name, from: tip?.id, change, message });
  return { id, at: session.platform.clock.now() };
}

async function publish(
  { forge, session }: Job,
  known: PullRequest | undefined,
  branch: string,
  draft: NewPullRequest,
): Promise<string> {
  if (known) await forge.update(known, draft);
  const request = known ?? (await forge.create(branch, draft));
  if (draft.labels.length > 0) {
    await forge.label?.(request, draft.labels).catch((error: unknown) => {
      session.platform.log.warn(`${request.url} did not get its labels. ${messageOf(error)}`);
    });
  }
  return request.url;
}

/** A new commit would start the checks again, so this one stays for as long as it can be merged. */
async function tryMerge(
  job: Job,
  request: PullRequest,
  tip: Commit,
  staged: Staged,
): Promise<Delivery | undefined> {
  const drift = await driftOf(job.session, job.base, tip, staged);
  return drift && job.inTurn(() => mergeIfReady({ ...job, request, tip, drift, proposals: staged.included }));
}

/** Checks start with the pull request, and their time counts from its commit. So an old commit is not used again. */
function withoutOldCommit({ session }: Job, branch: UpdateBranch): UpdateBranch {
  const age = session.platform.clock.now() - (branch.tip?.at ?? 0);
  return age > FRESH_COMMIT_MS ? { ...branch, ours: false } : branch;
}

async function offer(job: Job, first: Proposal, staged: Staged): Promise<Delivery> {
  const { session, base, forge, target } = job;
  const { included, texts, edits } = staged;
  const versions = versionIds(
    included.flatMap(({ changes }) => changes),
    edits,
  );
  const name = branchNameFor(base, target, first, included);
  const request = findOpen(job, name);
  if (!request && job.open.some(({ branch }) => branch === name)) throw sharedBranch(name);

  const varies = first.targetBranch?.includes('{{') ?? false;
  const closed = request ? [] : await forge.listClosed({ branch: name, mark: target, anyBranch: varies });
  await checkUnanswered(job, closed, versions);
  const branch = await readBranch(session, request?.branch ?? name, target);
  const before = request && markerOf(job, request);
  const known = !!request && proposes(job, request, versions);
  const mayMerge = included.every((proposal) => proposal.mayMerge);
  if (known && branch.tip && !branch.ours)
    return { status: 'present', url: request.url, wait: mayMerge ? { kind: 'edited' } : undefined };
  if (first.targetBranch && branch.name !== defaultBranchName(target)) {
    await permitSideBranch(session, first, branch.name, branch.tip?.id);
    if (!branch.tip) await checkNewBranch(session, branch.name);
  }
  await checkReplaceable(job, branch, closed);

  const standing = mayMerge && known && branch.tip && (await tryMerge(job, request, branch.tip, staged));
  if (standing) return standing;

  const commit = await refresh(job, mayMerge && !request ? withoutOldCommit(job, branch) : branch, staged);
  const custom = session.config.commitMessageTemplate !== undefined;
  const content = { proposals: included, texts, custom, maxLength: forge.maxBodyLength };
  const { draft, marker } = describePullRequest(content, { target, versions });
  const current = request && before?.text === marker.text && before.versions.join() === versions.join();
  const url = current ? request.url : await publish(job, request, branch.name, draft);
  const wait: MergeWait | undefined = mayMerge ? { kind: 'checks', since: commit.at } : undefined;
  return known ? { status: 'present', url, wait } : { status: 'proposed', commit: commit.id, url, wait };
}

/** The function that it returns delivers the proposals of one target, which share a pull request. */
export function createProposer(
  session: GitSession,
  base: BaseBranch,
  deliveries: Deliveries,
): (group: Proposal[]) => Promise<void> {
  const forges = new Map<ForgeName, Promise<Pick<Job, 'forge' | 'open'>>>();
  const inTurn = pLimit(1);
  async function connect(name: ForgeName): Promise<Pick<Job, 'forge' | 'open'>> {
    const forge = FORGES[name](await session.forge(), base.branch);
    return { forge, open: await forge.listOpen() };
  }

  return async (group) => {
    const staged = await stage(session, base.snapshot, group, deliveries);
    const faults = group
      .map((one) => deliveries.get(one))
      .flatMap((one) => (one?.status === 'failed' ? [one.fault] : []));
    // Going on would take a version out of the pull request, only to put it back on the next try.
    const retryable = faults.find((fault) => fault.retryable);
    if (retryable) throw retryable;

    const [first = group[0]] = staged.included;
    const wanted = staged.edits.length > 0;
    if (first?.pullRequest && (wanted || faults.length === 0)) {
      const { forge: name } = first.pullRequest;
      const target = targetId(base.branch, first.targetKey);
      const job = { session, base, target, inTurn, ...(await remember(forges, name, () => connect(name))) };
      setDelivery(deliveries, staged.included, await (wanted ? offer(job, first, staged) : withdraw(job)));
    }
    setDelivery(deliveries, group, { status: 'present' });
  };
}
