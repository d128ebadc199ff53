import { describe, expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { eventually } from '../support/processes.ts';
import { serving } from '../support/releases.ts';
import { sourceRepository } from '../support/source-repository.ts';

describe.concurrent('with real Gitea and the running Argo CD', () => {
  it('a commit is shown to its approver, found, and reported in each environment', async ({ argo }) => {
    const code = await sourceRepository(argo);
    await argo.push('shop:1.0.0', { labels: code.labels(code.first) });
    const [staging, production] = await Promise.all(
      ['staging', 'production'].map((env) => argo.deploy(env, { labels: { env } })),
    );
    const environments = [
      { name: 'staging', match: { labels: { env: 'staging' } } },
      {
        name: 'production',
        match: { labels: { env: 'production' } },
        after: 'staging',
        defaults: { approval: 'minor' },
      },
    ];
    const access = {
      tokens: { ada: 'env:TAGWIRE_TOKEN' },
      grants: [{ who: 'token:ada', can: ['approve', 'operate'] }],
    };
    const env = { ...code.env, TAGWIRE_TOKEN: 'a-token-that-may-approve-and-operate' };
    const { cli, server, until, notices } = await serving(
      argo,
      { sources: [code.entry], environments, access },
      env,
    );

    await code.commit({ 'a.txt': 'a' }, { branch: 'topic', message: 'Add a field' });
    const { number } = await code.api('POST', '/pulls', {
      head: 'topic',
      base: 'main',
      title: 'Add a field',
    });
    await eventually(
      () => code.api('POST', `/pulls/${number}/merge`, { Do: 'squash' }).then(() => true),
      'the merge',
    );
    const [middle, last] = [
      await code.head(),
      await code.commit({ 'b.txt': 'b' }, { message: 'Round the total' }),
    ];
    await argo.push('shop:1.1.0', { labels: code.labels(last) });
    await until(production, ({ reason }) => reason === 'awaiting-approval');

    const commits = [
      { sha: last, subject: 'Round the total', url: `${code.page}/commit/${last}` },
      { sha: middle, pullRequest: { number } },
    ];
    expect(await cli.json('changes', production.name)).toMatchObject({
      code: 0,
      from: '1.0.0',
      to: '1.1.0',
      commits,
      notes: [],
      findings: [],
    });
    expect((await cli.run('changes', staging.name)).stdout).toMatch(
      /The last update: 1\.0\.0 → 1\.1\.0[^]*\+ \w{7} Round the total/,
    );
    expect(notices()[0].changes.url).toBe(`${code.page}/compare/${code.first}...${last}`);
    const where = async () => (await cli.json('where', middle.slice(0, 7))).results;
    expect(await where()).toMatchObject([
      { application: staging.key, environment: 'staging', contains: true },
      { application: production.key, environment: 'production', contains: false, coming: '1.1.0' },
    ]);
    await code.reports(last, {
      'tagwire/staging': /^success/,
      'tagwire/production': /^pending .* needs 1 approval/,
    });

    await cli.json('approve', production.name, '1.1.0', '--server', server.url);
    await production.deploys('shop:1.1.0');
    await code.reports(last, { 'tagwire/production': /^success/ });
    await cli.json('rollback', production.name, '--server', server.url);
    await production.deploys('shop:1.0.0');
    await code.reports(last, { 'tagwire/production': /^failure 1\.1\.0 was rolled back/ });
    expect((await cli.json('changes', production.name)).commits).toMatchObject(
      commits.map((one) => ({ ...one, removed: true })),
    );
    expect((await cli.run('where', 'abcdef0')).code).toBe(1);

    const doctored = async (one) => (await one.json('doctor')).checks.filter(({ area }) => area === 'source');
    expect(await doctored(cli)).toMatchObject([{ status: 'ok' }]);
    expect(
      await doctored(argo.tagwire({ sources: [{ ...code.entry, forge: 'github' }] }, env)),
    ).toMatchObject([{ status: 'failed' }]);
  });

  it('a pull request lists the commits of a tag, and mentions nobody', async ({ argo }) => {
    const code = await sourceRepository(argo);
    const tagOf = (sha: string) => `shop:main-${sha.slice(0, 7)}`;
    const settings = {
      'write-back-method': 'git',
      'pull-request': 'gitea',
      'update-strategy': 'newest-build',
      'source-repository': code.url,
      'commit-from-tag': '^main-(.+)$',
    };
    const old = code.first;
    await argo.deploy('shop', { image: tagOf(await code.commit({ 'a.txt': 'a' })), settings });
    await argo.push(tagOf(await code.commit({ 'b.txt': 'b' }, { message: 'Thank @acme\n/merge' })));
    await argo.push(tagOf(old));
    await argo.tagwire({ sources: [{ ...code.entry, report: false }] }, code.env).json('sweep');
    const [{ body }] = await argo.repository.api('GET', '/pulls');
    expect(body).toMatch(/^ {4}It brings 1 commit:\n {4}\+ \w{7} Thank @acme \(/m);
    expect(await code.api('GET', `/statuses/${await code.head()}`)).toEqual([]);
  });
});
