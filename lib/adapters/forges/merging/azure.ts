import * as z from 'zod/mini';
import type { Api } from '../api.ts';
import type { CommitCheck, Merging, Obstacle } from '../forge.ts';
import { CHANGES_REQUESTED, checkReader, HAS_CONFLICT, IS_DRAFT } from './checks.ts';

const BUILD_POLICY = '0609b952-1397-4640-95ec-e00a01b2c241';
const STRATEGY_POLICY = 'fa4e907d-c16b-4a4c-9dfa-4916e5d171ab';
/** By the setting of the policy that allows each, best first. */
const STRATEGIES = {
  allowSquash: 'squash',
  allowNoFastForward: 'noFastForward',
  allowRebase: 'rebase',
  allowRebaseMerge: 'rebaseMerge',
};

const checkOf = checkReader(
  ['approved', 'succeeded', 'notApplicable'],
  ['rejected', 'broken', 'failed', 'error'],
);

const pullState = z.object({
  isDraft: z.optional(z.boolean()),
  mergeStatus: z.optional(z.string()),
  reviewers: z.optional(z.array(z.object({ vote: z.number(), isRequired: z.nullish(z.boolean()) }))),
  repository: z.object({ project: z.object({ id: z.string() }) }),
});
const evaluation = z.object({
  status: z.string(),
  context: z.nullish(z.object({ isExpired: z.nullish(z.boolean()), buildId: z.nullish(z.number()) })),
  configuration: z.object({
    isBlocking: z.boolean(),
    isEnabled: z.optional(z.boolean()),
    type: z.object({ id: z.string(), displayName: z.string() }),
    settings: z.optional(z.record(z.string(), z.unknown())),
  }),
});
const postedStatus = z.object({
  id: z.number(),
  iterationId: z.optional(z.number()),
  state: z.optional(z.string()),
  context: z.object({ name: z.string(), genre: z.nullish(z.string()) }),
});

type PullState = z.output<typeof pullState>;
type Evaluation = z.output<typeof evaluation>;

const listOf = <T>(item: z.ZodMiniType<T>): z.ZodMiniType<{ value: T[] }> =>
  z.object({ value: z.array(item) });
const isOfType =
  (id: string) =>
  (one: Evaluation): boolean =>
    one.configuration.type.id === id;
const policyCheck = ({ configuration, status }: Evaluation): CommitCheck =>
  checkOf(configuration.type.displayName, status);

/** A manual or an expired build stays `queued` until somebody starts it. */
const isUnstarted = ({ status, context, configuration }: Evaluation): boolean =>
  status === 'queued' &&
  (!!context?.isExpired || (configuration.settings?.manualQueueOnly === true && !context?.buildId));

function obstacleOf(
  { isDraft, mergeStatus, reviewers = [] }: PullState,
  policies: Evaluation[],
): Obstacle | undefined {
  if (isDraft) return IS_DRAFT;
  if (reviewers.some(({ vote }) => vote < 0)) return CHANGES_REQUESTED;
  if (mergeStatus === 'conflicts') return HAS_CONFLICT;
  if (mergeStatus !== 'succeeded')
    return { why: `Azure DevOps gives its merge status as ${mergeStatus ?? 'notSet'}` };
  // The policy on strategies is met by the merge itself.
  const unmet = policies.find(
    (one) =>
      one.configuration.isBlocking && !isOfType(STRATEGY_POLICY)(one) && policyCheck(one).state !== 'passed',
  );
  if (unmet) {
    const problem = isUnstarted(unmet) ? 'waits for somebody to queue its build' : 'is not met';
    return {
      why: `the policy "${policyCheck(unmet).name}" ${problem}`,
      needsPerson: unmet.status !== 'running',
      isOutdated: !!unmet.context?.isExpired,
    };
  }
  const isAwaited = reviewers.some(({ vote, isRequired }) => isRequired && vote === 0);
  return isAwaited ? { why: 'a required reviewer has not approved it', needsPerson: true } : undefined;
}

/** An old policy has one setting, which demands a squash or forbids it. */
function allows({ configuration: { settings = {} } }: Evaluation, setting: string): boolean {
  if (Object.keys(STRATEGIES).some((one) => one in settings)) return settings[setting] === true;
  return setting === (settings.useSquashMerge ? 'allowSquash' : 'allowNoFastForward');
}

/** `pulls` stands at the repository's pull requests, `preview` too, and `policies` at the project's evaluations. */
export function azureMerging({
  pulls,
  preview,
  policies,
}: Record<'pulls' | 'preview' | 'policies', Api>): Merging {
  async function read(number: number): Promise<[PullState, Evaluation[]]> {
    const state = await pulls.get('reading a pull request', `/${number}`, {}, pullState);
    const artifactId = `vstfs:///CodeReview/CodeReviewId/${state.repository.project.id}/${number}`;
    const { value } = await policies.get('reading the policies', '', { artifactId }, listOf(evaluation));
    return [state, value.filter(({ configuration }) => configuration.isEnabled !== false)];
  }

  /** Each service's last word. One about an earlier push means that it has yet to judge this one. */
  async function postedChecks(number: number): Promise<CommitCheck[]> {
    const [statuses, pushes] = await Promise.all([
      preview.get('reading the checks', `/${number}/statuses`, {}, listOf(postedStatus)),
      pulls.get('reading a pull request', `/${number}/iterations`, {}, listOf(z.object({ id: z.number() }))),
    ]);
    const lastPush = Math.max(...pushes.value.map(({ id }) => id));
    const checks = statuses.value
      .toSorted((a, b) => a.id - b.id)
      .map(({ context: { genre, name }, iterationId = lastPush, state }) =>
        checkOf(genre ? `${genre}/${name}` : name, iterationId === lastPush ? state : undefined),
      );
    return [...new Map(checks.map((check) => [check.name, check])).values()];
  }

  return {
    async readiness({ number }) {
      const [[state, evaluations], posted] = await Promise.all([read(number), postedChecks(number)]);
      const builds = evaluations.filter((one) => isOfType(BUILD_POLICY)(one) && !isUnstarted(one));
      return { checks: [...builds.map(policyCheck), ...posted], obstacle: obstacleOf(state, evaluations) };
    },
    async merge({ number }, commitId) {
      const [, evaluations] = await read(number);
      const limits = evaluations.filter(isOfType(STRATEGY_POLICY));
      const [, mergeStrategy = 'squash'] =
        Object.entries(STRATEGIES).find(([setting]) => limits.every((one) => allows(one, setting))) ?? [];
      const fields = {
        status: 'completed',
        lastMergeSourceCommit: { commitId },
        completionOptions: { mergeStrategy },
      };
      const shape = z.object({ status: z.string() });
      return (
        (await pulls.send('completing a pull request', 'PATCH', `/${number}`, fields, shape)).status ===
        'completed'
      );
    },
  };
}
