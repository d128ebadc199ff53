import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { hasReachedTarget } from '../../lib/core/ledger/versions.ts';
import { unique } from '../../lib/core/model/collections.ts';
import { BRANCH_HEADS, LEDGER, pendingIn, targetsIn } from '../../lib/flows/store/partitions.ts';
import { createAuthority } from '../support/certificates.ts';
import { startGateway } from '../support/gateway.ts';
import { isPush, startGitServer } from '../support/git-server.ts';
import { base64, kubeconfigOf, startKubernetes } from '../support/kubernetes.ts';
import { testClock } from '../support/platform.ts';
import { tempFolder } from '../support/processes.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { startReceiver } from '../support/receiver.ts';
import { startRegistry } from '../support/registry.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

const [APPLICATIONS, REPOSITORIES, PUSHES] = [100, 20, 250];
const PUSHES_PER_NOTE = 25;
const PACE = 0.01;
const SHARED_FILE = 'values.yaml';
const NEVER = new Promise(() => {});

/** The seed fixes the stream of choices; the scheduler decides which request meets which. */
function dice(seed) {
  const rolls = fc.sample(fc.noBias(fc.nat(999_999)), { seed, numRuns: 100_000 });
  let next = 0;
  const below = (limit) => rolls[next++ % rolls.length] % limit;
  return { below, chance: (percent) => below(1000) < percent * 10 };
}

function chaos({ below, chance }) {
  const counts = { refusals: 0, hangs: 0, lostReplies: 0, deaths: 0, duplicates: 0 };

  /** A server refuses or hangs, half the time after it has done what was asked. One write in ten loses its reply. */
  async function intercept(request, serve) {
    const { method, headers } = request;
    if ((method === 'PATCH' || isPush(request)) && chance(10)) {
      counts.lostReplies += 1;
      await serve();
      return chance(50) ? 'reset' : { status: 504 };
    }
    const fault = headers['x-hang'] ? 'hangs' : chance(4) && 'refusals';
    if (!fault) return undefined;
    counts[fault] += 1;
    if (chance(50)) await serve();
    return fault === 'hangs' ? 'hang' : { status: [429, 500, 502, 503][below(4)] };
  }

  /** One invocation in six dies, just before or just after one of its calls, and is never heard of again. */
  const around = (run) =>
    new Promise((resolve, reject) => {
      let callsLeft = chance(16) ? 1 + below(40) : Infinity;
      const mortal =
        (call) =>
        async (...args) => {
          if (--callsLeft > 0) return call(...args);
          if (callsLeft < 0) return NEVER;
          if (chance(50)) await call(...args).catch(() => {});
          counts.deaths += 1;
          reject(new Error('The worker died'));
          return NEVER;
        };
      const wrap = (port) =>
        Object.fromEntries(Object.entries(port).map(([name, call]) => [name, mortal(call)]));
      run(({ http, store, queues }) => {
        // The request that is to hang gets a short timeout, so that the test need not wait out the real one.
        const request = (sent) =>
          http.request(
            chance(0.5) ? { ...sent, timeoutMs: 50, headers: { ...sent.headers, 'x-hang': 'yes' } } : sent,
          );
        return { http: wrap({ request }), store: wrap(store), queues: wrap(queues) };
      }).then(resolve, reject);
    });

  function copies() {
    const lags = Array.from({ length: chance(15) ? 2 : 1 }, () => (chance(30) ? below(30_000) : 0));
    counts.duplicates += lags.length - 1;
    return lags;
  }
  return { counts, intercept, around, copies };
}

