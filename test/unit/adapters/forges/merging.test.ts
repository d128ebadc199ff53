import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { startForgeStandIn } from '../../../support/forge-stand-in.ts';
import { failedWith, gitClient, loginWith, proposal, valuesOf } from '../../../support/git-client.ts';
import { scriptedClock } from '../../../support/timeline.ts';

/** `look` asks for a merge, long after the last look. */
async function setUp(forge) {
  const site = await startForgeStandIn(forge, valuesOf('shop'));
  const clock = scriptedClock();
  const client = gitClient({ clock, login: loginWith({ password: site.token }) });
  const wish = proposal('shop', '1.1.0', { pullRequest: { forge, labels: [] }, mayMerge: true });
  const look = async () => (clock.advance(600_000), (await client.deliver(site.repository.url, wish))[0]);
  const answerMerge = (answer) =>
    (site.server.intercept = (request) =>
      request.url.pathname.endsWith('/merge') ? answer : site.api(request));
  const parent = async () => (await site.repository.commits((await site.pulls())[0].branch))[1].id;
  /** Opens the pull request, and looks at it while the paths with these endings get these answers. */
  async function lookWith(answers) {
    await look();
    site.server.intercept = async (request) => {
      const ending = Object.keys(answers).find((one) => request.url.pathname.endsWith(one));
      const answer = answers[ending!];
      return (typeof answer === 'function' ? answer(request) : answer) ?? site.api(request);
    };
    return look();
  }
  return { ...site, look, lookWith, answerMerge, parent };
}

test("GitHub's rules for the branch are kept, though the token could pass them", async () => {
  const { look, edit, repository, parent } = await setUp('github');
  await look();
  await edit(1, { mergeState: 'blocked' });
  expect(await look()).toMatchObject({ wait: { kind: 'forge', why: expect.stringContaining('rules') } });

  const moved = await repository.commit({ 'notes.txt': 'Later\n' });
  await edit(1, { mergeState: 'behind' });
  expect(await look()).toMatchObject({ wait: { kind: 'checks' } });
  expect(await parent()).toBe(moved);
});

test('a merge does not bring back what a forced push took off the base', async () => {
  const { look, repository, parent } = await setUp('github');
  const first = (await repository.head())!;
  await repository.commit({ 'secret.txt': 'Oops\n' });
  await look();
  await repository.git('update-ref', 'refs/heads/main', first);
  expect(await look()).toMatchObject({ status: 'present' });
  expect(await parent()).toBe(first);
});

test('a merge that Bitbucket has yet to finish is not taken as done, and a refused token fails', async () => {
  const { look, answerMerge } = await setUp('bitbucket');
  await look();
  answerMerge({ status: 202 });
  expect(await look()).toMatchObject({ status: 'present', wait: { why: 'the forge is still merging it' } });
  answerMerge({ status: 403 });
  expect(await look()).toMatchObject(failedWith('forge-refused'));
});

const MERGED = { status: 'merged' };
const RUNNING = { wait: { kind: 'checks' } };
const failed = (...names) => ({ wait: { kind: 'failed-checks', names } });
const held = (words, needsPerson?) => ({
  wait: { kind: 'forge', why: expect.stringContaining(words), needsPerson },
});
const FORBIDDEN = { status: 403, json: { message: 'Resource not accessible by personal access token' } };
const MISSING = { status: 404, json: { message: 'Not Found' } };
const sent = ({ body }) => JSON.parse(body.toString());

