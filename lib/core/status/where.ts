import { knownBuild, parseCommitId, sameCommit } from '../commits/builds.ts';
import { describeMissing, rangeQuestion } from '../commits/history.ts';
import { isAskable, pageOfBuild } from '../commits/pages.ts';
import { groupBy, unique } from '../model/collections.ts';
import type { AskForge, Build, ForgeCommit, ListedCommit } from '../model/commits.ts';
import { formatVersion, parseVersion, type Version } from '../model/image.ts';
import type { LiveState } from '../model/live.ts';
import type { Result } from '../model/result.ts';
import { firstWaits, waitsFor } from '../model/waits.ts';
import type { Viewer, WatchStatus } from '../model/watch-status.ts';
import { excerpt, shortVersion } from '../model/words.ts';
import { waitingChange } from './commit-standings.ts';
import { describeWait } from './gate-words.ts';
import { versionInTarget } from './outcome.ts';
import { resultOf } from './result.ts';
import { visibleTo } from './visible.ts';

/** `tagwire where`: which Applications run a build that contains a commit. */

export interface CommitPlace extends Pick<
  Result,
  'instance' | 'application' | 'environment' | 'alias' | 'image'
> {
  /** Whether all that runs there contains it. Null if that is not known. */
  contains: boolean | null;
  /** The versions that run. */
  versions: string[];
  state: LiveState;
  /** A version that contains it, and does not run everywhere there yet. */
  coming?: string;
  message: string;
}

export interface WhereAnswer {
  /** Null if no forge has it. */
  commit: (ListedCommit & { repository: string }) | null;
  results: CommitPlace[];
  /** Sentences on what could not be found out. */
  warnings: string[];
}

/** Takes a commit's id, or the address of its page. */
export function commitNamed(text: string): string | undefined {
  const last = /\/commits?\/([\da-f]+)/i.exec(text.slice(0, 500))?.[1];
  return parseCommitId(last ?? text);
}

export const notACommit = (text: string): string =>
  `"${excerpt(text, 80)}" is not a commit. Give 7 or more digits of its id, or the address of its page.`;

const buildsIn = ({ builds = [] }: WatchStatus): Build[] => builds.flatMap(({ build }) => build ?? []);

function runningVersionsOf(status: WatchStatus): Version[] {
  const running = status.rollout.versions.map((text) => parseVersion(text) ?? { tag: text });
  return running.length > 0 ? running : [versionInTarget(status) ?? []].flat();
}

function placeOfCommit(
  status: WatchStatus,
  viewer: Viewer,
  has: (version: Version | undefined) => boolean | undefined,
): CommitPlace {
  const { instance, application, environment, alias, image, message: why } = resultOf(status, viewer);
  const [running, inTarget] = [runningVersionsOf(status), versionInTarget(status)];
  const answers = running.map(has);
  const contains = answers.includes(false)
    ? false
    : answers.length === 0 || answers.includes(undefined)
      ? null
      : true;
  const waiting = [waitingChange(status)?.to, ...firstWaits(status.waits).map(({ version }) => version)].find(
    has,
  );
  const coming = contains ? undefined : has(inTarget) ? inTarget : waiting;
  const { state, detail } = status.rollout;
  function message(): string {
    if (contains)
      return state === 'healthy' || state === 'unknown' ? 'It runs here.' : `It runs here. ${detail}.`;
    if (!coming) {
      const unknown = running.map((version) => knownBuild(status.builds, version)).find((one) => one?.why);
      return contains === false
        ? 'It is not here.'
        : unknown
          ? `${formatVersion(unknown.version)} ${unknown.why}.`
          : 'It is not known whether it is here.';
    }
    const [name, own] = [
      shortVersion(formatVersion(coming)),
      waitsFor(visibleTo(status, viewer).waits, coming.tag),
    ];
    if (coming === inTarget)
      return `It is in ${name}, which is written and does not run everywhere: ${detail}.`;
    return own[0]
      ? `It is in ${name}, which ${describeWait(own[0], own, instance, application)}.`
      : `It is in ${name}. ${why}`;
  }
  return {
    instance,
    application,
    environment,
    alias,
    image,
    contains,
    versions: running.map(formatVersion),
    state,
    coming: coming && formatVersion(coming),
    message: message(),
  };
}

