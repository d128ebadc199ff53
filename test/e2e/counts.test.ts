import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { createDynamoStore } from '../../lib/adapters/store/dynamodb.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import { gitLane } from '../../lib/flows/lanes.ts';
import { listPending, watchesIn } from '../../lib/flows/store/pending.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { tableInMemory } from '../support/dynamodb-stand-in.ts';
import { countSweep, fleetMember, inParallel, range } from '../support/fleet.ts';
import { startGateway, withTokens } from '../support/gateway.ts';
import { isPush, startGitServer } from '../support/git-server.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { eventually } from '../support/processes.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { startRegistry } from '../support/registry.ts';
import { startAwsStandIn } from '../support/stack-stand-in.ts';
import { lacks } from '../support/tools.ts';
import { inProcess, watching } from '../support/world.ts';

const [APPLICATIONS, IMAGES, BRANCHES] = [600, 60, 4];

describe.skipIf(lacks('kube-apiserver', 'docker-registry', 'git'))('what work costs', () => {
  let kube, registry, git, settings;
  beforeAll(async () => {
    [kube, registry, git] = await Promise.all([startKubernetes(), startRegistry(), startGitServer()]);
    const gateway = await startGateway(registry.url);
    gateway.intercept = withTokens(gateway.url);
    settings = {
      argocd: [{ kubeconfig: `file:${kube.kubeconfig}` }],
      registries: [{ prefix: 'registry.test', api_url: gateway.url }],
    };
  });

  // Each test has a new store, which the mark of the one before would call lost.
  beforeEach(() => kube.delete('ConfigMap', 'argocd/'));

  it('a sweep of 600 Applications with nothing new, also with git ahead of the pods', async () => {
    const repositories = await Promise.all(
      range(0, BRANCHES).map((index) => git.createRepository(`fleet-${index}.git`)),
    );
    const pushAll = (tag) =>
      inParallel(range(0, IMAGES), (index) => registry.push(`image-${index}`, tag, { build: tag }));
    await inParallel(range(0, APPLICATIONS), (index) =>
      kube.create(
        fleetMember(
          index,
          repositories.map(({ url }) => url),
        ),
      ),
    );
    const first = queuedStack(settings, { budgetMs: 600_000 });

    for (const [tag, outcome] of [
      ['1.0.0', 'unchanged'],
      ['1.1.0', 'updated'],
    ]) {
      await pushAll(tag);
      await first.sweep();
      expect(Object.values(await first.results()).filter((one) => one.outcome === outcome)).toHaveLength(
        APPLICATIONS,
      );

      const byKey: string[] = [];
      const get = (partition, keys) => (byKey.push(...keys), first.store.get(partition, keys));
      const counts = await countSweep(queuedStack(settings, { store: { ...first.store, get } }));
      if (outcome === 'unchanged') expect(byKey.length).toBeLessThan(APPLICATIONS / 10);
      // A process that has just started learns the registry's challenge from one refused listing.
      expect(counts).toMatchObject({
        listings: IMAGES + 1,
        tokens: IMAGES,
        registryRequests: 2 * IMAGES + 1,
        gitFetches: 0,
      });
      expect(counts.kubernetesRequests).toBeLessThanOrEqual(30 + 3 * counts.shards);
      expect(counts.gitLookups).toBeGreaterThanOrEqual(BRANCHES);
      expect(counts.gitLookups).toBeLessThanOrEqual(BRANCHES * counts.shards);
      // Until the process knows a git server's protocol, a ref lookup is two requests.
      expect(counts.gitRequests).toBeLessThanOrEqual(2 * BRANCHES * counts.shards);
      expect(counts.storeWrites).toBe(1 + 2 * counts.shards);
    }
  }, 600_000);

  it('a sweep with half of them promoted asks no more of the cluster or the registries', async () => {
    const stack = queuedStack(settings, { budgetMs: 600_000 });
    await stack.sweep();
    const before = await countSweep(queuedStack(settings, { store: stack.store }));
    await inParallel(range(0, APPLICATIONS / 2), (pair) =>
      kube.patch('Application', `argocd/app-${2 * pair}`, {
        metadata: { annotations: { 'tagwire/promote-from': `app-${2 * pair + 1}` } },
      }),
    );
    // The upstreams take it and their pods never do, so each promoted Application has a version to wait for.
    await inParallel(range(0, IMAGES), (index) =>
      registry.push(`image-${index}`, '1.2.0', { build: '1.2.0' }),
    );
    await stack.sweep();
    expect(Object.values(await stack.results()).filter((one) => one.reason === 'not-promoted')).toHaveLength(
      APPLICATIONS / 2,
    );
    await stack.sweep();
    expect(await countSweep(queuedStack(settings, { store: stack.store }))).toMatchObject({
      kubernetesRequests: expect.toSatisfy((count) => count <= Math.max(before.kubernetesRequests, 22)),
      registryRequests: before.registryRequests,
      gitFetches: 0,
    });
  }, 600_000);

  it('one push that moves 200 Applications in one repository: one commit and one push', async () => {
    const repository = await git.createRepository('one.git');
    await inParallel(range(0, 200), (index) =>
      kube.create(watching(`argocd/one-${index}`, 'registry.test/one:1.0.0', { repoURL: repository.url })),
    );
    await registry.push('one', '1.1.0');
    git.requests.splice(0);
    const stack = queuedStack(settings);
    stack.push('registry.test/one:1.1.0');
    await stack.idle();
    expect((await repository.commits()).map(({ files }) => files.length)).toEqual([200, 1]);
    expect(git.requests.filter(isPush)).toHaveLength(1);
  });

  it('50 different images pushed at once to one repository: what arrives during a commit makes the next one', async () => {
    const repository = await git.createRepository('burst.git');
    await inParallel(range(0, 50), async (index) => {
      await kube.create(
        watching(`argocd/burst-${index}`, `registry.test/burst-${index}:1.0.0`, { repoURL: repository.url }),
      );
      await registry.push(`burst-${index}`, '1.1.0');
    });
    const stack = queuedStack(settings);
    const pending = async () => watchesIn(await listPending(stack.store, gitLane(repository.url, 'main')));
    git.intercept = async (request) => {
      if (!isPush(request)) return;
      git.intercept = undefined;
      await eventually(async () => (await pending()).length === 50, 'every push to be checked');
    };
    for (const index of range(0, 50)) stack.push(`registry.test/burst-${index}:1.1.0`);
    await stack.idle();
    const commits = (await repository.commits()).slice(0, -1);
    expect(commits.flatMap(({ files }) => files)).toHaveLength(50);
    expect(commits.length).toBeLessThanOrEqual(2);
  });

  /** The settings of an instance that has only one new Application, for whose image there is an update. */
  async function alone(name) {
    const app = watching(`argocd/${name}`, `registry.test/${name}:1.0.0`);
    await kube.create({ ...app, metadata: { ...app.metadata, labels: { only: name } } });
    await registry.pushEach(name, '1.0.0', '1.1.0');
    return { ...settings, argocd: [{ ...settings.argocd[0], selector: `only=${name}` }] };
  }
  it('a push to an Application that was swept: 26 calls of the table, with its Event', async () => {
    const table = tableInMemory();
    const aws = await startAwsStandIn((operation, input) => table[operation](input));
    const store = createDynamoStore('store', SYSTEM_CLOCK, new DynamoDBClient(aws.client));
    const stack = queuedStack(await alone('counted'), { store });
    await stack.sweep();
    await registry.push('counted', '1.2.0');
    aws.calls.length = 0;
    stack.push('registry.test/counted:1.2.0');
    await stack.idle();
    const kindOf = ({ input }) =>
      /"(?:pk|:partition)":\{"S":"(?:#.#)?([a-z-]+)/.exec(JSON.stringify(input))[1];
    const counts = [...groupBy(aws.calls, kindOf)].map(([kind, { length }]) => [kind, length]);
    expect(Object.fromEntries(counts)).toEqual({
      digests: 1,
      'manifest-kinds': 2,
      senders: 1,
      watchers: 1,
      pending: 3,
      pauses: 3,
      orders: 3,
      records: 4,
      statuses: 2,
      'status-changes': 1,
      journal: 1,
      'journal-positions': 1,
      outbox: 4,
    });
  });

  const listsIn = (requests) =>
    requests.filter(({ url }) => url.includes('/applications?')).map(({ url }) => new URL(url).search);

  it("a deployment's sweep lists from the cache, and its write reads the Application and then the registry", async () => {
    const stack = queuedStack(await alone('scheduled'));
    await stack.sweep();
    expect(listsIn(stack.requests)).toEqual(['?resourceVersion=0&labelSelector=only%3Dscheduled']);
    const steps = stack.requests
      .filter(({ url }) => /applications\/scheduled|tags\/list/.test(url))
      .map(({ service, method = 'GET' }) => `${method} ${service}`);
    expect(steps.slice(-3)).toEqual(['GET cluster', 'GET registry', 'PATCH cluster']);
  });

  it("a command's sweep lists from etcd, so that it sees what was just applied", async () => {
    const tagwire = inProcess(await alone('by-hand'));
    const request = vi.spyOn(tagwire.platform.http, 'request');
    expect(await tagwire.sweep()).toMatchObject([{ outcome: 'updated' }]);
    expect(listsIn(request.mock.calls.flat())).toEqual(['?limit=250&labelSelector=only%3Dby-hand']);
  });
});