describe('on GitHub', () => {
  const jobs = (...all) => ({
    json: {
      check_runs: all
        .map(([name, suite, conclusion], id) => ({
          id,
          name,
          conclusion,
          app: { id: 1 },
          check_suite: { id: suite },
        }))
        .toReversed(),
    },
  });
  const workflows = (...all) => ({
    json: {
      workflow_runs: all
        .map(([name, suite, conclusion]) => ({
          id: suite,
          name,
          conclusion,
          event: 'pull_request',
          workflow_id: name.length,
          check_suite_id: suite,
        }))
        .toReversed(),
    },
  });
  const state = (mergeable_state) => ({ json: { mergeable_state } });

  test.each([
    ['its workflows have passed', workflows(['ci', 1, 'success']), 'clean', MERGED],
    ['a workflow has failed', workflows(['ci', 1, 'failure']), 'unstable', failed('ci')],
    ['a workflow runs', workflows(['ci', 1, null]), 'unstable', RUNNING],
    ["another app's check has not passed", workflows(['ci', 1, 'success']), 'unstable', held('may not read')],
    ['workflows are hidden too, and all is well', FORBIDDEN, 'clean', MERGED],
    ['workflows are hidden too, and something is not', FORBIDDEN, 'unstable', held('may not read')],
  ])('with a token that cannot read check runs, when %s', async (_, runs, word, expected) => {
    const { lookWith } = await setUp('github');
    const answers = { '/check-runs': FORBIDDEN, '/actions/runs': runs, '/pulls/1': state(word) };
    expect(await lookWith(answers)).toMatchObject(expected);
  });

  test('a rate limit is not taken for hidden checks', async () => {
    const { lookWith } = await setUp('github');
    const limited = { ...FORBIDDEN, headers: { 'x-ratelimit-remaining': '0' } };
    expect(await lookWith({ '/check-runs': limited })).toMatchObject(failedWith('forge-error', true));
  });

  const twice = workflows(['ci', 1, 'cancelled'], ['ci', 2, 'success']);
  const both = workflows(['ci', 1, 'failure'], ['lint', 2, 'success']);
  test.each([
    ['a cancelled run was replaced', jobs(['test', 1, 'cancelled'], ['test', 2, 'success']), twice, MERGED],
    ['its jobs had other names', jobs(['test (os)', 1, 'cancelled'], ['test', 2, 'success']), twice, MERGED],
    ['workflows are hidden', jobs(['test', 1, 'cancelled'], ['test', 2, 'success']), FORBIDDEN, MERGED],
    ['a job passed on its second try', jobs(['test', 1, 'failure'], ['test', 1, 'success']), MISSING, MERGED],
    [
      'the last run was cancelled',
      jobs(['test', 1, 'success'], ['test', 2, 'cancelled']),
      MISSING,
      failed('test'),
    ],
    [
      'two workflows have a job of one name',
      jobs(['test', 1, 'failure'], ['test', 2, 'success']),
      both,
      failed('test'),
    ],
    ['that cannot be told', jobs(['test', 1, 'failure'], ['test', 2, 'success']), FORBIDDEN, failed('test')],
    ['a later job is not listed yet', jobs(['build', 1, 'success']), workflows(['ci', 1, null]), RUNNING],
  ])('only current runs count, when %s', async (_, checkRuns, runs, expected) => {
    const { lookWith } = await setUp('github');
    expect(await lookWith({ '/check-runs': checkRuns, '/actions/runs': runs })).toMatchObject(expected);
  });

  const only = (...methods) => ({ type: 'pull_request', parameters: { allowed_merge_methods: methods } });
  test.each([
    ['two rulesets', { json: [only('merge', 'rebase'), only('squash', 'rebase')] }, ['rebase'], MERGED],
    [
      'a linear history',
      { json: [only('merge', 'rebase'), { type: 'required_linear_history' }] },
      ['rebase'],
      MERGED,
    ],
    ['rules that cannot be read', FORBIDDEN, ['squash', 'merge', 'rebase'], MERGED],
    ['rules that leave none', { json: [only('merge'), only('squash')] }, [], held('no merge method', true)],
  ])('the merge method suits %s', async (_, rules, tried, expected) => {
    const { lookWith } = await setUp('github');
    const methods: string[] = [];
    function merge(request) {
      methods.push(sent(request).merge_method);
      const message = 'Merge commits are not allowed on this repository.';
      return methods.at(-1) === 'rebase' ? undefined : { status: 405, json: { message } };
    }
    const answers = { '/repos/acme/deploy': { json: {} }, '/rules/branches/main': rules, '/merge': merge };
    expect([await lookWith(answers), methods]).toMatchObject([expected, tried]);
  });

  test('a look at which nothing has changed costs nothing, and a change is seen', async () => {
    const { look, edit, server, api } = await setUp('github');
    let counted = 0;
    server.intercept = async (request) => {
      const answer = await api(request);
      if (!answer) return undefined;
      const etag = `W/"${createHash('sha1').update(JSON.stringify(answer)).digest('hex')}"`;
      if (request.headers['if-none-match'] === etag) return { status: 304 };
      counted++;
      return Object.assign(answer, { headers: { etag } });
    };
    await look();
    await edit(1, { mergeState: 'blocked' });
    await look();
    counted = 0;
    expect([await look(), counted]).toMatchObject([held('rules', true), 0]);
    await edit(1, { mergeState: 'clean' });
    expect(await look()).toMatchObject(MERGED);
  });
});

