import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { fromBase64, mapValues } from '../../lib/adapters/clusters/resources.ts';
import { syncClusters } from '../../lib/runtime/clusters.ts';
import { IN_CLUSTER, OF_CROSSPLANE, ofClusterApi } from '../support/access.ts';
import { eksArn, OTHER_ACCOUNT, OTHER_ROLE, startEks } from '../support/eks.ts';
import { looseCrd } from '../support/kubernetes-crds.ts';
import { applyRbac, tagwireKubeconfig } from '../support/kubernetes-rbac.ts';
import { base64, kubeconfigOf, startKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { testConfig, testPlatform } from '../support/platform.ts';
import { lacks } from '../support/tools.ts';

const RULE = { kind: 'cluster-api', namespaces: ['fleet'] };
const EKS = { exec: { command: 'aws', args: ['eks', 'get-token', '--cluster-name', 'prod'] } };

const kubeconfigFor = (name, user: object = { token: `token-of-${name}` }, cluster = {}) =>
  kubeconfigOf(
    { server: `https://${name}.test`, 'certificate-authority-data': base64('CA'), ...cluster },
    user,
  );

describe.skipIf(lacks('kube-apiserver', 'etcd', 'openssl'))(
  'registering clusters on a real API server, with the shipped RBAC',
  () => {
    let hub: Kubernetes;
    let kubeconfig: string;

    beforeAll(async () => {
      hub = await startKubernetes();
      kubeconfig = await tagwireKubeconfig(hub);
      await hub.installCrd(looseCrd('cluster.x-k8s.io/v1beta1', 'Cluster'));
      for (const name of ['argocd-cluster', 'register-clusters']) await applyRbac(hub, name);
      await applyRbac(hub, 'discover-clusters', 'fleet');
    });

    afterEach(async () => {
      for (const kind of ['Secret', 'Cluster']) {
        for (const { metadata } of await hub.list(kind))
          await hub.delete(kind, `${metadata.namespace}/${metadata.name}`);
      }
    });

    /** `before` may stand in for a request, or act just before it. */
    async function results(discover = [RULE], { before, ...settings }: any = {}) {
      const real = testPlatform();
      const platform = {
        ...real,
        http: { request: async (request) => (await before?.(request)) ?? real.http.request(request) },
      };
      const found = await syncClusters(
        testConfig({ argocd: { kubeconfig }, clusters: { discover, register: true }, ...settings }),
        platform,
      );
      expect(JSON.stringify([found, real.logs])).not.toContain('token-of-');
      return found;
    }
    const sync = async (...args) =>
      (await results(...args)).map(({ cluster, outcome }) => `${cluster} ${outcome}`);
    const capi = (name, value = kubeconfigFor(name)) =>
      hub.secret(`fleet/${name}-kubeconfig`, { value }, ofClusterApi(name));
    const clusterObject = (name, labels = {}) =>
      hub.apply({ kind: 'Cluster', metadata: { namespace: 'fleet', name, labels } });
    const byHand = (name, data) => hub.secret(`argocd/${name}`, data, { argo: 'cluster' });

    async function read(name) {
      const secret = await hub.get('Secret', `argocd/${name}`);
      if (!secret) return undefined;
      const { config = '{}', ...data } = mapValues(secret.data, fromBase64);
      return {
        ...data,
        config: JSON.parse(config),
        labels: secret.metadata.labels,
        version: secret.metadata.resourceVersion,
      };
    }

    it("registers by ARN for AWS's managed Argo CD, where the cloud login is allowed", async () => {
      // Only compared, and never connected to.
      const endpoint = (id) => `https://${id}.gr7.us-west-2.eks.example.test`;
      const [b, c] = [eksArn('real-b', 'us-west-2'), eksArn('real-c', 'us-west-2', OTHER_ACCOUNT)];
      await startEks({ [b]: endpoint('B'), [c]: endpoint('C') });
      const cloud = { aws: { clusterRoles: [OTHER_ROLE] } };
      const trusting = () => sync([{ ...RULE, cloudLogin: true, project: 'fleet' }], { cloud });
      await capi('b', kubeconfigFor('b', undefined, { server: endpoint('b') }));
      expect(await trusting()).toEqual(['b created']);

      await byHand('hub', { name: 'hub', server: eksArn('hub') });
      await capi('c', kubeconfigFor('c', undefined, { server: endpoint('c') }));
      await capi('metal');
      expect((await results())[1].message).toContain('cloudLogin: true');
      expect(await trusting()).toEqual(['b updated', 'c created', 'metal failed']);
      expect(await read('cluster-b')).toMatchObject({ server: b, project: 'fleet' });
      expect((await read('cluster-b')).config).toEqual({ tlsClientConfig: {} });
      expect(await read('cluster-c')).toMatchObject({ server: c });
      expect((await hub.get('Secret', 'argocd/cluster-c')).data.config).toBeUndefined();
      expect(await trusting()).toEqual(['b unchanged', 'c unchanged', 'metal failed']);

      await hub.delete('Secret', 'argocd/cluster-c');
      await byHand('pointer', { name: 'c', existingKubeconfigSecret: 'fleet/c-kubeconfig' });
      expect([(await trusting())[0], (await read('pointer')).server]).toEqual(['c updated', c]);
    });

    it('waits for a secret, creates one with the listed labels, follows rotation, and removes it at the end', async () => {
      const rules = [{ ...RULE, project: 'fleet', labels: ['env', 'region'] }];
      await clusterObject('b', { env: 'prod', region: 'eu', owner: 'me' });
      await hub.secret('fleet/b-ca', { 'tls.key': 'key' }, ofClusterApi('b'));
      expect(await sync(rules)).toEqual(['b waiting']);

      await capi('b');
      expect(await sync(rules)).toEqual(['b created']);
      const created = await read('cluster-b');
      expect(created).toEqual({
        name: 'b',
        server: 'https://b.test',
        project: 'fleet',
        config: { bearerToken: 'token-of-b', tlsClientConfig: { caData: base64('CA') } },
        labels: {
          'argocd.argoproj.io/secret-type': 'cluster',
          'app.kubernetes.io/managed-by': 'tagwire',
          env: 'prod',
          region: 'eu',
        },
        version: expect.any(String),
      });
      expect([await sync(rules), await read('cluster-b')]).toEqual([['b unchanged'], created]);

      await capi(
        'b',
        kubeconfigFor('b', { 'client-certificate-data': base64('CERT'), 'client-key-data': base64('KEY') }),
      );
      await clusterObject('b', { env: 'test' });
      expect(await sync(rules)).toEqual(['b updated']);
      const { config, labels } = await read('cluster-b');
      expect(config).toEqual({
        tlsClientConfig: { caData: base64('CA'), certData: base64('CERT'), keyData: base64('KEY') },
      });
      expect([labels.env, labels.region]).toEqual(['test', undefined]);

      await hub.delete('Secret', 'fleet/b-kubeconfig');
      await hub.delete('Cluster', 'fleet/b');
      expect([await sync(rules), await read('cluster-b')]).toEqual([['b removed'], undefined]);
    });

    it('keeps what others added or changed', async () => {
      const rules = [{ ...RULE, labels: ['env'] }];
      await Promise.all([capi('b'), clusterObject('b', { env: 'prod' })]);
      await sync(rules);
      const { config } = await read('cluster-b');
      const edited = {
        ...config,
        disableCompression: true,
        tlsClientConfig: { ...config.tlsClientConfig, serverName: 'api' },
      };
      const stringData = { shard: '2', server: 'https://balancer.test', config: JSON.stringify(edited) };
      await hub.patch('Secret', 'argocd/cluster-b', {
        metadata: { labels: { env: 'canary', team: 'x' } },
        stringData,
      });

      await capi('b', kubeconfigFor('b', { token: 'token-of-later' }));
      expect([await sync(rules), await sync(rules)]).toEqual([['b updated'], ['b unchanged']]);
      expect(await read('cluster-b')).toMatchObject({
        ...stringData,
        config: { ...edited, bearerToken: 'token-of-later' },
        labels: { env: 'canary', team: 'x' },
      });
    });

    it('loses no edit that a person makes while it works', async () => {
      await capi('b');
      await sync();
      await capi('b', kubeconfigFor('b', { token: 'token-of-later' }));
      const edit = { stringData: { config: '{"proxyUrl": "http://proxy.test"}' } };
      const before = async ({ method }) => {
        if (method === 'PATCH') await hub.patch('Secret', 'argocd/cluster-b', edit);
      };
      expect([await sync([RULE], { before }), await sync()]).toEqual([['b failed'], ['b updated']]);
      expect((await read('cluster-b')).config).toMatchObject({
        proxyUrl: 'http://proxy.test',
        bearerToken: 'token-of-later',
      });
    });

    it('fills in a secret with existingKubeconfigSecret, keeps the pointer, and never deletes it', async () => {
      await byHand('own-key', {
        name: 'one',
        server: 'https://one.test',
        existingKubeconfigSecret: 'fleet/one#admin.conf',
      });
      await byHand('in-config', {
        name: 'two',
        config: '{"existingKubeconfigSecret": "two", "bearerToken": "placeholder"}',
      });
      expect(await sync([])).toEqual(['two waiting', 'one waiting']);

      await hub.secret('fleet/one', {
        'admin.conf': kubeconfigFor('one', undefined, { server: 'https://localhost:8443' }),
      });
      await hub.secret('argocd/two', { kubeconfig: kubeconfigFor('two') });
      expect([await sync([]), await sync([])]).toEqual([
        ['two updated', 'one updated'],
        ['two unchanged', 'one unchanged'],
      ]);
      expect(await read('own-key')).toMatchObject({
        server: 'https://one.test',
        existingKubeconfigSecret: 'fleet/one#admin.conf',
        config: { bearerToken: 'token-of-one' },
      });
      expect(await read('in-config')).toMatchObject({
        server: 'https://two.test',
        config: { existingKubeconfigSecret: 'two', bearerToken: 'token-of-two' },
      });

      await hub.delete('Secret', 'argocd/two');
      expect(await sync([RULE])).toEqual(['two waiting', 'one unchanged']);
      expect(await read('in-config')).toBeDefined();
    });

    it('finds Crossplane secrets and any by selector and key, and passes over databases', async () => {
      await hub.secret('fleet/eks', { kubeconfig: kubeconfigFor('eks') }, OF_CROSSPLANE);
      await hub.secret(
        'fleet/parts',
        { endpoint: 'parts.test', port: '6443', clusterCA: 'CA', token: 'token-of-parts' },
        OF_CROSSPLANE,
      );
      await hub.secret('fleet/database', { endpoint: 'db.test', password: 'x' }, OF_CROSSPLANE);
      await hub.secret(
        'fleet/vc-lab',
        { 'admin.conf': kubeconfigFor('lab') },
        { labels: { app: 'vcluster' } },
      );
      await hub.patch('Secret', 'fleet/vc-lab', {
        metadata: { annotations: { 'tagwire/cluster-name': 'lab' } },
      });
      await hub.secret('elsewhere/hidden', { kubeconfig: kubeconfigFor('hidden') }, OF_CROSSPLANE);
      const rules = [
        { ...RULE, kind: 'crossplane' },
        { ...RULE, kind: 'secret', selector: 'app=vcluster', key: 'admin.conf' },
      ];
      expect(await sync(rules)).toEqual(['eks created', 'parts created', 'lab created']);
      expect((await read('cluster-parts')).server).toBe('https://parts.test:6443');
    });

    it('refuses a clash of name or server, in-cluster included, and leaves the other secret alone', async () => {
      await byHand('theirs', { name: 'taken', server: 'https://used.test:443/' });
      await hub.secret('argocd/cluster-squatted', { password: 'x' });
      const before = [await read('theirs'), await read('cluster-squatted')];
      const at = (server) => kubeconfigFor('x', undefined, { server });
      await Promise.all([
        capi('taken'),
        capi('in-cluster'),
        capi('squatted'),
        capi('a', at('https://used.test')),
        capi('b', at(`${IN_CLUSTER}:443`)),
      ]);
      await Promise.all([
        capi('twin-1', at('https://twin.test')),
        capi('twin-2', at('https://twin.test')),
        capi('sound'),
      ]);

      const found = await results();
      expect(found.filter(({ outcome }) => outcome !== 'failed')).toMatchObject([
        { cluster: 'sound', outcome: 'created' },
      ]);
      expect(found.find(({ cluster }) => cluster === 'a').message).toContain(
        'is also that of the cluster secret argocd/theirs',
      );
      expect([await read('theirs'), await read('cluster-squatted')]).toEqual(before);

      await capi('sound', at('https://used.test'));
      expect(await sync()).toContain('sound failed');
      expect((await read('cluster-sound')).server).toBe('https://sound.test');
    });

    it('hands out a cloud identity only with cloudLogin, and never a program or a file', async () => {
      await capi('eks', kubeconfigFor('eks', EKS));
      await capi('file', kubeconfigFor('file', { tokenFile: '/var/run/secrets/token' }));
      await capi('plain', kubeconfigFor('plain', undefined, { server: 'http://plain.test' }));
      await capi('program', kubeconfigFor('program', { exec: { command: '/bin/sh' } }));
      expect(
        (await results()).map(
          ({ message }) => /cloudLogin|no file|without TLS|no program/.exec(message)?.[0],
        ),
      ).toEqual(['cloudLogin', 'no file', 'without TLS', 'no program']);
      expect(await sync([{ ...RULE, cloudLogin: true }])).toEqual([
        'eks created',
        'file failed',
        'plain failed',
        'program failed',
      ]);
      expect((await read('cluster-eks')).config.awsAuthConfig).toEqual({ clusterName: 'prod' });
    });

    it('deletes nothing after a failed or partial listing, for a broken source, or outside its rules', async () => {
      await capi('b');
      await sync();
      await capi('b', 'not: [a kubeconfig');
      expect(await sync()).toEqual(['b failed']);

      await hub.delete('Secret', 'fleet/b-kubeconfig');
      const before = ({ url }) =>
        url.includes('/fleet/secrets') ? { url, status: 500, headers: {}, body: Buffer.alloc(0) } : undefined;
      expect(await sync([RULE], { before })).toEqual(['b unchanged', '(namespace fleet) failed']);
      expect(await sync([{ ...RULE, namespaces: ['fleet', 'forbidden'] }])).toEqual([
        'b unchanged',
        '(namespace forbidden) failed',
      ]);
      expect([await sync([]), await sync([RULE], { dryRun: true })]).toEqual([
        ['b unchanged'],
        ['b unchanged'],
      ]);
      expect(await sync()).toEqual(['b removed']);
    });

    it("leaves alone a person's copy of a secret that it created, and one that a later version wrote", async () => {
      await capi('b');
      await sync();
      const {
        metadata: { labels, annotations },
        data,
      } = await hub.get('Secret', 'argocd/cluster-b');
      const stringData = { name: 'copy', server: 'https://copy.test' };
      await hub.create({
        kind: 'Secret',
        metadata: { namespace: 'argocd', name: 'copy', labels, annotations },
        data,
        stringData,
      });
      await hub.delete('Secret', 'fleet/b-kubeconfig');
      expect(await sync()).toEqual(['b removed']);

      await capi('c');
      const later = { 'tagwire/registration': '{"version": 2}' };
      await hub.patch('Secret', 'argocd/copy', {
        metadata: { annotations: later },
        stringData: { existingKubeconfigSecret: 'fleet/c-kubeconfig' },
      });
      expect((await results([]))[0].message).toContain('written by a later tagwire');
    });
  },
);
