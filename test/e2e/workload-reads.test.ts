import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { inParallel, range } from '../support/fleet.ts';
import { startGateway } from '../support/gateway.ts';
import { startClusterWithPods } from '../support/kubelet.ts';
import { deployment } from '../support/manifests.ts';
import { eventually } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

const isOfWorkloads = ({ url }) => /\/(deployments|pods)\b/.test(url);

// The tests play Argo CD, so that hundreds of Applications cost no more than their pods.
describe.skipIf(lacks('kube-apiserver', 'kube-controller-manager', 'docker-registry'))(
  'reading workloads',
  () => {
    let kube, registry;
    beforeAll(async () => {
      [kube, registry] = await Promise.all([startClusterWithPods({ argocd: true }), startRegistry()]);
      await kube.project('default', { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] });
    });

    /** Applications of one image, with a Deployment each in the namespace of that name. */
    async function fleet(image: string, count: number, specOf = (_index: number) => ({})) {
      const names = range(0, count).map((index) => `${image}-${index}`);
      await registry.push(image, '1.0.0');
      const destination = { server: 'https://kubernetes.default.svc', namespace: image };
      await inParallel(names, (name) =>
        kube.create(
          watching(`argocd/${name}`, `registry.test/${image}:1.0.0`, {
            labels: { image },
            destination,
            syncPolicy: { automated: {} },
            ...specOf(names.indexOf(name)),
          }),
        ),
      );

      async function sync() {
        await inParallel(names, async (name) => {
          const { source } = (await kube.get('Application', `argocd/${name}`)).spec;
          await eventually(() =>
            kube.apply({
              ...deployment(name, source.kustomize.images[0]),
              metadata: { namespace: image, name },
            }),
          );
          const time = new Date().toISOString();
          const status = {
            reconciledAt: time,
            health: { status: 'Healthy', lastTransitionTime: time },
            summary: { images: source.kustomize.images },
            sync: { status: 'Synced', comparedTo: { source, destination } },
            resources: [{ group: 'apps', kind: 'Deployment', namespace: image, name }],
          };
          await kube.patch('Application', `argocd/${name}`, { status });
        });
        const isDone = ({ metadata, status }) =>
          status.observedGeneration === metadata.generation &&
          status.replicas === 1 &&
          status.updatedReplicas === 1 &&
          status.readyReplicas === 1;
        await eventually(async () => (await kube.list('Deployment', image)).every(isDone), 'the rollouts');
      }
      await sync();

      const settings = {
        argocd: [{ kubeconfig: `file:${kube.kubeconfig}`, selector: `image=${image}` }],
        registries: [{ prefix: 'registry.test', api_url: registry.url }],
      };
      const tagwire = timeline(settings);
      return {
        ...tagwire,
        names,
        states: () => Promise.all(names.map(async (name) => (await tagwire.result(name)).live.state)),
        /** Writes 1.1.0, rolls it out, and leaves tagwire's clock after that. */
        async release() {
          await registry.push(image, '1.1.0');
          await tagwire.push(`registry.test/${image}:1.1.0`);
          await sync();
          tagwire.clock.advance(Date.now() - tagwire.clock.now() + 10 * SECOND);
          tagwire.requests.length = 0;
        },
      };
    }

    it('takes a few lists for 200 Applications of a namespace, and none in a quiet sweep before or after', async () => {
      const tagwire = await fleet('many', 200);
      await tagwire.sweep();
      expect(tagwire.requests.filter(isOfWorkloads)).toEqual([]);

      await tagwire.release();
      const batches = tagwire.waiting.length;
      await tagwire.run();
      const { live } = await tagwire.result('many-199');
      expect([live.state, live.workloads.length]).toEqual(['healthy', 1]);
      // The writes end in several batches, each with a look of its own.
      expect(batches).toBeLessThan(20);
      expect(tagwire.requests.filter(isOfWorkloads).length).toBeLessThanOrEqual(5 * batches);

      await tagwire.run(MINUTE);
      tagwire.requests.length = 0;
      await tagwire.sweep();
      expect([tagwire.requests.filter(isOfWorkloads), (await tagwire.result('many-199')).live]).toEqual([
        [],
        live,
      ]);
    }, 600_000);

    async function registered(name: string, server: string) {
      await kube.secret(
        `argocd/${name}`,
        { name, server, config: JSON.stringify({ bearerToken: kube.token }) },
        { argo: 'cluster' },
      );
      return { destination: { name, namespace: name } };
    }

    it('judges the others while a cluster hangs, asks that no more for a while, and goes by its Application', async () => {
      const silent = await startStandIn(() => 'hang');
      const elsewhere = await registered('hanging', silent.url);
      const tagwire = await fleet('hanging', 2, (index) => (index === 0 ? elsewhere : {}));
      await tagwire.release();
      const following = tagwire.run();
      await eventually(async () => (await tagwire.states())[1] === 'healthy');
      expect((await tagwire.states())[0]).toBe('pending');

      await following;
      expect((await tagwire.result('hanging-0')).live).toMatchObject({
        state: 'healthy',
        detail: expect.stringContaining('by the Application alone'),
      });
      expect(silent.requests).toHaveLength(1);
    });

    it('is pending through an outage of a cluster that it has read, and has lost no time of health after it', async () => {
      const gateway = await startGateway(kube.url, { ca: kube.ca });
      const [elsewhere, annotations] = [
        await registered('flaky', gateway.url),
        { settings: { rollback: '30m' } },
      ];
      const tagwire = await fleet('flaky', 1, () => ({ ...elsewhere, ...annotations }));
      await tagwire.release();
      await tagwire.run();
      const { since } = (await tagwire.result('flaky-0')).live;

      gateway.intercept = () => ({ status: 503 });
      await tagwire.run(3 * MINUTE);
      expect(await tagwire.result('flaky-0')).toMatchObject({
        outcome: 'updated',
        live: { state: 'pending', detail: expect.stringContaining('503') },
      });
      gateway.intercept = undefined;
      await tagwire.run(MINUTE);
      expect((await tagwire.result('flaky-0')).live).toMatchObject({ state: 'healthy', since });
    });

    it("reads nothing for a tenant whose status names another team's namespace", async () => {
      await kube.project('tenant', { sourceRepos: ['*'], destinations: [{ server: '*', namespace: 'own' }] });
      const tagwire = await fleet('foreign', 1, () => ({ project: 'tenant' }));
      await tagwire.release();
      await tagwire.run();
      expect([
        tagwire.requests.filter(isOfWorkloads),
        (await tagwire.result('foreign-0')).live.workloads,
      ]).toEqual([[], undefined]);
    });
  },
);
