import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { collect } from '../../lib/adapters/clusters/client.ts';
import { idOf, keyOf, applicationSummary } from '../../lib/core/model/application.ts';
import { DOCKER_NAMING } from '../../lib/core/model/image.ts';
import { listWatched } from '../../lib/flows/read/watchers.ts';
import { faultOf, instancesFor, logIn, manifestOf, summaryOf, dockerConfig } from '../support/access.ts';
import { applyRbac, tagwireKubeconfig } from '../support/kubernetes-rbac.ts';
import { OPEN_PROJECT, startKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { eventually } from '../support/processes.ts';
import { lacks } from '../support/tools.ts';

const IMAGE = '/spec/source/kustomize/images/0';
const move = (from, to) => [
  { op: 'test', path: IMAGE, value: `registry.test/shop:${from}` },
  { op: 'replace', path: IMAGE, value: `registry.test/shop:${to}` },
];

describe.skipIf(lacks('kube-apiserver', 'etcd', 'openssl'))(
  'Argo CD through a real API server, with the shipped RBAC',
  () => {
    let hub: Kubernetes;
    let kubeconfig: string;
    const using = (settings = {}) => instancesFor({ argocd: { kubeconfig, ...settings } });
    const listed = async ({ argocd }) =>
      (await collect(argocd.listApplications()))
        .map(({ metadata }) => keyOf(metadata))
        .sort((a, b) => a.localeCompare(b));

    beforeAll(async () => {
      hub = await startKubernetes();
      kubeconfig = await tagwireKubeconfig(hub);
      await hub.create(manifestOf('argocd/web', { labels: { team: 'shop' } }));
      for (const key of ['team-a/web', 'team-b/web', 'other/web']) await hub.create(manifestOf(key));
      await applyRbac(hub, 'argocd-cluster');
      await applyRbac(hub, 'one-namespace', 'team-a');
    });

    describe('with namespaced rights only', () => {
      it("keeps to Argo CD's own namespace by default", async () => {
        const instance = using().open();
        expect(await listed(instance)).toEqual(['argocd/web']);
        expect(await instance.argocd.getApplication(idOf('team-a/web'))).toBeUndefined();
      });

      it('lists the namespaces that are named', async () => {
        const instance = using({ applicationNamespaces: ['team-a'] }).open();
        expect(await listed(instance)).toEqual(['argocd/web', 'team-a/web']);
        expect(instance.argocd.unreadable()).toEqual([]);
      });

      it('lists what it may, and reports each namespace and pattern that it may not', async () => {
        const instance = using({ applicationNamespaces: ['team-a', 'team-b', 'lab-*'] }).open();
        expect(await listed(instance)).toEqual(['argocd/web', 'team-a/web']);
        expect(instance.argocd.unreadable()).toEqual([
          { name: 'lab-*', isNamespace: true, message: expect.stringContaining('Name them one by one') },
          {
            name: 'team-b',
            isNamespace: true,
            message: expect.stringContaining('cannot list resource "applications"'),
          },
        ]);
      });

      it('fails when it may list nothing', async () => {
        const fault = await faultOf(listed(using({ namespace: 'other' }).open()));
        expect(fault).toMatchObject({ reason: 'cluster-refused', retryable: false });
      });

      it('patches one of two Applications of one name, and records an Event on it', async () => {
        const { argocd } = using({ applicationNamespaces: ['team-a'] }).open();
        const app = applicationSummary(await argocd.getApplication(idOf('team-a/web')));
        await argocd.patchApplication(app, move('1.0.0', '1.1.0'));
        const event = { id: 'abc123', type: 'Normal', reason: 'ImagesUpdated', message: 'x'.repeat(5000) };
        for (const _ of [1, 2]) await argocd.recordEvent(app, event);

        const imageOf = async (key) => (await hub.get('Application', key)).spec.source.kustomize.images[0];
        expect([await imageOf('team-a/web'), await imageOf('argocd/web')]).toEqual([
          'registry.test/shop:1.1.0',
          'registry.test/shop:1.0.0',
        ]);
        expect(await hub.list('Event', 'team-a')).toMatchObject([
          {
            reason: 'ImagesUpdated',
            involvedObject: { kind: 'Application', namespace: 'team-a', name: 'web', uid: app.uid },
          },
        ]);
      });

      it('reports a failed guard, and a deleted Application, as conflicts', async () => {
        const { argocd } = using().open();
        for (const key of ['argocd/web', 'argocd/gone']) {
          const fault = await faultOf(argocd.patchApplication(summaryOf(key), move('0.9.0', '2.0.0')));
          expect(fault).toMatchObject({ reason: 'write-conflict', retryable: true });
        }
      });

      it("does not take the server's validation for a conflict", async () => {
        const patch = [{ op: 'add', path: '/metadata/labels/team', value: 'not a label!' }];
        const fault = await faultOf(using().open().argocd.patchApplication(summaryOf('argocd/web'), patch));
        expect(fault).toMatchObject({
          reason: 'cluster-error',
          retryable: false,
          message: expect.stringContaining('Invalid value'),
        });
      });

      it('asks Argo CD to refresh', async () => {
        const { argocd } = using().open();
        await argocd.refresh(await argocd.getApplication(idOf('argocd/web')));
        expect((await hub.get('Application', 'argocd/web')).metadata.annotations).toEqual({
          'argocd.argoproj.io/refresh': 'normal',
        });
      });

      it("writes an ImageUpdater's status only over the version that it read", async () => {
        const spec = { applicationRefs: [{ namePattern: 'none', images: [{ alias: 'a', imageName: 'a' }] }] };
        await hub.create({ kind: 'ImageUpdater', metadata: { namespace: 'team-a', name: 'rules' }, spec });
        const { argocd } = using({ applicationNamespaces: ['team-a'] }).open();
        const [updater] = await argocd.imageUpdaters();
        await argocd.setImageUpdaterStatus(updater, { applicationsMatched: 3 });
        expect((await hub.get('ImageUpdater', 'team-a/rules')).status).toEqual({ applicationsMatched: 3 });
        expect(
          (await faultOf(argocd.setImageUpdaterStatus(updater, { applicationsMatched: 4 }))).reason,
        ).toBe('write-conflict');
      });

      it.each([
        ['by a short name in its annotation, and parses no other Application', 'nginx', ['team-a/proxy']],
        [
          'by an ImageUpdater resource, though it names no image itself',
          'redis',
          ['team-a/proxy', 'team-a/web'],
        ],
      ])('finds the watcher of a push %s', async (_, name, parsed) => {
        const images = [{ alias: 'cache', imageName: 'redis' }];
        const spec = { applicationRefs: [{ namePattern: 'web', images }] };
        await hub.create({ kind: 'ImageUpdater', metadata: { namespace: 'team-a', name: 'claim' }, spec });
        const proxy = manifestOf('team-a/proxy');
        await hub.create({
          ...proxy,
          metadata: { ...proxy.metadata, annotations: { 'tagwire/image-list': 'nginx' } },
        });
        onTestFinished(async () => {
          await Promise.all([
            hub.delete('ImageUpdater', 'team-a/claim'),
            hub.delete('Application', 'team-a/proxy'),
          ]);
        });

        const pushed = `docker.io/library/${name}`;
        const instance = using({ applicationNamespaces: ['team-a'] }).open();
        const watched = await listWatched({ naming: DOCKER_NAMING } as any, instance, [pushed]);
        expect([...watched.keys()].filter((key) => key.startsWith('team-a/'))).toEqual(parsed);
        expect(watched.get(parsed.at(-1)!)).toEqual([pushed]);
      });
    });

    describe('with rights across the cluster', () => {
      beforeAll(async () => {
        await applyRbac(hub, 'any-namespace');
        await hub.configMap('argocd/argocd-cmd-params-cm', {
          'application.namespaces': ' team-a , /^t.*-b$/',
        });
      });

      it("follows Argo CD's application.namespaces, unless applicationNamespaces is set", async () => {
        expect(await listed(using().open())).toEqual(['argocd/web', 'team-a/web', 'team-b/web']);
        expect(await listed(using({ applicationNamespaces: ['oth*'] }).open())).toEqual([
          'argocd/web',
          'other/web',
        ]);
      });

      it('narrows every read by the selector', async () => {
        const instance = using({ selector: 'team in (shop)' }).open();
        expect(await listed(instance)).toEqual(['argocd/web']);
        expect((await instance.argocd.listMetadata()).map(keyOf)).toEqual(['argocd/web']);
        expect(await instance.argocd.getApplication(idOf('team-a/web'))).toBeUndefined();
      });

      it('admits an Application only in a namespace that its project names', async () => {
        await hub.project('narrow', { ...OPEN_PROJECT, sourceNamespaces: ['team-a'] });
        const { access } = using().open();
        const admit = (key, project) =>
          access.admit(summaryOf(key, { project })).then(
            () => 'admitted',
            ({ reason }) => reason,
          );
        expect(await admit('team-a/web', 'narrow')).toBe('admitted');
        expect(await admit('argocd/web', 'narrow')).toBe('admitted');
        expect(await admit('team-b/web', 'narrow')).toBe('namespace-not-permitted');
        expect(await admit('argocd/web', 'missing')).toBe('project-not-found');
      });

      it('reads a fleet in pages, or from the cache in one request, and serves a whole batch with four more', async () => {
        await Promise.all(
          Array.from({ length: 300 }, (_, index) => hub.create(manifestOf(`argocd/app-${index}`))),
        );
        await hub.secret('argocd/regcred', dockerConfig({ 'registry.test': 'bot:pull-password' }));
        await eventually(
          async () => (await using().open().argocd.listMetadata()).length === 303,
          'the cache to fill',
        );
        const { open, requests } = using({ applicationNamespaces: ['team-*'] });
        const { argocd, access } = open();

        const apps = await collect(argocd.listApplications());
        expect([apps.length, requests.splice(0).length]).toEqual([303, 2]);
        expect(await collect(argocd.listApplications({ cached: true }))).toEqual(apps);
        expect(requests.splice(0)).toEqual([expect.stringMatching(/applications\?resourceVersion=0$/)]);
        expect(await argocd.listMetadata()).toHaveLength(303);
        expect(requests.splice(0)).toEqual([expect.stringMatching(/applications\?resourceVersion=0$/)]);

        await Promise.all(
          apps
            .map(applicationSummary)
            .filter(({ namespace }) => namespace === 'argocd')
            .map(async (app) => {
              await access.admit(app);
              await logIn(access, { app, pullSecret: 'pullsecret:argocd/regcred' });
              await access.gitLogin(app, 'https://git.test/acme/deploy.git', undefined);
            }),
        );
        expect(requests.map((url) => /[^/?]+(?=\?|$)/.exec(url)[0]).sort()).toEqual([
          'appprojects',
          'argocd-tls-certs-cm',
          'regcred',
          'secrets',
        ]);
      });

      it('finds no ImageUpdater resources, and does not warn, once their CRD is gone', async () => {
        await hub.delete('CustomResourceDefinition', 'imageupdaters.argocd-image-updater.argoproj.io');
        await eventually(
          async () =>
            (await hub.request('GET', '/apis/argocd-image-updater.argoproj.io/v1alpha1')).status === 404,
        );
        const { open, platform } = using();
        expect(await open().argocd.imageUpdaters()).toEqual([]);
        expect(platform.logs).toEqual([]);
      });
    });
  },
);