/** A store that notes each version of ours as its record has it in the target, and the cache at each branch head. */
function watchedStore(clock) {
  const store = createMemoryStore(clock);
  const [recorded, caches] = [new Set<string>(), [] as any[]];
  async function update(partition, keys, change) {
    const entries = await store.update<any>(partition, keys, change);
    for (const [
      key,
      {
        records: [{ versions }],
      },
    ] of partition === LEDGER ? entries : []) {
      for (const { version } of versions.filter((entry) => entry.write && hasReachedTarget(entry)))
        recorded.add(`${key.split('/')[2]} ${version.tag}`);
    }
    return entries;
  }
  async function put(partition, entries) {
    await store.put(partition, entries);
    for (const { key, value: head } of partition === BRANCH_HEADS ? entries : []) {
      const targets = [...(await store.list(targetsIn(key))).values()];
      const trusted = targets.filter(({ reading }) => reading);
      caches.push({ commit: head.commit, targets: trusted });
    }
  }
  return { store: { ...store, update, put }, recorded, caches };
}

/**
 * Three in ten are written to a file of their own, and two to one shared file, where pairs share a value.
 * The others are patched. One in ten has a rollback period, and so is followed.
 */
function applicationAt(index, repoURL) {
  const name = `app-${index}`;
  const isShared = index >= 30 && index < 50;
  const image = isShared ? index % 10 : index % REPOSITORIES;
  const settings = {
    ...(index % 10 === 0 && { rollback: '1m' }),
    ...(isShared && {
      'write-back-target': `helmvalues:/${SHARED_FILE}`,
      'app.helm.image-spec': `image${image}`,
    }),
  };
  const file = index < 50 && (isShared ? SHARED_FILE : `${name}/.argocd-source-${name}.yaml`);
  const options = { repoURL: file ? repoURL : undefined, helm: isShared, settings };
  return {
    name,
    image,
    file,
    manifest: watching(`argocd/${name}`, `registry.test/image-${image}:1.0.0`, options),
  };
}

const tagsIn = (text, image) =>
  [...text.matchAll(new RegExp(`image-${image}:([\\d.]+)`, 'g'))].map(([, tag]) => tag);
const linesWith = (text, start) =>
  text
    .split('\n')
    .filter((line) => line.startsWith(start))
    .join('\n');
const withFirstCoOwner = (line) => line.replace(/^app-4(\d) /, 'app-3$1 ');
const patchOf = (tag) => Number(tag.split('.')[2]);

