/** The calls by which each forge's stand-in tells of checks and merges, after its reference. */

export class Refusal {
  readonly status: number;
  readonly json: object;

  constructor(status: number, message: string) {
    this.status = status;
    this.json = { message };
  }
}

export type CheckState = 'pending' | 'passed' | 'failed';

export interface MergeDesk {
  /** The commit that the pull request's branch is at. */
  head: string;
  checksOf: (commit: string) => { name: string; state: CheckState }[];
  hasConflict: () => Promise<boolean>;
  /** Squashes it into the base, if it is at that commit. */
  merge: (commit: string, answer: object) => Promise<object>;
}

const spelt = (state: CheckState, [pending, passed, failed]: (string | null)[]) =>
  ({ pending, passed, failed })[state];

async function github({ route, commit, body, pull }, { checksOf, hasConflict, merge }: MergeDesk) {
  // The first check is a check run, and the others are statuses.
  const [runs, statuses] = [checksOf(commit).slice(0, 1), checksOf(commit).slice(1)];
  switch (route) {
    case 'GET ':
      return { allow_squash_merge: false, allow_merge_commit: false, allow_rebase_merge: true };
    case 'GET /pulls/N':
      return { mergeable_state: (await hasConflict()) ? 'dirty' : (pull.mergeState ?? 'clean') };
    case 'GET /pulls/N/reviews':
      return pull.opposed ? [{ state: 'CHANGES_REQUESTED', user: { id: 7 } }] : [];
    case 'GET /commits/SHA/status':
      return {
        statuses: statuses.map(({ name, state }) => ({
          context: name,
          state: spelt(state, ['pending', 'success', 'failure']),
        })),
      };
    case 'GET /commits/SHA/check-runs':
      return {
        check_runs: runs.map(({ name, state }) => ({
          name,
          conclusion: spelt(state, [null, 'success', 'timed_out']),
        })),
      };
    case 'GET /actions/runs':
      return { workflow_runs: [] };
    case 'GET /rules/branches/main':
      return [];
    case 'PUT /pulls/N/merge':
      if (body.merge_method !== 'rebase')
        return new Refusal(405, 'That method is not allowed on this repository.');
      return merge(body.sha, { merged: true });
  }
}

async function gitlab({ route, body, pull }, { head, checksOf, hasConflict, merge }: MergeDesk) {
  if (route === 'PUT /N/merge') return merge(body.sha, { state: 'merged' });
  if (route !== 'GET /N') return undefined;
  const worst = (['failed', 'pending', 'passed'] as const).find((one) =>
    checksOf(head).some(({ state }) => state === one),
  );
  const status = pull.opposed ? 'requested_changes' : 'mergeable';
  return {
    detailed_merge_status: (await hasConflict()) ? 'conflict' : status,
    head_pipeline: worst
      ? { sha: head, ref: pull.branch, status: spelt(worst, ['running', 'success', 'failed']) }
      : null,
  };
}

async function bitbucket({ route, commit, pull }, { head, checksOf, merge }: MergeDesk) {
  switch (route) {
    case 'GET /N':
      return {
        reviewers: pull.reviewers ?? [],
        participants: [{ state: pull.opposed ? 'changes_requested' : null }],
        source: { commit: { hash: head.slice(0, 12) } },
        destination: { branch: { name: pull.base, default_merge_strategy: 'squash' } },
      };
    case 'GET /2.0/repositories/acme/deploy/commit/SHA/statuses':
      return {
        values: checksOf(commit).map(({ name, state }) => ({
          key: name,
          state: spelt(state, ['INPROGRESS', 'SUCCESSFUL', 'FAILED']),
        })),
      };
    case 'GET /N/mergeability/checks':
      return { values: [{ type: 'pullrequest_state_check', status: 'PASSED', blocking: false }] };
    case 'POST /N/merge':
      return merge(head, { state: 'MERGED' });
  }
}

const policy = (id: string, displayName: string, status, settings = {}) => ({
  status,
  configuration: { isBlocking: true, type: { id, displayName }, settings },
});

async function azure({ route, query, body, pull }, { head, checksOf, hasConflict, merge }: MergeDesk) {
  // The first check is a build policy, and the others are statuses.
  const [builds, statuses] = [checksOf(head).slice(0, 1), checksOf(head).slice(1)];
  switch (`${route} ${query.get('api-version')}`) {
    case 'GET /N 6.0':
      return {
        mergeStatus: (await hasConflict()) ? 'conflicts' : 'succeeded',
        reviewers: [{ vote: pull.opposed ? -5 : 0 }],
        repository: { project: { id: 'project-id' } },
      };
    case 'GET /N/iterations 6.0':
      return { value: [{ id: 1 }] };
    case 'GET /N/statuses 6.0-preview.1':
      return {
        value: statuses.map(({ name, state }, id) => ({
          id,
          context: { name },
          state: spelt(state, ['pending', 'succeeded', 'failed']),
        })),
      };
    case 'GET /acme/platform/_apis/policy/evaluations 6.0-preview.1':
      if (query.get('artifactId') !== `vstfs:///CodeReview/CodeReviewId/project-id/${pull.number}`)
        return undefined;
      return {
        value: [
          policy('fa4e907d-c16b-4a4c-9dfa-4916e5d171ab', 'Require a merge strategy', 'queued', {
            allowRebase: true,
          }),
          ...builds.map(({ name, state }) =>
            policy(
              '0609b952-1397-4640-95ec-e00a01b2c241',
              name,
              spelt(state, ['running', 'approved', 'rejected']),
            ),
          ),
        ],
      };
    case 'PATCH /N 6.0':
      if (body.status !== 'completed') return undefined;
      if (body.completionOptions.mergeStrategy !== 'rebase')
        return new Refusal(403, 'The policy forbids that strategy.');
      return merge(body.lastMergeSourceCommit.commitId, { status: 'completed' });
  }
}

export const MERGING = { github, gitlab, bitbucket, azure };
