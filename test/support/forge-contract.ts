import { expect, test } from 'vitest';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { failedWith, gitClient, loginWith, proposal, valuesOf } from './git-client.ts';
import { eventually } from './processes.ts';

const SHOP = 'apps/shop/values.yaml';

/**
 * What pull requests do on every forge. `start(files)` gives a new repository and its token, with what a
 * person can do there: list the `pulls` oldest first, `edit` or `oppose` one, `report` a check, and `squash` one
 * into the base.
 */
export function forgeContract(forge: string, start: (files) => Promise<any>) {
  async function setUp() {
    const site = await start(valuesOf('shop', 'cart'));
    let now = Date.now();
    const clock = { ...SYSTEM_CLOCK, now: () => now };
    const client = gitClient({ clock, login: loginWith({ password: site.token }) });
    const wish = (tag?: string, { name = 'shop', ...extra }: any = {}) =>
      proposal(name, tag, { pullRequest: { forge, labels: ['images', 'auto merge'] }, ...extra });
    const deliver = (...proposals) => client.deliver(site.repository.url, ...proposals);
    const want = async (tag?: string, extra?) => (await deliver(wish(tag, extra)))[0];
    /** Asks for a merge of 1.1.0, after that many seconds. */
    const look = (seconds = 0, extra = {}) => (
      (now += seconds * 1000),
      want('1.1.0', { mayMerge: true, ...extra })
    );
    /** A forge may take a moment to find that it can be merged. */
    const merged = (extra = {}) =>
      eventually(async () => {
        const delivery = await look(0, extra);
        if (delivery.wait?.kind === 'forge') throw new Error(delivery.wait.why);
        return delivery;
      }, 'the forge to allow the merge');
    return { ...site, client, wish, deliver, want, look, merged };
  }

  test('a pull request is opened, left alone, updated, refreshed and closed', async () => {
    const { repository, pulls, want } = await setUp();
    const base = await repository.head();

    const opened = await want('1.1.0', {
      labels: { 'org.opencontainers.image.source': 'https://example.com/web' },
    });
    const [{ branch, ...first }] = await pulls();
    expect(opened).toEqual({
      status: 'proposed',
      commit: await repository.head(branch),
      url: expect.stringMatching(/\/1$/),
    });
    expect(first).toMatchObject({ state: 'open', title: 'build: automatic update of shop' });
    expect(first.body).toContain('| `1.0.0` | `1.1.0` | [source](https://example.com/web) |');
    expect(first.labels.toSorted()).toEqual(forge === 'bitbucket' ? [] : ['auto merge', 'images']);
    expect(await repository.head()).toBe(base);

    expect(await want('1.1.0')).toEqual({ status: 'present', url: opened.url });
    expect(await repository.head(branch)).toBe(opened.commit);

    expect(await want('1.2.0')).toMatchObject({ status: 'proposed', url: opened.url });
    expect(await pulls()).toMatchObject([
      { state: 'open', branch, body: expect.stringContaining('`1.2.0`') },
    ]);
    expect(await repository.commits(branch)).toMatchObject([{ files: [SHOP] }, { id: base }]);

    const moved = await repository.commit({ 'notes.txt': 'Later\n' });
    expect(await want('1.2.0')).toEqual({ status: 'present', url: opened.url });
    expect((await repository.commits(branch))[1].id).toBe(moved);
    expect(await repository.read(SHOP, branch)).toBe('tag: 1.2.0\n');

    expect(await want(undefined)).toEqual({ status: 'present' });
    expect(await pulls()).toMatchObject([{ state: 'closed' }]);
    expect(await repository.branches()).toEqual(['main']);

    // Closed by tagwire is not declined.
    expect(await want('1.2.0')).toMatchObject({ status: 'proposed', url: expect.stringMatching(/\/2$/) });
    expect(await repository.git('fsck', '--strict', '--no-dangling')).toBe('');
  });

  test('one that a person closed is not reopened for the same version, but is for a newer one', async () => {
    const { repository, pulls, edit, want } = await setUp();
    const { url } = await want('1.1.0');
    await edit(1, { state: 'closed' });
    await repository.commit({ 'notes.txt': 'Later\n' });

    const declined = await want('1.1.0');
    expect(declined).toMatchObject(failedWith('pull-request-declined'));
    expect(declined.fault.message).toContain(url);

    expect(await want('1.2.0')).toMatchObject({ status: 'proposed' });
    expect(await pulls()).toMatchObject([{ state: 'closed' }, { state: 'open' }]);
  });

  test("a branch with a person's commit is neither overwritten nor closed, until it is merged", async () => {
    const { repository, pulls, squash, want } = await setUp();
    const { url } = await want('1.1.0');
    const [{ branch }] = await pulls();
    const theirs = await repository.commit({ 'migration.sql': 'ALTER\n' }, { branch });

    expect(await want('1.1.0')).toEqual({ status: 'present', url });
    expect(await want('1.2.0')).toMatchObject(failedWith('branch-edited'));
    expect(await want(undefined)).toEqual({ status: 'present' });
    expect(await repository.head(branch)).toBe(theirs);
    expect(await pulls()).toMatchObject([{ state: 'open' }]);

    await squash(1, SHOP);
    expect(await want('1.2.0')).toMatchObject({ status: 'proposed' });
    expect(await pulls()).toMatchObject([{ state: 'merged' }, { state: 'open' }]);
  });

  test('Applications that share a file share one pull request, and others get their own', async () => {
    const { pulls, wish, deliver } = await setUp();
    const [a, cart, b] = await deliver(
      wish('1.1.0', { name: 'a', path: SHOP }),
      wish('1.1.0', { name: 'cart' }),
      wish('1.1.0', { name: 'b', path: SHOP }),
    );
    expect(a).toMatchObject({ status: 'proposed' });
    expect(b).toEqual(a);
    expect(cart.url).not.toBe(a.url);
    const bodies = (await pulls()).map(({ body }) => body.match(/argocd\/\w+/g).join(' '));
    expect(bodies.toSorted()).toEqual(['argocd/a argocd/b', 'argocd/cart']);
  });

  test('under a branch name that changes with the version, there is still one, and closing it counts', async () => {
    const { pulls, edit, want } = await setUp();
    const named = { targetBranch: 'bump{{range .Images}}-{{.NewTag}}{{end}}' };
    await want('1.1.0', named);
    await want('1.2.0', named);
    expect(await pulls()).toMatchObject([{ branch: 'bump-1.1.0', body: expect.stringContaining('`1.2.0`') }]);
    await edit(1, { state: 'closed' });
    expect(await want('1.2.0', named)).toMatchObject(failedWith('pull-request-declined'));
  });

  // Gitea examines a pull request anew when its base moves, and on a busy machine may not allow the merge for minutes.
  test(
    'a merge gives checks time to appear, waits for them all, and keeps its commit while the base moves',
    { retry: forge === 'gitea' ? 1 : 0 },
    async () => {
      const { repository, pulls, report, want, look, merged } = await setUp();
      const { commit, url, wait } = await look();
      expect(wait.kind).toBe('checks');
      await report(commit, 'lint', 'passed');
      expect(await look(10)).toMatchObject({ wait: { kind: 'checks' } });
      await report(commit, 'test', 'pending');
      expect(await look(600)).toMatchObject({ wait: { kind: 'checks' } });
      await report(commit, 'test', 'failed');
      const names = [forge === 'gitlab' ? 'pipeline' : 'test'];
      expect(await look()).toMatchObject({ wait: { kind: 'failed-checks', names } });
      await report(commit, 'test', 'passed');
      expect(await want('1.1.0')).toEqual({ status: 'present', url });

      await repository.commit({ 'notes.txt': 'Later\n' });
      expect(await merged()).toEqual({ status: 'merged', url, commit: await repository.head() });
      expect([await repository.read(SHOP), await repository.read('notes.txt')]).toEqual([
        'tag: 1.1.0\n',
        'Later\n',
      ]);
      expect(await pulls()).toMatchObject([{ state: 'merged' }]);
      expect(await repository.branches()).toEqual(['main']);
    },
  );

  test('after a conflict the commit is made again, and with no check at all it is merged in two minutes', async () => {
    const { repository, look, merged } = await setUp();
    await look();
    const moved = await repository.commit({ [SHOP]: 'tag: 1.0.1\n' });
    expect(await look(130)).toMatchObject({ status: 'present', wait: { kind: 'checks' } });
    const [, branch] = await repository.branches();
    expect((await repository.commits(branch))[1].id).toBe(moved);
    expect(await look(100)).toMatchObject({ wait: { kind: 'checks' } });
    await look(30, { mayMerge: false });
    expect(await merged()).toMatchObject({ status: 'merged' });
  });

  test('it is not merged against a reviewer, nor once a person has committed to it', async () => {
    const { repository, pulls, oppose, look } = await setUp();
    await look();
    await oppose(1);
    expect(await look(130)).toMatchObject({
      wait: { kind: 'forge', why: expect.stringContaining('changes') },
    });
    await repository.commit({ 'migration.sql': 'ALTER\n' }, { branch: (await pulls())[0].branch });
    expect(await look()).toMatchObject({ wait: { kind: 'edited' } });
    expect(await repository.read(SHOP)).toBe('tag: 1.0.0\n');
  });

  test('the merge is guarded by the head commit', async () => {
    const { repository, pulls, look, client } = await setUp();
    await look();
    const [{ branch }] = await pulls();
    const request = client.platform.http.request.bind(client.platform.http);
    let hasRaced = false;
    // A person is faster, just before the last call. For Bitbucket that is a second read of the head.
    let reads = 0;
    client.platform.http.request = async (sent) => {
      const isLast =
        forge === 'bitbucket'
          ? sent.url.endsWith('/pullrequests/1') && ++reads === 2
          : sent.service === 'forge' && sent.method !== 'GET';
      if (isLast && !hasRaced) {
        hasRaced = true;
        await repository.commit({ 'migration.sql': 'ALTER\n' }, { branch });
      }
      return request(sent);
    };
    await eventually(async () => (await look(130)).wait.kind === 'edited', 'the commit to be noticed');
    expect(await pulls()).toMatchObject([{ state: 'open' }]);
    expect(await repository.read(SHOP)).toBe('tag: 1.0.0\n');
  });

  test('one whose description a person replaced is found by its branch', async () => {
    const { pulls, edit, want } = await setUp();
    const { url } = await want('1.1.0');
    await edit(1, { body: 'Looks fine' });
    expect(await want('1.2.0')).toMatchObject({ status: 'proposed', url });
    expect(await pulls()).toMatchObject([{ body: expect.stringContaining('`1.2.0`') }]);
  });
}