it.skipIf(lacks('kube-apiserver', 'docker-registry', 'git'))(
  'loses no update, commit, record or notification in 250 pushes, whatever fails, with no sweep to repair it',
  async () => {
    const random = dice(2026);
    const { counts, intercept, around, copies } = chaos(random);
    const [kube, registry, git, authority] = await Promise.all([
      startKubernetes(),
      startRegistry(),
      startGitServer(),
      createAuthority(),
    ]);
    const toRegistry = await startGateway(registry.url);
    const toCluster = await startGateway(kube.url, { ca: kube.ca, tls: await authority.issue() });
    const values = Array.from(
      { length: 10 },
      (_, image) => `image${image}: registry.test/image-${image}:1.0.0\n`,
    );
    const repository = await git.createRepository('deploy.git', { [SHARED_FILE]: values.join('') });
    const receiver = await startReceiver();
    // A receiver that fails has not taken the message.
    receiver.answer = (request) => intercept(request, () => {});

    const apps = Array.from({ length: APPLICATIONS }, (_, index) => applicationAt(index, repository.url));
    for (const { manifest } of apps) await kube.create(manifest);

    const patched: any[] = [];
    toRegistry.intercept = git.intercept = intercept;
    toCluster.intercept = async (request, forward) => {
      // The whole Application, in place of its metadata, tells what each patch made of it.
      if (request.method === 'PATCH') request.headers.accept = 'application/json';
      async function serve() {
        const answer = await forward();
        if (request.method === 'PATCH' && answer.status === 200) patched.push(JSON.parse(answer.body));
        return answer;
      }
      return (await intercept(request, serve)) ?? serve();
    };

    const kubeconfig = join(tempFolder(), 'kubeconfig');
    writeFileSync(
      kubeconfig,
      kubeconfigOf(
        { server: toCluster.url, 'certificate-authority-data': base64(authority.ca) },
        { token: kube.token },
      ),
    );
    const settings = {
      argocd: [{ kubeconfig: `file:${kubeconfig}` }],
      registries: [{ prefix: 'registry.test', api_url: toRegistry.url }],
      notifications: [{ type: 'webhook', url: 'env:HOOK' }],
    };
    // The clock runs as fast as the delays do, which would leave an invocation no time before its deadline.
    const clock = { ...testClock(), sleep: (ms) => sleep(ms * PACE) };
    const { store, recorded, caches } = watchedStore(clock);
    const timing = { clock, pace: PACE, movesClock: true, budgetMs: Infinity };
    const stack = queuedStack(settings, { ...timing, store, around, copies, env: { HOOK: receiver.url } });

    const newest = Array.from({ length: REPOSITORIES }, () => 0);
    const personal: string[] = [];
    let person = Promise.resolve();
    const addNote = async () =>
      void personal.push(await repository.commit({ [`notes/${personal.length}.md`]: 'A note\n' }));
    for (let count = 0; count < PUSHES; count++) {
      if (count % PUSHES_PER_NOTE === 0) person = person.then(addNote);
      const image = random.below(REPOSITORIES);
      const tag = `1.0.${++newest[image]}`;
      await registry.push(`image-${image}`, tag, { build: 'same' });
      stack.push(`registry.test/image-${image}:${tag}`);
    }
    await person;
    // Nothing else stops a chain of messages, so this returns only if every one of them ends.
    await stack.idle();
    expect(stack.sent.filter(({ body }) => body.kind === 'due').length).toBeGreaterThan(10);
    for (const lane of unique(stack.sent.flatMap(({ body }) => body.lane ?? [])))
      expect((await store.list(pendingIn(lane))).size, `work left in ${lane}`).toBe(0);

    const [reached, results]: [string[], any] = [[], await stack.results()];
    for (const { name, image, file } of apps) {
      const steps = file
        ? linesWith(await repository.git('log', '--reverse', '--format=', '-p', 'main', '--', file), '+')
        : patched
            .filter(({ metadata }) => metadata.name === name)
            .sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion)
            .map(({ spec }) => spec.source.kustomize.images[0])
            .join();
      const tags = tagsIn(steps, image).filter((tag) => tag !== '1.0.0');
      const versions = tags.map(patchOf);
      expect(versions, `${name} never moved backwards`).toEqual(versions.toSorted((a, b) => a - b));
      // The scheduler makes each run different, so a failure has to tell its own cause.
      const traces = JSON.stringify({ result: results[`argocd/${name}`], deadLetters: stack.dead });
      expect(versions.at(-1), `${name} is on the newest tag (${traces})`).toBe(newest[image]);
      reached.push(...unique(tags).map((tag) => `${name} ${tag}`));
    }
    // Until both co-owners of a value have been read once, a write is on record with one of them alone.
    const byValue = (lines) => new Set(lines.map(withFirstCoOwner));
    expect(byValue([...recorded]), 'the versions in the ledger').toEqual(byValue(reached));
    const announced = receiver.told().filter((line) => line.startsWith('updated'));
    expect(announced.sort(), 'the versions announced').toEqual(
      [...recorded].sort().map((line) => `updated ${line}`),
    );

    expect(caches.flatMap(({ targets }) => targets).length).toBeGreaterThan(100);
    for (const { commit, targets } of caches) {
      const lines = await repository.git('grep', 'registry.test', commit);
      for (const { application, reading } of targets) {
        const { image, file } = apps.find(({ name }) => application === `argocd/${name}`)!;
        const fresh = tagsIn(linesWith(lines, `${commit}:${file}:`), image);
        expect(
          reading.versions.map(({ tag }) => tag),
          `the cache of ${application} at ${commit}`,
        ).toEqual(fresh);
      }
    }

    expect((await repository.commits()).map(({ id }) => id)).toEqual(expect.arrayContaining(personal));
    expect(
      (await repository.git('ls-tree', '--name-only', 'main', 'notes/')).trim().split('\n'),
    ).toHaveLength(personal.length);
    for (const [what, count] of Object.entries({ ...counts, commits: personal.length }))
      expect(count, what).toBeGreaterThan(4);
  },
  600_000,
);
