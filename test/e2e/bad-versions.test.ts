import { describe, expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { setBehaviour, startClusterWithPods } from '../support/kubelet.ts';
import { applyRbac } from '../support/kubernetes-rbac.ts';
import { annotated, cronJob, deployment, job, manifestsOf, statefulSet } from '../support/manifests.ts';
import { eventually } from '../support/processes.ts';
import { judging } from '../support/verdicts.ts';
import { ofClusterApi } from '../support/access.ts';

const GIT = { 'write-back-method': 'git' };
const ROLLBACK = { rollback: '10m' };
const READY = 'Its pods are ready';
const following = (argo, soak: string) => ({ settings: { 'promote-from': `${argo.id}-staging`, soak } });
const onVersion = (argo, short) => [argo.image(short)];
const operationOf = ({ status }) => status.operationState;

describe.concurrent('a bad version, on the running Argo CD,', () => {
  it('that crashes after its rollout has finished is rolled back after two minutes, and never promoted', async ({
    argo,
  }) => {
    const [staging, production] = await Promise.all([
      argo.deploy('staging', { settings: ROLLBACK }),
      argo.deploy('production', following(argo, '1m')),
    ]);
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    const { live } = await tagwire.finds(staging, 'healthy', READY, {
      record: 'a Deployment that has rolled out',
    });
    expect(live.workloads).toEqual([
      {
        kind: 'Deployment',
        namespace: staging.name,
        name: 'app',
        ready: 1,
        desired: 1,
        restarts: 0,
        problem: null,
      },
    ]);

    await argo.behave('shop:1.1.0', 'loop');
    await tagwire.finds(staging, 'progressing', 'keep crashing', {
      record: 'a crash after the rollout, at first',
      healthySince: live.since,
    });
    expect((await tagwire.cli.run('explain', staging.name)).stdout).toMatch(
      /Deployment \S+\/app: 0 of 1 ready, 3 restarts\. It has pods that keep crashing/,
    );
    expect(await staging.health()).toBe('Progressing');
    await tagwire.hears('rolled-back 1.0.0');
    expect(tagwire.notices().at(-1).message).toContain(
      `the Deployment ${staging.name}/app has pods that keep crashing (CrashLoopBackOff, exit code 1)`,
    );
    await staging.deploys('shop:1.0.0');
    expect(tagwire.notices().filter(({ application }) => application === production.key)).toEqual([]);
  }, 400_000);

  it('that crashes is rolled back although a hook had been failing before it', async ({ argo }) => {
    const files = manifestsOf(
      'shop',
      deployment('app', argo.image('shop')),
      annotated(job('check', argo.image('check:1')), { hook: 'Sync' }),
    );
    const app = await argo.deploy('shop', { files, settings: ROLLBACK });
    await app.until((read) => operationOf(read).phase === 'Succeeded');
    await Promise.all([argo.crash('check:1'), argo.crash('shop:1.1.0')]);
    // Argo CD may drop a sync that is asked for just as another ends.
    await eventually(async () => {
      const read = await app.until(({ operation }) => !operation);
      const hasFailed = operationOf(read).phase === 'Failed';
      if (!hasFailed) await app.sync();
      return hasFailed;
    }, 'a sync that fails');
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await tagwire.hears('rolled-back 1.0.0');
    expect(tagwire.notices().find(({ event }) => event === 'rolled-back').message).toContain(
      'has pods that keep crashing',
    );
  });

  it('that crashes in a cluster which tagwire registered is rolled back at its deadline', async ({
    argo,
  }) => {
    const spoke = await startClusterWithPods();
    const fleet = `${argo.id}-fleet`;
    await argo.cluster.secret(
      `${fleet}/${argo.id}-kubeconfig`,
      { value: spoke.kubeconfigFor() },
      ofClusterApi(argo.id),
    );
    await applyRbac(argo.cluster, 'register-clusters');
    await applyRbac(argo.cluster, 'discover-clusters', fleet);
    const tagwire = await judging(argo, {
      clusters: { discover: [{ kind: 'cluster-api', namespaces: [fleet] }], register: true },
    });
    await eventually(() => argo.cluster.get('Secret', `argocd/cluster-${argo.id}`), 'the registration');
    const app = await argo.deploy('shop', {
      settings: { ...ROLLBACK, deadline: '20s' },
      spec: { destination: { name: argo.id, namespace: 'shop' } },
      destination: spoke,
    });
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'healthy', READY);
    await setBehaviour(spoke, argo.image('shop:1.1.0'), 'loop');
    await tagwire.hears('rolled-back 1.0.0');
    expect(tagwire.notices().at(-1).message).toContain('the Deployment shop/app has pods that keep crashing');
    await app.deploys('shop:1.0.0');
  }, 400_000);

  it("that crashes is seen through Argo CD's API too", async ({ argo }) => {
    const files = manifestsOf('shop', statefulSet('db', argo.image('shop')));
    const app = await argo.deploy('shop', { files, settings: { deadline: '15s' } });
    const tagwire = await judging(argo, { argocd: [argo.instances.api] });
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'healthy', READY, { record: 'a StatefulSet that has rolled out' });
    await argo.behave('shop:1.1.0', 'loop');
    await app.becomes('Progressing');
    const { message } = await eventually(async () => {
      const result = await tagwire.check(app);
      return result.reason === 'rollout-stuck' && result;
    });
    expect(message).toContain(`the StatefulSet ${app.name}/db has pods that keep crashing`);
  });

  it('whose smoke test fails is not promoted, though somebody commits while that runs', async ({ argo }) => {
    const smoke = annotated(job('smoke', argo.image('smoke:1')), { hook: 'PostSync' });
    const files = manifestsOf('staging', deployment('app', argo.image('shop')), smoke);
    const [staging, production] = await Promise.all([
      argo.deploy('staging', { files, settings: GIT }),
      argo.deploy('production', following(argo, '1s')),
    ]);
    const tagwire = await judging(argo);
    await argo.stall('smoke:1');
    await argo.push('shop:1.1.0');
    await tagwire.finds(staging, 'progressing', 'still syncing', { record: 'a smoke test that is running' });
    await argo.repository.commit({ 'README.md': 'Somebody else was here\n' });
    await staging.refresh();
    await argo.crash('smoke:1');
    await tagwire.finds(staging, 'failed', 'sync failed', {
      record: 'a smoke test that failed behind a later commit',
    });
    await tagwire.until(production, ({ message }) => message.includes(`1.1.0 failed in ${staging.key}`));
    expect(tagwire.announced()).toEqual(['updated 1.1.0', 'failed 1.1.0']);
  });

  it('whose hook failed stays failed while later commits start new syncs', async ({ argo }) => {
    const app = await argo.deploy('shop', { preSync: true, settings: GIT });
    const tagwire = argo.tagwire();
    await argo.stall('shop:1.1.0');
    await argo.push('shop:1.1.0');
    await tagwire.run('sweep');
    const first = operationOf(await app.until((one) => operationOf(one).phase === 'Running'));
    await eventually(async () => (await app.pods()).some(({ status }) => status.message === 'stall'));
    await argo.crash('shop:1.1.0');
    await app.until((one) => operationOf(one).phase === 'Failed');
    expect((await tagwire.json('explain', app.name)).results[0].message).toContain(
      'the sync failed: the PreSync hook',
    );
    await argo.stall('shop:1.1.0');
    await argo.repository.commit({ 'README.md': 'Somebody else was here\n' });
    await app.refresh();
    await app.until(
      (one) => operationOf(one).phase === 'Running' && operationOf(one).startedAt > first.startedAt,
    );

    for (const _ of [1, 2])
      expect((await tagwire.json('sweep')).results).toMatchObject([
        { reason: 'rollout-failed', message: expect.stringContaining('the sync failed') },
      ]);
  });

  it.for(['with', 'without'])(
    'that was unwell while tagwire was down soaks again, %s the right to read workloads',
    async (rights, { argo }) => {
      const [staging, production] = await Promise.all([
        argo.deploy('staging'),
        argo.deploy('production', following(argo, '1h')),
      ]);
      const tagwire = argo.tagwire(rights === 'with' ? {} : argo.withoutWorkloads);
      await argo.push('shop:1.1.0');
      await tagwire.run('sweep');
      await staging.deploys('shop:1.1.0');
      const soakEnd = () =>
        eventually(
          async () =>
            (await tagwire.json('sweep')).results.find(({ application }) => application === production.key)
              .waits[0].until,
        );
      const before = await soakEnd();

      await argo.behave('shop:1.1.0', 'loop');
      await staging.becomes('Progressing');
      const recoveredAt = Date.now();
      await argo.heal('shop:1.1.0');
      await staging.becomes('Healthy');
      const after = await soakEnd();
      expect(after).toBeGreaterThan(before);
      expect(after - 3_600_000).toBeGreaterThan(recoveredAt - 1000);
      const { checks } = await tagwire.json('doctor');
      expect(checks.find(({ subject }) => subject === 'list workloads in in-cluster')).toMatchObject(
        rights === 'with'
          ? { status: 'ok' }
          : {
              status: 'warning',
              message: expect.stringContaining('pods, deployments'),
              fix: expect.stringContaining('workloads.yaml'),
            },
      );
    },
  );

  it('whose Deployment was deleted soaks no further, and needs a person', async ({ argo }) => {
    const spec = { syncPolicy: { automated: {}, syncOptions: ['CreateNamespace=true'] } };
    const [staging, production] = await Promise.all([
      argo.deploy('staging', { settings: ROLLBACK, spec }),
      argo.deploy('production', following(argo, '45s')),
    ]);
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    const { live } = await tagwire.finds(staging, 'healthy', READY);
    await argo.cluster.delete('Deployment', `${staging.name}/app`);
    await tagwire.finds(staging, 'progressing', 'is missing', {
      record: 'a Deployment that was deleted',
      healthySince: live.since,
    });
    await tagwire.hears('failed 1.1.0');
    expect(tagwire.notices().at(-1).message).toContain(`the Deployment ${staging.name}/app is missing`);
    expect([await production.running(), tagwire.announced().includes('rolled-back 1.0.0')]).toEqual([
      onVersion(argo, 'shop:1.0.0'),
      false,
    ]);
  });

  it('in a CronJob counts only after a run has succeeded, and soaks from there', async ({ argo }) => {
    const files = manifestsOf('staging', cronJob('report', argo.image('shop'), '* * * * *'));
    const [staging, production] = await Promise.all([
      argo.create('staging', { files }),
      argo.deploy('production', following(argo, '20s')),
    ]);
    await staging.until(({ status }) => status.sync.status === 'Synced');
    const tagwire = await judging(argo);
    await argo.stall('shop:1.1.0');
    await argo.push('shop:1.1.0');
    await tagwire.finds(staging, 'progressing', 'first run', { record: 'a CronJob in its first run' });
    expect(await tagwire.result(production)).toMatchObject({ reason: 'not-promoted' });

    const endedAt = Date.now();
    await argo.heal('shop:1.1.0');
    await tagwire.finds(staging, 'healthy', 'has run successfully', { record: 'a CronJob after a run' });
    const { at } = await tagwire.until(production, ({ outcome }) => outcome === 'updated');
    expect(at - endedAt).toBeGreaterThan(19_000);
  }, 400_000);

  it.for([
    [
      'cannot be pulled',
      'unpullable',
      'cannot start (ImagePullBackOff)',
      (image) => deployment('app', image),
    ],
    [
      'crashes in an init container',
      'loop',
      'keep crashing',
      (image) =>
        deployment('app', 'registry.test/web:1', { pod: { initContainers: [{ name: 'setup', image }] } }),
    ],
  ] as const)('that %s fails at its deadline', async ([name, behaviour, words, workloadOf], { argo }) => {
    const app = await argo.create('shop', {
      files: manifestsOf('shop', workloadOf(argo.image('shop'))),
      settings: { deadline: '10s' },
    });
    await app.until(({ status }) => status.health.status === 'Healthy' && status.summary.images.length > 0);
    const tagwire = await judging(argo);
    await argo.behave('shop:1.1.0', behaviour);
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'failed', words, { record: `a version that ${name}`, deadlineMs: 10_000 });
  });

  it('is the only one of three images that fails', async ({ argo }) => {
    const sidecar = {
      pod: {
        containers: ['shop', 'proxy'].map((name) => ({
          name,
          image: argo.image(name === 'shop' ? name : 'proxy:1.0.0'),
        })),
      },
    };
    const files = manifestsOf(
      'shop',
      deployment('app', '', sidecar),
      deployment('api', argo.image('api:1.0.0')),
    );
    await Promise.all(['proxy', 'api'].map((name) => argo.push(`${name}:1.0.0`)));
    const list = ['app=shop', 'proxy=proxy', 'api=api']
      .map((entry) => entry.replace('=', `=${argo.image('')}`))
      .join();
    const app = await argo.create('shop', { files, settings: { 'image-list': list } });
    await app.deploys('shop:1.0.0', 'proxy:1.0.0', 'api:1.0.0');
    const tagwire = await judging(argo);
    const states = async () =>
      (await tagwire.cli.json('sweep')).results
        .map(({ alias, live }) => `${alias} ${live.state}`)
        .sort()
        .join();
    await eventually(async () => (await states()) === 'api healthy,app healthy,proxy healthy');

    await argo.crash('shop:1.1.0');
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'failed', 'past its progress deadline', {
      record: 'a Deployment past its progress deadline',
    });
    expect(await states()).toBe('api healthy,app failed,proxy healthy');
  });

  it('is not promoted under a tag that was pushed again before tagwire saw it upstream', async ({ argo }) => {
    const [staging, production] = await Promise.all([
      argo.deploy('staging', { image: 'shop:1.1.0', settings: { 'image-list': undefined } }),
      argo.deploy('production', following(argo, '1s')),
    ]);
    await argo.push('shop:1.1.0');
    const tagwire = argo.tagwire();
    await eventually(async () =>
      (await tagwire.json('sweep')).results[0].message.includes(`has moved since it ran in ${staging.key}`),
    );
    expect(await production.running()).toEqual(onVersion(argo, 'shop:1.0.0'));
  });
});
