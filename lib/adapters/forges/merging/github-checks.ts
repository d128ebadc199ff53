import * as z from 'zod/mini';
import { allPages, type Api } from '../api.ts';
import { ifReadable } from '../faults.ts';
import type { CommitCheck } from '../forge.ts';
import { checkReader } from './checks.ts';

const PAGE = 100;
const checkOf = checkReader(
  ['success', 'neutral', 'skipped'],
  ['failure', 'error', 'cancelled', 'timed_out', 'action_required', 'startup_failure', 'stale'],
);

const withId = z.nullish(z.object({ id: z.number() }));
const run = { id: z._default(z.number(), 0), conclusion: z.nullish(z.string()) };
const checkRun = z.object({ ...run, name: z.string(), app: withId, check_suite: withId });
const workflowRun = z.object({
  ...run,
  name: z.nullish(z.string()),
  workflow_id: z.optional(z.number()),
  event: z.optional(z.string()),
  check_suite_id: z.optional(z.number()),
});
const statusPage = z.object({ statuses: z.array(z.object({ context: z.string(), state: z.string() })) });
const checkRunPage = z.object({ check_runs: z.array(checkRun) });
const workflowRunPage = z.object({ workflow_runs: z.array(workflowRun) });

type CheckRun = z.output<typeof checkRun>;
type WorkflowRun = z.output<typeof workflowRun>;

const workflowOf = ({ workflow_id: id, event }: WorkflowRun): string => `${id} ${event}`;

function newest<T extends { id: number }>(runs: readonly T[], keyOf: (one: T) => string): T[] {
  return [...new Map(runs.toSorted((a, b) => a.id - b.id).map((one) => [keyOf(one), one])).values()];
}

/** A run that another has replaced stays listed. Jobs of one name in two workflows both count. */
function currentRuns(runs: CheckRun[], workflows: WorkflowRun[]): CheckRun[] {
  const bySuite = new Map(workflows.map((one) => [one.check_suite_id, one]));
  const latest = new Set(newest(workflows, workflowOf));
  const nameOf = ({ app, name }: CheckRun): string => `${app?.id} ${name}`;
  const lastOfName = new Set(newest(runs, nameOf));
  function isReplaced(one: CheckRun): boolean {
    if (one.conclusion !== 'cancelled' && one.conclusion !== 'stale') return false;
    const workflow = bySuite.get(one.check_suite?.id);
    return workflow ? !latest.has(workflow) : !lastOfName.has(one);
  }
  return newest(runs, (one) => {
    const workflow = bySuite.get(one.check_suite?.id);
    return `${nameOf(one)} ${workflow ? workflowOf(workflow) : one.check_suite?.id}`;
  }).filter((one) => !isReplaced(one));
}

/** GitHub keeps statuses, check runs and workflow runs apart, each behind a permission of its own. */
export async function githubChecks(
  api: Api,
  commit: string,
): Promise<{ checks: CommitCheck[]; areAllVisible: boolean }> {
  const read = <T>(path: string, page: number, shape: z.ZodMiniType<T>, query = {}): Promise<T> =>
    api.get('reading the checks', path, { ...query, per_page: PAGE, page }, shape);
  const list = <T>(readPage: (page: number) => Promise<T[]>): Promise<T[] | undefined> =>
    ifReadable(allPages(PAGE, readPage));
  const [statuses, runs, workflows = []] = await Promise.all([
    list(async (page) => (await read(`/commits/${commit}/status`, page, statusPage)).statuses),
    list(async (page) => (await read(`/commits/${commit}/check-runs`, page, checkRunPage)).check_runs),
    list(
      async (page) =>
        (await read('/actions/runs', page, workflowRunPage, { head_sha: commit })).workflow_runs,
    ),
  ]);
  // A workflow that has not ended may have jobs that are not listed yet. One without jobs speaks for itself.
  const suites = new Set(runs?.flatMap(({ check_suite: suite }) => suite?.id ?? []));
  const untold = newest(workflows, workflowOf).filter(
    ({ conclusion, check_suite_id: suite = 0 }) => !conclusion || !suites.has(suite),
  );
  return {
    checks: [
      ...(statuses ?? []).map(({ context, state }) => checkOf(context, state)),
      ...currentRuns(runs ?? [], workflows).map(({ name, conclusion }) => checkOf(name, conclusion)),
      ...untold.map(({ name, conclusion }) => checkOf(name ?? 'workflow', conclusion)),
    ],
    areAllVisible: !!statuses && !!runs,
  };
}
