import { beforeAll, describe, expect, test } from 'vitest';
import { forgeContract } from '../support/forge-contract.ts';
import { failedWith, gitClient, loginWith, proposal, valuesOf } from '../support/git-client.ts';
import { createSshKey, startGitea } from '../support/gitea.ts';
import { eventually } from '../support/processes.ts';
import { scriptedClock } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';

describe.skipIf(lacks('gitea', 'git', 'ssh-keygen'))('against real Gitea', () => {
  let gitea, sshPrivateKey;
  let count = 0;
  const create = (files = valuesOf('shop')) => gitea.createRepository(`deploy-${++count}`, files);
  const overHttp = () => gitClient({ login: loginWith({ username: gitea.user, password: gitea.password }) });
  const overSsh = (fields = {}, knownHosts = gitea.knownHosts, settings = {}) =>
    gitClient({ settings, login: loginWith({ sshPrivateKey, ...fields }, { knownHosts }) });

  beforeAll(async () => {
    gitea = await startGitea();
    sshPrivateKey = await gitea.addSshKey();
  });

  describe.each([
    ['HTTP', overHttp, 'url'],
    ['SSH', overSsh, 'sshUrl'],
  ])('over %s', (_, connect, address) => {
    test('a commit is pushed, and the repository stays sound', async () => {
      const repository = await create();
      expect(await connect().head(repository[address])).toEqual({
        branch: 'main',
        commit: await repository.head(),
      });
      const deliveries = await connect().deliver(
        repository[address],
        proposal('shop', '1.1.0'),
        proposal('new', '2.0.0'),
      );
      const commit = await repository.head();
      expect(deliveries).toMatchObject([
        { status: 'committed', commit },
        { status: 'committed', commit },
      ]);
      expect(await repository.read('apps/shop/values.yaml')).toBe('tag: 1.1.0\n');
      expect(await repository.git('fsck', '--strict')).toBe('');
    });

    test("a protected branch is reported in Gitea's words", async () => {
      const repository = await create();
      await repository.protect();
      const [delivery] = await connect().deliver(repository[address], proposal('shop', '1.1.0'));
      expect(delivery).toMatchObject(failedWith('branch-protected'));
      expect(delivery.fault.message).toContain('Not allowed to push to protected branch main');
    });

    test('a repository that does not exist is refused', async () => {
      const url = (await create())[address].replace('deploy', 'missing');
      await expect(connect().head(url)).rejects.toMatchObject({ reason: 'git-refused', retryable: false });
    });
  });

  test('a wrong password is refused', async () => {
    const client = gitClient({ login: loginWith({ username: gitea.user, password: 'not-the-password' }) });
    await expect(client.head((await create()).url)).rejects.toMatchObject({
      reason: 'git-refused',
      status: 401,
    });
  });

  test('a wrong or unknown host key is refused, unless the login says insecure', async () => {
    const { sshUrl } = await create();
    const wrong = `[127.0.0.1]:${gitea.sshPort} ${(await createSshKey()).publicKey}`;
    const mismatch = (words) => ({
      reason: 'host-key-mismatch',
      retryable: false,
      message: expect.stringContaining(words),
    });
    await expect(overSsh({}, wrong).head(sshUrl)).rejects.toMatchObject(mismatch('differs'));
    await expect(overSsh({}, '').head(sshUrl)).rejects.toMatchObject(mismatch('is not known'));
    await expect(overSsh({ insecure: 'true' }, wrong).head(sshUrl)).resolves.toMatchObject({
      branch: 'main',
    });
    await expect(overSsh({}, '', { knownHosts: gitea.knownHosts }).head(sshUrl)).resolves.toMatchObject({
      branch: 'main',
    });
  });

  test('RSA and ECDSA keys log in, and a key that Gitea does not know is refused', async () => {
    const { sshUrl } = await create();
    for (const type of ['rsa', 'ecdsa']) {
      await expect(
        overSsh({ sshPrivateKey: await gitea.addSshKey(type) }).head(sshUrl),
      ).resolves.toMatchObject({ branch: 'main' });
    }
    const stranger = overSsh({ sshPrivateKey: (await createSshKey()).privateKey });
    await expect(stranger.head(sshUrl)).rejects.toMatchObject({ reason: 'git-refused', retryable: false });
  });

  test('the probe passes a login that may push, and refuses a read-only key', async () => {
    const repository = await create();
    const { privateKey, publicKey } = await createSshKey();
    await repository.api('POST', '/keys', { title: 'reader', key: publicKey, read_only: true });
    const probe = (url, fields) =>
      gitClient().git.probePush(url, loginWith(fields, { knownHosts: gitea.knownHosts }));
    await probe(repository.url, { password: gitea.token });
    await probe(repository.sshUrl, { sshPrivateKey });
    await expect(probe(repository.sshUrl, { sshPrivateKey: privateKey })).rejects.toMatchObject({
      reason: 'git-refused',
    });
    expect(await repository.commits()).toHaveLength(1);
  });

  test('20 writers racing on one branch lose nothing', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `app-${index}`);
    const repository = await create(valuesOf(...names));
    let races = 0;
    async function write(name: string) {
      const client = gitClient({ login: loginWith({ password: gitea.token }) });
      client.platform.clock.sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
      for (;;) {
        const [delivery] = await client.deliver(repository.url, proposal(name, '1.1.0'));
        if (delivery.fault?.reason !== 'write-conflict') return delivery;
        races += 1;
        await client.platform.clock.sleep(Math.random() * 8000);
      }
    }
    const deliveries = await Promise.all(names.map(write));

    expect(races).toBeGreaterThan(0);
    const commits = (await repository.commits()).slice(0, -1);
    expect(new Set(deliveries.map(({ commit, fault }) => commit ?? fault))).toEqual(
      new Set(commits.map(({ id }) => id)),
    );
    expect(commits).toHaveLength(20);
    for (const name of names) expect(await repository.read(`apps/${name}/values.yaml`)).toBe('tag: 1.1.0\n');
    expect(await repository.git('fsck', '--strict', '--no-dangling')).toBe('');
  });

  describe('pull requests', () => {
    const pullRequest = { forge: 'gitea', labels: [] };

    test('a merge takes a style that is allowed, and waits for the approval that the branch asks for', async () => {
      const repository = await create(valuesOf('shop'));
      await repository.api('PATCH', '', { has_pull_requests: true, allow_merge_commits: false });
      await repository.api('POST', '/branch_protections', { rule_name: 'main', required_approvals: 1 });
      const clock = scriptedClock();
      const client = gitClient({ clock, login: loginWith({ password: gitea.token }) });
      const wish = proposal('shop', '1.1.0', { pullRequest, mayMerge: true });
      const look = async () => (clock.advance(600_000), (await client.deliver(repository.url, wish))[0]);
      await eventually(async () => (await look()).wait.needsPerson, 'the approval to be missed');
      await repository.api('PATCH', '/branch_protections/main', { required_approvals: 0 });
      await eventually(async () => (await look()).status === 'merged', 'the merge');
      expect(await repository.read('apps/shop/values.yaml')).toBe('tag: 1.1.0\n');
    });

    async function review(repository, number: number, event: string) {
      const username = `reviewer-${++count}`;
      await gitea.api('POST', '/admin/users', {
        username,
        email: `${username}@example.com`,
        password: gitea.password,
        must_change_password: false,
      });
      await repository.api('PUT', `/collaborators/${username}`, { permission: 'write' });
      await repository.api('POST', `/pulls/${number}/reviews?sudo=${username}`, { event, body: 'Read it' });
    }

    test('an approval of an earlier version does not merge a later one', async () => {
      const repository = await create(valuesOf('shop'));
      await repository.api('POST', '/branch_protections', { rule_name: 'main', required_approvals: 1 });
      const clock = scriptedClock();
      const client = gitClient({ clock, login: loginWith({ password: gitea.token }) });
      const look = async (tag: string) => {
        clock.advance(600_000);
        return (
          await client.deliver(repository.url, proposal('shop', tag, { pullRequest, mayMerge: true }))
        )[0];
      };
      await look('1.0.1');
      await review(repository, 1, 'APPROVED');
      await eventually(
        async () => (await look('1.1.0')).wait?.why?.includes('an earlier commit'),
        'the wait for a review',
      );
      await eventually(
        async () => (await repository.api('GET', '/pulls/1')).mergeable,
        'Gitea to see the commit',
      );
      await review(repository, 1, 'APPROVED');
      await eventually(async () => (await look('1.1.0')).status === 'merged', 'the merge');
    });

    forgeContract('gitea', async (files) => {
      const repository = await create(files);
      return {
        repository,
        token: gitea.token,
        report: repository.report,
        oppose: (number) => review(repository, number, 'REQUEST_CHANGES'),
        edit: (number, fields) => repository.api('PATCH', `/pulls/${number}`, fields),
        squash: (number) =>
          eventually(
            () => repository.api('POST', `/pulls/${number}/merge`, { Do: 'squash' }).then(() => true),
            'the merge',
          ),
        pulls: async () =>
          (await repository.api('GET', '/pulls?state=all&sort=oldest')).map((pull) => ({
            title: pull.title,
            body: pull.body,
            branch: pull.head.label,
            state: pull.merged ? 'merged' : pull.state,
            labels: pull.labels.map(({ name }) => name),
          })),
      };
    });

    test('a declined one is remembered behind many that were closed later', async () => {
      const repository = await create();
      const want = () => overHttp().deliver(repository.url, proposal('shop', '1.1.0', { pullRequest }));
      await want();
      await repository.api('PATCH', '/pulls/1', { state: 'closed' });
      await repository.commit({ other: 'x' }, { branch: 'other' });
      for (let number = 2; number <= 13; number++) {
        await eventually(() =>
          repository.api('POST', '/pulls', { title: 'Other', head: 'other', base: 'main' }),
        );
        await repository.api('PATCH', `/pulls/${number}`, { state: 'closed' });
      }
      const latest = await repository.api('GET', '/pulls?state=closed&sort=recentupdate&limit=10');
      expect(latest.map(({ number }) => number)).not.toContain(1);
      expect(await want()).toMatchObject([failedWith('pull-request-declined')]);
    });

    test('over SSH they need a token beside the key', async () => {
      const { sshUrl, api } = await create();
      const wish = proposal('shop', '1.1.0', { pullRequest });
      expect(await overSsh().deliver(sshUrl, wish)).toMatchObject([failedWith('forge-refused')]);

      const hosts = [{ host: '127.0.0.1', apiUrl: `${gitea.url}/api/v1` }];
      const client = overSsh({ password: gitea.token }, gitea.knownHosts, { hosts });
      expect(await client.deliver(sshUrl, wish, proposal('cart', '1.1.0', { pullRequest }))).toMatchObject([
        { status: 'proposed' },
        { status: 'proposed' },
      ]);
      expect(await api('GET', '/pulls')).toHaveLength(2);
    });

    test('outside text is rendered as text, and the marker not at all', async () => {
      const repository = await create();
      const labels = {
        'org.opencontainers.image.revision': '` @acme <b>x</b> | #1',
        'org.opencontainers.image.source': 'https://example.com/a)[x](https://example.org/',
        note: '\n```\n@acme <img src="x"> **bold**',
      };
      const settings = { commitMessageTemplate: 'Bump\n\n{{range .AppChanges}}{{.Labels.note}}{{end}}' };
      const client = gitClient({ settings, login: loginWith({ password: gitea.token }) });
      await client.deliver(repository.url, proposal('shop', '1.1.0', { pullRequest, labels }));

      const { body } = await repository.api('GET', '/pulls/1');
      const headers = { authorization: `token ${gitea.token}`, 'content-type': 'application/json' };
      const request = { method: 'POST', headers, body: JSON.stringify({ Text: body, Mode: 'comment' }) };
      const html = await (await fetch(`${gitea.url}/api/v1/markdown`, request)).text();
      expect(html).toContain('**bold**');
      expect(html.match(/href="[^/]*\/\/[^/]*|href="\/\w*|<img|<b>|tagwire v1/g)).toEqual([
        'href="https://example.com',
      ]);
    });
  });
});
