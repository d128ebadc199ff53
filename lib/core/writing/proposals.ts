import { commitLines, firstCommits } from '../commits/words.ts';
import { combinedEdits, type Editor } from '../edits/batch.ts';
import { usesSideBranch } from '../ledger/side-branch.ts';
import { proposedEntry } from '../ledger/versions.ts';
import { groupBy, unique, type NonEmpty } from '../model/collections.ts';
import type { VersionReview } from '../model/decision.ts';
import type { Version } from '../model/image.ts';
import type { ImageChange, Proposal } from '../model/ports/git.ts';
import type { Edit, Files } from '../model/target.ts';
import type { GitWriteBack } from '../model/watch.ts';
import { describeDecision } from '../status/describe.ts';
import { applicationKeyOf, wantedVersion } from '../watches/watch-check.ts';
import { groupKeyOf, targetKeyOf } from './keys.ts';
import { isCheckedOut, isUndecided, type Checkout, type GitUpdate, type Update } from './update.ts';
import { planMerges, type MergePlan } from './auto-merge.ts';

/** The edits that set a version on these files. Without a version they only keep carried entries in step. */
export async function guardedEdits(
  { target, policy }: Pick<Checkout, 'target' | 'policy'>,
  files: Files,
  version: Version | undefined,
): Promise<Edit[]> {
  const edits = await target.write(files, version);
  policy.permitFiles(
    edits.map(({ path }) => path),
    target.ownFile,
  );
  return edits;
}

const COMMITS_SHOWN = 20;

function reviewLines({ findings = [], notes = [] }: Partial<VersionReview> = {}): string[] {
  return [...findings.map((finding) => `Finding: ${finding}.`), ...notes];
}

/** An undecided update keeps what it proposed before in the pull request. */
function changeOf(update: GitUpdate): ImageChange | undefined {
  const {
    watch: { alias, name: image },
    decision,
    labels = {},
  } = update;
  const to = wantedVersion(update);
  if (to && decision) {
    const { reason, from } = decision;
    // As at its first try, since a time of health would grow, and change a pull request at each check.
    const { detail, evidence } = update.intent?.write ?? decision;
    const message = describeDecision({
      instance: update.instance.name,
      update: { reason, from, to, detail, evidence },
      waits: [],
    });
    return {
      alias,
      image,
      from,
      to,
      labels,
      details: [
        ...reviewLines(decision.review),
        ...(update.commits ? commitLines(firstCommits(update.commits, COMMITS_SHOWN)) : []),
        ...(update.commits?.note ? [`Its commits are at ${update.commits.url}`] : []),
      ],
      cause:
        reason === 'newer-version' && !decision.evidence && !decision.cause ? undefined : { reason, message },
    };
  }
  const earlier = isUndecided(update) ? proposedEntry(update.record) : undefined;
  return earlier && { alias, image, from: earlier.replaces, to: earlier.version, labels: {} };
}

type Route = Pick<Proposal, 'targetKey' | 'targetBranch' | 'pullRequest'>;

/** The aliases of a group go by the files of them all, so that they share one pull request. */
function routesAmong(updates: readonly Update[]): (update: Update) => Route {
  const groups = groupBy(updates, groupKeyOf);
  return (update) => {
    const { targetBranch, pullRequest } = update.watch.writeBack as GitWriteBack;
    const members = (pullRequest && groups.get(groupKeyOf(update))) || [update];
    const files = unique(members.flatMap(({ reading }) => reading?.files ?? []));
    return { targetKey: targetKeyOf({ files }), targetBranch, pullRequest };
  };
}

export function mergePlansOf(updates: readonly Update[]): Map<Update, MergePlan> {
  const routeOf = routesAmong(updates);
  return planMerges(updates.filter(isCheckedOut), (update) => {
    const { pullRequest, targetKey } = routeOf(update);
    return pullRequest && targetKey;
  });
}

function proposalOf(updates: NonEmpty<GitUpdate>, route: Route, mayMerge: boolean): Proposal {
  const writes = updates.map((update) => ({ checkout: update.checkout, change: changeOf(update) }));
  const editors = writes.map(
    ({ checkout, change }): Editor =>
      (files) =>
        guardedEdits(checkout, files, change?.to),
  );
  return {
    ...route,
    mayMerge,
    app: updates[0].app,
    policy: updates[0].checkout.policy,
    changes: writes.flatMap(({ change }) => change ?? []),
    edit: (files) => combinedEdits(files, editors),
  };
}

/** A pull request is told of every change that it is to hold, also of none, which closes it. */
function worthProposing(onRoute: NonEmpty<GitUpdate>, { pullRequest }: Route): GitUpdate[] {
  const sound = onRoute.filter(({ edits }) => edits);
  const changesFiles = ({ edits }: GitUpdate): boolean => !!edits?.length;
  if (!pullRequest) return sound.filter(changesFiles);
  if (sound.some(changesFiles)) return sound.filter((update) => changesFiles(update) || changeOf(update));
  return onRoute.some(isUndecided) ? [] : sound;
}

/** One for each Application and route, with its updates, in an order that does not depend on how the work arrived. */
export function proposalsOf(
  updates: readonly Update[],
  plans = mergePlansOf(updates),
): Map<Proposal, NonEmpty<GitUpdate>> {
  const routeOf = routesAmong(updates);
  const mayMerge = (update: Update): boolean => plans.get(update) === 'merge';
  const routeKey = (update: GitUpdate): string =>
    usesSideBranch(update.watch) ? JSON.stringify(routeOf(update)) : '';
  const proposalKey = (update: GitUpdate): string =>
    `${applicationKeyOf(update)} ${update.checkout.login.id} ${routeKey(update)}`;
  const read = updates
    .filter(isCheckedOut)
    .filter((update) => update.reading && plans.get(update) !== 'stands-back');
  const proposed = [...groupBy(read, routeKey).values()]
    .flatMap((onRoute) => worthProposing(onRoute, routeOf(onRoute[0])))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  return new Map(
    [...groupBy(proposed, proposalKey).values()].map((some) => [
      proposalOf(some, routeOf(some[0]), some.every(mayMerge)),
      some,
    ]),
  );
}
