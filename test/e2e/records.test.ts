import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { currentEntry } from '../../lib/core/ledger/versions.ts';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { check } from '../../lib/flows/check/check.ts';
import { ingest } from '../../lib/flows/ingest.ts';
import { BRANCH_HEADS, PAUSES, targetsIn } from '../../lib/flows/store/partitions.ts';
import { write } from '../../lib/flows/write/write.ts';
import { createAuthority } from '../support/certificates.ts';
import { inParallel, range } from '../support/fleet.ts';
import { startForgeStandIn } from '../support/forge-stand-in.ts';
import { startGateway } from '../support/gateway.ts';
import { isPush, startGitServer } from '../support/git-server.ts';
import { killedAfter } from '../support/kills.ts';
import { base64, kubeconfigOf, startKubernetes } from '../support/kubernetes.ts';
import { eventually } from '../support/processes.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { startReceiver } from '../support/receiver.ts';
import { startRegistry } from '../support/registry.ts';
import { giveOrderTo, historyIn, recordsIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { inProcess, watching } from '../support/world.ts';

const OVERRIDE = 'shop/.argocd-source-shop.yaml';
const KEY = 'main/argocd/shop/app';
const ROLLBACK = { rollback: '15m' };

describe.skipIf(lacks('kube-apiserver', 'docker-registry', 'git'))('the record of a write', () => {
  let kube, cluster, registry, git, HUB;
  let repository, receiver, settings, env, tagwire, name, image;
  let count = 0;
  beforeAll(async () => {
    const authority = await createAuthority();
    [kube, registry, git] = await Promise.all([startKubernetes(), startRegistry(), startGitServer()]);
    cluster = await startGateway(kube.url, { ca: kube.ca, tls: await authority.issue() });
    HUB = kubeconfigOf(
      { server: cluster.url, 'certificate-authority-data': base64(authority.ca) },
      { token: kube.token },
    );
  });
  beforeEach(async () => {
    cluster.intercept = git.intercept = undefined;
    cluster.forget();
    name = `image-${++count}`;
    image = `registry.test/${name}`;
    [repository, receiver] = await Promise.all([
      git.createRepository(`${name}.git`),
      startReceiver(),
      registry.pushEach(name, '1.0.0', '1.1.0'),
      kube.delete('Application', 'argocd/'),
      kube.delete('Event', 'argocd/'),
      // Each test has a new store, which the mark of the one before would call lost.
      kube.delete('ConfigMap', 'argocd/'),
    ]);
    settings = {
      argocd: [{ name: 'main', kubeconfig: 'env:HUB' }],
      registries: [{ prefix: 'registry.test', api_url: registry.url }],
      notifications: [{ type: 'webhook', url: 'env:HOOK' }],
    };
    env = { HUB, HOOK: receiver.url };
    tagwire = inProcess(settings, { env });
  });

  const add = (app, options = {}, runs = `${image}:1.0.0`) =>
    kube.create(watching(`argocd/${app}`, runs, options));
  const inGit = (own = {}, more = {}) => ({ repoURL: repository.url, settings: own, ...more });
  const degrade = (app, runs = `${image}:1.1.0`) =>
    kube.patch('Application', `argocd/${app}`, {
      status: { summary: { images: [runs] }, health: { status: 'Degraded' } },
    });
  const sweep = async () => (await tagwire.sweep())[0];
  const events = async () => (await kube.list('Event', 'argocd')).map(({ reason }) => reason).sort();
  const patched = async (app) =>
    (await kube.get('Application', `argocd/${app}`)).spec.source.kustomize.images[0];
  const recordOf = async (key = KEY) => (await recordsIn(tagwire.store)).get(key);

  /** The first write is carried out, but answered with `answer`. With `staysDown`, so is everything after it. */
  function loseAnswer(server, isWrite, answer, staysDown) {
    server.intercept = async (request, serve) => {
      if (!isWrite(request)) return undefined;
      await serve();
      server.intercept = staysDown ? () => answer : undefined;
      return answer;
    };
  }

  it('tells an Application once that it waits, and again for another cause', async () => {
    await add('shop', { settings: { approval: 'always' } });
    const told = async () =>
      (await kube.list('Event', 'argocd')).map(({ reason, message }) => `${reason} ${message}`).sort();
    await sweep();
    await sweep();
    expect(await told()).toEqual([
      `ImageUpdateWaiting ${image}: 1.1.0 is a minor update. It needs 1 approval.`,
    ]);
    await kube.patch('Application', 'argocd/shop', {
      metadata: { annotations: { 'tagwire/pause': 'true' } },
    });
    await sweep();
    expect(await told()).toEqual([
      expect.anything(),
      expect.stringContaining('It is paused. Remove "pause"'),
    ]);
  });

  it('repeats only the Events that a busy API server refused', async () => {
    await Promise.all(['cart', 'search', 'shop'].map((app) => add(app)));
    const isEvent = ({ method, url }) => method === 'POST' && url.pathname.endsWith('/events');
    const posted: string[] = [];
    let busy = true;
    cluster.intercept = (request) => {
      if (!isEvent(request)) return undefined;
      const app = JSON.parse(request.body).involvedObject.name;
      posted.push(app);
      return busy && app === 'shop' ? { status: 503 } : undefined;
    };
    await sweep();
    expect(await events()).toHaveLength(2);

    busy = false;
    posted.length = 0;
    tagwire.clock.advance(5 * MINUTE);
    await sweep();
    expect(posted).toEqual(['shop']);
    expect(await events()).toHaveLength(3);
  });

  it('makes one Event, though the store failed after it was sent', async () => {
    await add('shop');
    const { delete: remove } = tagwire.store;
    tagwire.store.delete = (partition, keys) =>
      partition.name.startsWith('outbox#events')
        ? Promise.reject(new Error('gone'))
        : remove(partition, keys);
    await sweep();
    tagwire.store.delete = remove;
    tagwire.clock.advance(5 * MINUTE);
    await sweep();
    const isEvent = ({ method, url }) => method === 'POST' && url.pathname.endsWith('/events');
    expect(cluster.requests.filter(isEvent).length).toBeGreaterThan(1);
    expect(await events()).toEqual(['ImagesUpdated']);
  });

  describe('whose answer is lost', () => {
    const isPatch = ({ method }) => method === 'PATCH';

    async function expectAnnouncedAndRolledBack(written) {
      expect(receiver.told()).toContain('updated shop 1.1.0');
      await degrade('shop');
      expect(await sweep()).toMatchObject({ reason: 'rolled-back', to: '1.0.0' });
      expect((await sweep()).reason).toBe('reverted');
      expect(await written()).toContain(':1.0.0');
      expect(receiver.told().filter((line) => /^(updated|rolled-back)/.test(line))).toEqual([
        'updated shop 1.1.0',
        'rolled-back shop 1.0.0',
      ]);
      expect((await events()).filter((reason) => reason !== 'ImageUpdateFailed')).toEqual([
        'ImagesRolledBack',
        'ImagesUpdated',
      ]);
    }

    it.each([
      ['a dropped connection', 'reset'],
      ['a 504', { status: 504 }],
    ])('counts as a patch that was answered, after %s', async (_, answer) => {
      await add('shop', { settings: ROLLBACK });
      loseAnswer(cluster, isPatch, answer, false);
      expect(await sweep()).toMatchObject({ outcome: 'updated', from: '1.0.0', to: '1.1.0' });
      expect(await events()).toEqual(['ImagesUpdated']);
      await expectAnnouncedAndRolledBack(() => patched('shop'));
    });

    it('is found by the next read, if the API server stays down after a patch', async () => {
      await add('shop', { settings: ROLLBACK });
      loseAnswer(cluster, isPatch, { status: 504 }, true);
      await tagwire.sweep().catch(() => {});
      expect(receiver.told()).not.toContain('updated shop 1.1.0');
      cluster.intercept = undefined;
      expect(await sweep()).toMatchObject({ outcome: 'updated', from: '1.0.0', to: '1.1.0' });
      await expectAnnouncedAndRolledBack(() => patched('shop'));
    });

    async function loseCommit() {
      await add('shop', inGit(ROLLBACK));
      loseAnswer(git, isPush, { status: 502 }, true);
      expect((await sweep()).outcome).toBe('failed');
      git.intercept = undefined;
    }

    it('is found by the next read, if git stays down after a push', async () => {
      await loseCommit();
      expect(await sweep()).toMatchObject({ outcome: 'updated', from: '1.0.0', to: '1.1.0' });
      expect((await kube.get('Application', 'argocd/shop')).metadata.annotations).toHaveProperty([
        'argocd.argoproj.io/refresh',
      ]);
      await expectAnnouncedAndRolledBack(() => repository.read(OVERRIDE));
    });

    it('is announced and rolled back at once, if it has failed by the next read', async () => {
      await loseCommit();
      await degrade('shop');
      expect(await sweep()).toMatchObject({ reason: 'rolled-back', to: '1.0.0' });
      expect(receiver.told()).toEqual(
        expect.arrayContaining(['updated shop 1.1.0', 'rolled-back shop 1.0.0']),
      );
    });

    it("lets a person's revert stand", async () => {
      await loseCommit();
      await sweep();
      await repository.commit({ [OVERRIDE]: null });
      expect((await sweep()).reason).toBe('reverted');
      expect(await repository.read(OVERRIDE)).toBeUndefined();
    });

    it('is made again, and not taken for reverted, if it never arrived', async () => {
      await add('shop', inGit());
      git.intercept = (request) => (isPush(request) ? { status: 502 } : undefined);
      expect((await sweep()).outcome).toBe('failed');
      git.intercept = undefined;
      expect(await sweep()).toMatchObject({ outcome: 'updated', commit: await repository.head() });
    });
  });

  /** Checks a push of the tag, and gives the lanes that it wakes, and the ports to go on with. */
  async function checkPush(tag) {
    const [checks, lanes]: any[][] = [[], []];
    const queues = {
      check: async (messages) => void checks.push(...messages),
      wake: async (woken) => void lanes.push(...woken),
    };
    const ports = { store: tagwire.store, queues, deadline: Infinity };
    await ingest(tagwire.services().begin(ports), 'test', [{ repository: image, tag }]);
    await check(tagwire.services().begin(ports), checks.splice(0));
    return { checks, lanes, ports };
  }

  it.each(['git', 'argocd'])(
    'is kept and announced once, wherever a write by %s is killed',
    async (method) => {
      await add('shop', method === 'git' ? inGit() : {});
      await sweep();
      const { http } = tagwire.platform;
      const versions = ['1.1.0'];
      for (let calls = 1, died = true; died; calls++) {
        const tag = `1.2.${calls}`;
        versions.push(tag);
        await registry.push(name, tag, { build: 'same' });
        const { lanes, ports } = await checkPush(tag);
        died = await killedAfter(calls, (mortal) => {
          tagwire.platform.http = mortal(http);
          const dying = { ...ports, store: mortal(ports.store), queues: mortal(ports.queues) };
          return write(tagwire.services().begin(dying), lanes[0]);
        });
        // The queue delivers the wake again, and then those that it leads to.
        tagwire.platform.http = http;
        while (lanes.length > 0) await write(tagwire.services().begin(ports), lanes.shift());
        expect(currentEntry(await recordOf()), `killed after ${calls} calls`).toMatchObject({
          version: { tag },
          write: {},
        });
      }

      expect(versions.length).toBeGreaterThan(15);
      expect(receiver.told()).toEqual(versions.map((tag) => `updated shop ${tag}`));
      expect(await events()).toHaveLength(versions.length);
      const history = (await historyIn(tagwire, KEY)).map(({ to }) => to);
      expect(history).toEqual(versions.toReversed().slice(0, 20));
    },
  );

  it('is stored as each patch ends, and the deadline cancels the rest', async () => {
    const [APPLICATIONS, ANSWERED, AT_ONCE] = [40, 10, 16];
    await inParallel(range(0, APPLICATIONS), (index) => add(`app-${index}`));
    let patches = 0;
    cluster.intercept = async ({ method, url }, forward) => {
      if (method !== 'PATCH' || !url.pathname.includes('/applications/') || ++patches <= ANSWERED)
        return undefined;
      if (patches % 2) await forward();
      return 'hang';
    };
    const written = async () =>
      [...(await recordsIn(tagwire.store)).values()].filter((record) => currentEntry(record).write).length;

    const { checks, lanes, ports } = await checkPush('1.1.0');
    const deadline = new AbortController();
    const writing = write(tagwire.services().begin({ ...ports, signal: deadline.signal }), lanes[0]);
    await eventually(
      async () => (await written()) === ANSWERED && patches === ANSWERED + AT_ONCE,
      'the answered patches',
    );
    deadline.abort();
    await writing;
    expect(patches).toBe(ANSWERED + AT_ONCE);
    expect(checks.flatMap(({ applications }) => applications)).toHaveLength(APPLICATIONS - ANSWERED);

    cluster.intercept = undefined;
    await tagwire.sweep();
    expect(await written()).toBe(APPLICATIONS);
    expect(receiver.told().sort()).toEqual(
      range(0, APPLICATIONS)
        .map((index) => `updated app-${index} 1.1.0`)
        .sort(),
    );
  });

  it('rolls back one image of a commit whose other image two Applications share', async () => {
    await registry.pushEach('web', '1.0.0', '1.1.0');
    const values = (api, web) =>
      `api:\n  name: ${image}\n  tag: ${api}\nweb:\n  name: registry.test/web\n  tag: ${web}\n`;
    await repository.commit({ 'values.yaml': values('1.0.0', '1.0.0') });
    const at = (key) =>
      inGit(
        {
          ...ROLLBACK,
          'write-back-target': 'helmvalues:/values.yaml',
          'app.helm.image-name': `${key}.name`,
          'app.helm.image-tag': `${key}.tag`,
        },
        { helm: true },
      );
    await add('api', at('api'));
    for (const app of ['web-eu', 'web-us']) await add(app, at('web'), 'registry.test/web:1.0.0');

    expect(await tagwire.sweep()).toMatchObject(range(0, 3).map(() => ({ commit: expect.any(String) })));
    expect(await repository.commits()).toHaveLength(3);
    await degrade('api');
    expect((await tagwire.sweep()).map(({ reason }) => reason)).toEqual([
      'rolled-back',
      'up-to-date',
      'up-to-date',
    ]);
    expect(await repository.read('values.yaml')).toBe(values('1.0.0', '1.1.0'));
  });

  it('leaves a shared value alone while the API server fails to give a co-owner', async () => {
    await repository.commit({ 'values.yaml': `image: ${image}:1.0.0\n` });
    const shared = { 'write-back-target': 'helmvalues:/values.yaml', 'app.helm.image-spec': 'image' };
    for (const app of ['web-eu', 'web-us']) await add(app, inGit(shared, { helm: true }));
    await tagwire.sweep();
    await registry.push(name, '1.2.0');

    cluster.intercept = ({ url }) => (url.pathname.endsWith('/web-us') ? { status: 503 } : undefined);
    expect((await tagwire.sweep()).map(({ outcome }) => outcome)).toEqual(['failed', 'failed']);
    expect(await repository.read('values.yaml')).toContain(':1.1.0');

    cluster.intercept = undefined;
    expect(await tagwire.sweep()).toMatchObject([{ to: '1.2.0' }, { to: '1.2.0' }]);
  });

  describe('says nothing of another place', () => {
    it.each(['git', 'argocd'])('once a Helm path is corrected, with the method %s', async (method) => {
      const paths = { 'app.helm.image-name': 'web.name', 'app.helm.image-tag': 'wbe.tag' };
      const source = { repoURL: repository.url, path: 'shop', targetRevision: 'main' };
      await add('shop', { helm: true, source, settings: { ...paths, 'write-back-method': method } });
      expect((await sweep()).outcome).toBe('updated');
      await kube.patch('Application', 'argocd/shop', {
        metadata: { annotations: { 'tagwire/app.helm.image-tag': 'web.tag' } },
      });
      expect(await sweep()).toMatchObject({ outcome: 'updated', to: '1.1.0' });
      expect(await recordOf()).toMatchObject({
        holds: [],
        versions: expect.not.arrayContaining([expect.objectContaining({ state: 'undone' })]),
      });
    });

    it("once the source's path has moved", async () => {
      await add('shop', inGit());
      await sweep();
      await kube.patch('Application', 'argocd/shop', { spec: { source: { path: 'apps/shop' } } });
      expect((await sweep()).outcome).toBe('updated');
      expect(await repository.read(`apps/${OVERRIDE}`)).toContain(':1.1.0');
    });
  });

  describe('of an Application that is deleted', () => {
    const BY_ALICE = { actor: 'alice', at: 1 };
    const remove = () =>
      Promise.all([kube.delete('Application', 'argocd/shop'), repository.commit({ [OVERRIDE]: null })]);
    beforeEach(async () => {
      await add('shop', inGit(ROLLBACK));
      await sweep();
    });

    it.each([
      ['at once', async () => {}],
      ['after a sweep has missed it', sweep],
    ])('infers no revert when it is made again %s', async (_, meanwhile) => {
      await remove();
      await meanwhile();
      await add('shop', inGit());
      expect(await sweep()).toMatchObject({ outcome: 'updated', to: '1.1.0' });
      expect(receiver.told()).toEqual(['updated shop 1.1.0', 'updated shop 1.1.0']);
    });

    it('keeps the hold on a version that failed, and a pin, for its successor', async () => {
      await degrade('shop');
      await sweep();
      await remove();
      await add('shop', inGit());
      expect(await sweep()).toMatchObject({
        reason: 'reverted',
        message: expect.stringContaining('rolled back'),
      });

      await giveOrderTo(tagwire, 'pin', { application: 'argocd/shop', version: '1.0.0', actor: 'alice' });
      await kube.delete('Application', 'argocd/shop');
      await add('shop', inGit());
      expect((await sweep()).reason).toBe('pinned');
    });

    it('goes 30 days later, unless it is back by then, and its pause stays', async () => {
      await add('cart');
      await sweep();
      await tagwire.store.put(
        PAUSES,
        ['main/argocd/shop/', 'main/argocd/cart/', '*'].map((key) => ({ key, value: BY_ALICE })),
      );
      const keys = async () => [
        ...(await recordsIn(tagwire.store)).keys(),
        ...(await tagwire.store.list(PAUSES)).keys(),
      ];
      const before = await keys();

      await kube.delete('Application', 'argocd/');
      await sweep();
      tagwire.clock.advance(29 * DAY);
      await add('cart');
      await sweep();
      expect(await keys()).toEqual(before);
      tagwire.clock.advance(2 * DAY);
      expect(await keys()).toEqual(['main/argocd/cart/app', '*', 'main/argocd/cart/', 'main/argocd/shop/']);
    });
  });

  it('is made in one lane while the pushes of others hang', async () => {
    const slow = await Promise.all(range(0, 3).map((index) => git.createRepository(`slow-${index}.git`)));
    await inParallel(range(0, 3), (index) => add(`slow-${index}`, { repoURL: slow[index].url }));
    const { promise: released, resolve: release } = Promise.withResolvers<void>();
    let hanging = 0;
    git.intercept = (request) =>
      isPush(request) && request.url.pathname.startsWith('/slow') ? (hanging++, released) : undefined;
    const stack = queuedStack(settings, { env });
    stack.push(`${image}:1.1.0`);
    await eventually(() => hanging === 3, 'three lanes to hang');

    await registry.pushEach('brisk', '1.1.0');
    await add('shop', inGit(), 'registry.test/brisk:1.0.0');
    await add('cart', {}, 'registry.test/brisk:1.0.0');
    stack.push('registry.test/brisk:1.1.0');
    await eventually(() => receiver.told().length === 2, 'the other two updates');
    expect([receiver.told().sort(), hanging]).toEqual([['updated cart 1.1.0', 'updated shop 1.1.0'], 3]);
    release();
    await stack.idle();
    expect(receiver.told()).toHaveLength(5);
  });

  it("keeps a pull request's state when every cache is lost", async () => {
    const forge = await startForgeStandIn('github', { 'README.md': 'Deployments\n' });
    const credentials = [{ url: forge.server.url, secret: 'env:GIT' }];
    tagwire = inProcess(
      { ...settings, git: { credentials } },
      { env: { ...env, GIT: `bot:${forge.token}` } },
    );
    await add('shop', { repoURL: forge.repository.url, settings: { ...ROLLBACK, 'pull-request': 'github' } });
    async function loseCaches() {
      const lanes = [...(await tagwire.store.list(BRANCH_HEADS)).keys()];
      tagwire.clock.advance(91 * DAY);
      expect([lanes.length, (await tagwire.store.list(targetsIn(lanes[0]))).size]).toEqual([1, 0]);
    }
    expect((await sweep()).reason).toBe('pull-request-opened');

    await loseCaches();
    expect(await sweep()).toMatchObject({
      reason: 'pull-request-open',
      url: 'https://forge.example.com/pull/1',
    });
    await loseCaches();
    await forge.squash(1, OVERRIDE);
    await degrade('shop');
    expect(await sweep()).toMatchObject({ from: '1.1.0', to: '1.0.0' });
    expect(receiver.told()).toEqual(['updated shop 1.1.0', expect.stringContaining('shop 1.0.0')]);
  });
});