/** By repository: the commit there. A build of that very commit spares asking every other repository. */
async function findCommit(
  id: string,
  builds: readonly Build[],
  ask: AskForge,
  warnings: string[],
): Promise<Map<string, ForgeCommit>> {
  const own = builds.filter(({ commit }) => sameCommit(commit, id));
  const candidates = [...groupBy(own.length > 0 ? own : builds, ({ repository }) => repository).values()].map(
    ([first]) => first,
  );
  const asked = candidates
    .filter(({ forge }) => isAskable(forge))
    .map(({ repository }) => ({ kind: 'commit', repository, commit: id }) as const);
  const replies = await ask(asked);
  const found = new Map(
    own.map(({ repository, commit }) => [repository, { sha: commit, subject: '', author: '' }]),
  );
  asked.forEach((question, index) => {
    const reply = replies[index] ?? {};
    if (reply.answer) found.set(question.repository, reply.answer);
    else if (reply.answer === undefined) warnings.push(describeMissing(question, reply));
  });
  return found;
}

/** Only the repositories of these statuses are asked about. `environments` are in the order of promotion. */
export async function findWhere(
  id: string,
  statuses: readonly WatchStatus[],
  viewer: Viewer,
  environments: readonly { name: string }[],
  ask: AskForge,
): Promise<WhereAnswer> {
  const [builds, warnings] = [statuses.flatMap(buildsIn), [] as string[]];
  const found = await findCommit(id, builds, ask, warnings);
  const keyOfBuild = ({ repository, commit }: Build): string => `${repository} ${commit}`;
  const concerned = [
    ...new Map(
      builds.filter(({ repository }) => found.has(repository)).map((build) => [keyOfBuild(build), build]),
    ).values(),
  ];
  const shaIn = ({ repository }: Build): string => found.get(repository)?.sha ?? id;
  const asked = concerned.filter(
    (build) => isAskable(build.forge) && !sameCommit(build.commit, shaIn(build)),
  );
  // A build contains the commit if the commit has nothing that the build lacks.
  const questions = asked.map((build) => rangeQuestion(build.repository, build.commit, shaIn(build)));
  const replies = await ask(questions);
  const lacking = new Map(asked.map((build, index) => [keyOfBuild(build), replies[index]?.answer?.total]));
  warnings.push(
    ...questions.flatMap((question, index) =>
      replies[index]?.answer ? [] : describeMissing(question, replies[index] ?? {}),
    ),
  );

  function contains(build: Build | undefined): boolean | undefined {
    if (!build) return undefined;
    if (!found.has(build.repository)) return false;
    const total = sameCommit(build.commit, shaIn(build)) ? 0 : lacking.get(keyOfBuild(build));
    return total === undefined ? undefined : total === 0;
  }
  const own = statuses.filter((status) => buildsIn(status).some(({ repository }) => found.has(repository)));
  const images = new Set(own.map(({ artifact }) => artifact?.repository));
  const rank = ({ environment }: WatchStatus): number =>
    environments.findIndex(({ name }) => name === environment);
  const results = statuses
    .filter(
      (status) =>
        own.includes(status) || (images.has(status.artifact?.repository) && buildsIn(status).length === 0),
    )
    .sort((a, b) => rank(a) - rank(b))
    .map((status) =>
      placeOfCommit(status, viewer, (version) => contains(knownBuild(status.builds, version)?.build)),
    );
  const [first] = concerned;
  const { sha = id, subject = '', author = '' } = (first && found.get(first.repository)) ?? {};
  const commit = first
    ? { sha, subject, author, repository: first.repository, url: pageOfBuild({ ...first, commit: sha }) }
    : null;
  if (builds.length === 0)
    warnings.push(
      'No commit is known for any version that you may view. Its repository must be under "sources", and "tagwire changes APP" tells what else is missing.',
    );
  return { commit, results, warnings: unique(warnings).slice(0, 10) };
}