test.each([
  ['the merge request', { squash_on_merge: true }, {}],
  ['an older server, of the project', {}, { squash_option: 'always' }],
])('GitLab gets the squash that is told by %s', async (_, own, project) => {
  const { lookWith } = await setUp('gitlab');
  const refusal = { status: 422, json: { message: 'This project requires squashing commits.' } };
  expect(
    await lookWith({
      '/merge_requests/1': { json: { detailed_merge_status: 'mergeable', ...own } },
      '%2Fdeploy': { json: project },
      '/merge': (request) => (sent(request).squash ? undefined : refusal),
    }),
  ).toMatchObject(MERGED);
});

describe('Bitbucket, which would merge past its merge checks,', () => {
  const values = (...all) => ({ json: { values: all } });
  const standard = (kind, status) => ({
    type: 'standard_merge_check',
    status,
    blocking: false,
    check: { kind },
  });

  test.each([
    [standard('minimum_approvals', 'FAILED'), held('minimum_approvals', true)],
    [standard('minimum_successful_builds', 'PENDING'), held('minimum_successful_builds', false)],
    [standard('resolved_tasks', 'UNKNOWN'), held('resolved_tasks', false)],
    [standard('minimum_approvals', 'PASSED'), MERGED],
    [{ type: 'custom_on_merge_check', status: 'PENDING', blocking: false }, MERGED],
  ])('is asked for its verdict %#', async (check, expected) => {
    const { lookWith } = await setUp('bitbucket');
    expect(await lookWith({ '/mergeability/checks': values(check) })).toMatchObject(expected);
  });

  const approvals = (pattern) => values({ kind: 'require_approvals_to_merge', value: 1, pattern });
  test.each([
    ['ask for an approval', approvals('ma*'), held('require_approvals_to_merge', true)],
    ['are of another branch', approvals('release/*'), MERGED],
    ['cannot be read', FORBIDDEN, held('may read neither', true)],
  ])('is judged without one by restrictions that %s', async (_, restrictions, expected) => {
    const { lookWith } = await setUp('bitbucket');
    const answers = { '/mergeability/checks': MISSING, '/branch-restrictions': restrictions };
    expect(await lookWith(answers)).toMatchObject(expected);
  });
});

test.each([
  ['an optional manual build is passed over', false, { manualQueueOnly: true }, null, MERGED],
  [
    'a required manual build waits for a person',
    true,
    { manualQueueOnly: true },
    null,
    held('queue its build', true),
  ],
  ['so does an expired build', true, {}, { isExpired: true, buildId: 7 }, held('queue its build', true)],
  ['a manual build that was started counts', false, { manualQueueOnly: true }, { buildId: 7 }, RUNNING],
  ['an automatic build counts', false, {}, null, RUNNING],
])('on Azure DevOps %s', async (_, isBlocking, settings, context, expected) => {
  const { lookWith } = await setUp('azure');
  const policy = (id, more) => ({ isBlocking, type: { id, displayName: 'Build' }, settings: more });
  const value = [
    { status: 'queued', context, configuration: policy('0609b952-1397-4640-95ec-e00a01b2c241', settings) },
    {
      status: 'queued',
      configuration: policy('fa4e907d-c16b-4a4c-9dfa-4916e5d171ab', { allowRebase: true }),
    },
  ];
  expect(await lookWith({ '/evaluations': { json: { value } } })).toMatchObject(expected);
});
