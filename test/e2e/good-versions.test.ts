import { describe, expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { createAuthority } from '../support/certificates.ts';
import { startGateway } from '../support/gateway.ts';
import { base64 } from '../support/kubernetes.ts';
import { annotated, daemonSet, deployment, job, manifestsOf, statefulSet } from '../support/manifests.ts';
import { eventually } from '../support/processes.ts';
import { startStandIn } from '../support/stand-in.ts';
import { judging } from '../support/verdicts.ts';

const GIT = { 'write-back-method': 'git' };
const ROLLBACK = { rollback: '10m' };
const READY = 'Its pods are ready';
const WENT_WELL = ['updated 1.1.0', 'deployed 1.1.0'];

async function wentWell(tagwire) {
  await tagwire.hears('deployed 1.1.0');
  expect(tagwire.announced()).toEqual(WENT_WELL);
}

describe.concurrent('a good version, on the running Argo CD,', () => {
  it('is healthy though the Application stays OutOfSync without pruning', async ({ argo }) => {
    const files = {
      'shop/templates/map.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: for-{{ .Values.image.tag }}\n',
    };
    const spec = { syncPolicy: { automated: {}, syncOptions: ['CreateNamespace=true'] } };
    const app = await argo.deploy('shop', { kind: 'helm', files, spec, settings: ROLLBACK });
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'healthy', READY, {
      record: 'an Application that stays OutOfSync without pruning',
    });
    expect((await app.read()).status.sync.status).toBe('OutOfSync');
  });

  it('waits while Argo CD cannot fetch from git', async ({ argo }) => {
    const gateway = await startGateway(argo.gitea.url);
    const login = { url: gateway.url, username: argo.gitea.user, password: argo.gitea.password };
    await argo.cluster.secret(`argocd/${argo.id}-gateway`, login, { argo: 'repo-creds' });
    const app = await argo.deploy('shop', {
      settings: { ...GIT, ...ROLLBACK },
      source: { repoURL: argo.repository.url.replace(argo.gitea.url, gateway.url) },
    });
    const tagwire = await judging(argo);
    gateway.intercept = ({ headers }) =>
      /^git\/\d/.test(headers['user-agent'] ?? '') && !headers['user-agent']!.includes('tagwire')
        ? { status: 502 }
        : undefined;
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'pending', 'cannot compare it just now', {
      record: 'a git server that answers 502',
    });
    const { conditions } = (await app.read()).status;
    await eventually(() => Date.now() - Date.parse(conditions[0].lastTransitionTime) > 15_000);
    expect(await tagwire.check(app)).toMatchObject({ live: { state: 'pending' } });

    gateway.intercept = undefined;
    await app.patch({ metadata: { annotations: { 'argocd.argoproj.io/refresh': 'hard' } } });
    await wentWell(tagwire);
  });

  it('in a StatefulSet with OnDelete waits for its pods to be deleted, past any deadline', async ({
    argo,
  }) => {
    const files = manifestsOf(
      'shop',
      statefulSet('db', argo.image('shop'), { updateStrategy: { type: 'OnDelete' } }),
    );
    const app = await argo.deploy('shop', { files, settings: { ...ROLLBACK, deadline: '3s' } });
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    const { at } = await tagwire.finds(app, 'progressing', 'its pods must be deleted', {
      record: 'a StatefulSet with OnDelete',
      deadlineMs: 3000,
    });
    await eventually(() => Date.now() - at > 12_000);
    await app.patch({ metadata: { annotations: { 'tagwire/deadline': null } } });
    await argo.cluster.delete('Pod', `${app.name}/db-0`);
    await wentWell(tagwire);
  });

  it.for(['with', 'without'])(
    'that mends a Degraded one outlasts its own slow migration, %s the right to read workloads',
    async (rights, { argo }) => {
      const migrate = annotated(job('migrate', argo.image('migrate:1')), { hook: 'PreSync' });
      const files = manifestsOf('shop', deployment('app', argo.image('shop')), migrate);
      const app = await argo.deploy('shop', { files });
      const tagwire = await judging(argo, rights === 'with' ? {} : argo.withoutWorkloads);
      await argo.crash('shop:1.1.0');
      await argo.push('shop:1.1.0');
      await tagwire.hears('failed 1.1.0');

      await argo.stall('migrate:1');
      await argo.push('shop:1.2.0');
      const { at } = await tagwire.until(app, ({ outcome, to }) => outcome === 'updated' && to === '1.2.0');
      await app.patch({ metadata: { annotations: { 'tagwire/rollback': '10m' } } });
      if (rights === 'with')
        await tagwire.finds(app, 'progressing', 'has not applied it yet', {
          version: '1.2.0',
          record: 'a slow migration after a Degraded version',
        });
      await eventually(() => Date.now() - at > 40_000);
      await argo.heal('migrate:1');
      await tagwire.hears('deployed 1.2.0');
      expect(tagwire.announced().filter((text) => /^(failed|rolled-back)/.test(text))).toEqual([
        'failed 1.1.0',
      ]);
    },
    400_000,
  );

  it('stays healthy, and is promoted, while other resources are Degraded', async ({ argo }) => {
    const scaler = {
      apiVersion: 'keda.sh/v1alpha1',
      kind: 'ScaledObject',
      metadata: { name: 'app' },
      spec: {},
    };
    const objects = [
      deployment('app', argo.image('shop')),
      scaler,
      deployment('worker', argo.image('worker:1')),
    ];
    await argo.crash('worker:1');
    const [staging, production] = await Promise.all([
      argo.create('staging', { files: manifestsOf('staging', ...objects), settings: ROLLBACK }),
      argo.deploy('production', { settings: { 'promote-from': `${argo.id}-staging`, soak: '15s' } }),
    ]);
    await staging.becomes('Degraded');
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await tagwire.finds(staging, 'healthy', 'Degraded because of the Deployment', {
      record: 'another Deployment that is Degraded',
    });

    const conditions = [{ type: 'Ready', status: 'False', message: 'no metrics' }];
    await argo.setStatus('ScaledObject', `${staging.name}/app`, { conditions });
    await argo.heal('worker:1');
    await tagwire.finds(staging, 'healthy', 'Degraded because of another resource', {
      record: 'a ScaledObject that is Degraded',
    });
    await production.deploys('shop:1.1.0');
    expect(tagwire.announced().filter((text) => !WENT_WELL.includes(text))).toEqual([]);
  });

  it.for(['with', 'without'])(
    'is healthy beside a suspended Job, %s the right to read workloads',
    async (rights, { argo }) => {
      const files = manifestsOf(
        'shop',
        deployment('app', argo.image('shop')),
        job('restore', 'registry.test/restore:1', { suspend: true }),
      );
      const app = await argo.create('shop', { files, settings: { ...ROLLBACK, deadline: '2m' } });
      await app.becomes('Suspended');
      const tagwire = await judging(argo, rights === 'with' ? {} : argo.withoutWorkloads);
      await argo.push('shop:1.1.0');
      await wentWell(tagwire);
      if (rights === 'with')
        await tagwire.finds(app, 'healthy', READY, { record: 'a suspended Job beside a Deployment' });
    },
  );

  it.for(['directory', 'helm'] as const)(
    'of a %s source is updated and healthy behind a mirror that is set at admission',
    async (kind, { argo }) => {
      const authority = await createAuthority();
      const webhook = await startStandIn(
        ({ body }) => {
          const { request, ...review } = JSON.parse(String(body));
          const value = request.object.spec.containers[0].image.replace(/^.*\//, 'mirror.test/cache/');
          const patch = base64(JSON.stringify([{ op: 'replace', path: '/spec/containers/0/image', value }]));
          return {
            json: { ...review, response: { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch } },
          };
        },
        await authority.issue(),
      );
      const rule = {
        name: 'mirror.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { url: webhook.url, caBundle: base64(authority.ca) },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': `${argo.id}-shop` } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      };
      await argo.cluster.create({
        kind: 'MutatingWebhookConfiguration',
        metadata: { name: argo.id },
        webhooks: [rule],
      });
      // This kustomization does not name the image, so only the template shows that it is used.
      const files = kind === 'directory' ? { 'shop/kustomization.yaml': 'resources: [app.yaml]\n' } : {};
      const app = await argo.create('shop', { kind, files });
      await app.until(({ status }) => status.summary.images[0] === 'mirror.test/cache/shop:1.0.0');
      const tagwire = await judging(argo);
      await argo.push('shop:1.1.0');
      const { live } = await tagwire.finds(app, 'healthy', READY, {
        record: kind === 'helm' ? 'pods that pull from a mirror' : '',
      });
      expect([live.versions, await app.running()]).toEqual([['1.1.0'], ['mirror.test/cache/shop:1.1.0']]);
    },
  );

  it('goes through sync waves, and is healthy only after the last', async ({ argo }) => {
    const waves = [
      deployment('app', argo.image('shop')),
      annotated(job('check', argo.image('check:1')), { hook: 'Sync', 'sync-wave': '1' }),
      annotated(deployment('worker', argo.image('shop')), { 'sync-wave': '2' }),
    ];
    const app = await argo.deploy('shop', { files: manifestsOf('shop', ...waves), settings: ROLLBACK });
    const tagwire = await judging(argo);
    await argo.stall('check:1');
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'progressing', 'still syncing', { record: 'the first of two sync waves' });
    await argo.heal('check:1');
    const { live } = await tagwire.finds(app, 'healthy', READY, { record: 'the last of two sync waves' });
    expect(live.workloads.map(({ name }) => name)).toEqual(['app', 'worker']);
  });

  it('has no break when it is scaled up, evicted or scaled to zero', async ({ argo }) => {
    const app = await argo.deploy('shop', { settings: ROLLBACK });
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    const { since } = (await tagwire.finds(app, 'healthy', READY)).live;
    const scale = (replicas) => argo.cluster.patch('Deployment', `${app.name}/app`, { spec: { replicas } });
    async function staysHealthy(record: string, shown: string) {
      await tagwire.until(
        app,
        ({
          live: {
            workloads: [{ ready, desired }],
          },
        }) => `${ready} of ${desired}` === shown,
      );
      expect((await tagwire.finds(app, 'healthy', '', { record, healthySince: since })).live.since).toBe(
        since,
      );
    }
    const [{ metadata }] = await app.pods();
    await scale(3);
    await staysHealthy('a Deployment that an autoscaler has scaled up', '3 of 3');
    await argo.cluster.request('POST', `/api/v1/namespaces/${app.name}/pods/${metadata.name}/eviction`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: metadata.name },
    });
    await scale(2);
    await staysHealthy('a Deployment after an eviction', '2 of 2');
    expect((await app.pods()).map((pod) => pod.metadata.name)).not.toContain(metadata.name);
    await scale(0);
    await staysHealthy('a healthy Deployment that is scaled to zero', '0 of 0');
  });

  it('proves nothing while it has always been scaled to zero, and is not rolled back for that', async ({
    argo,
  }) => {
    const app = await argo.create('shop', {
      files: manifestsOf('shop', deployment('app', argo.image('shop'), { replicas: 0 })),
      settings: ROLLBACK,
    });
    await app.until(({ status }) => status.sync.status === 'Synced');
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'unknown', 'is scaled to zero', { record: 'a Deployment with no replicas' });
    await argo.cluster.patch('Deployment', `${app.name}/app`, { spec: { replicas: 1 } });
    await wentWell(tagwire);
  });

  it('is healthy in a DaemonSet', async ({ argo }) => {
    const app = await argo.deploy('shop', {
      files: manifestsOf('shop', daemonSet('agent', argo.image('shop'))),
    });
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    const { live } = await tagwire.finds(app, 'healthy', READY, {
      record: 'a DaemonSet that has rolled out',
    });
    expect(live.workloads).toMatchObject([{ kind: 'DaemonSet', ready: 1, desired: 1 }]);
  });

  it("in an operator's resource waits for the operator, however slow", async ({ argo }) => {
    const database = {
      apiVersion: 'operators.test/v1',
      kind: 'Database',
      metadata: { name: 'db' },
      spec: { containers: [{ name: 'db', image: argo.image('shop') }] },
    };
    const app = await argo.create('shop', { files: manifestsOf('shop', database), settings: ROLLBACK });
    async function operate() {
      const { apiVersion, kind, metadata, spec } = await eventually(() =>
        argo.cluster.get('Database', `${app.name}/db`),
      );
      const made = statefulSet('db', spec.containers[0].image);
      const ownerReferences = [{ apiVersion, kind, name: 'db', uid: metadata.uid }];
      await argo.cluster.apply({ ...made, metadata: { name: 'db', namespace: app.name, ownerReferences } });
    }
    await operate();
    await app.deploys('shop:1.0.0');
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'progressing', 'An operator may have yet to replace them', {
      record: "an operator's resource, before the operator acts",
    });
    await operate();
    await wentWell(tagwire);
  });
});
