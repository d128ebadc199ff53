import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { countSweep, fleetMember, inParallel, range, withHistory } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { watching } from '../support/world.ts';
import { assertEvents } from './events.ts';
import { atMost, medianRun, report, seconds, timed } from './figures.ts';
import { pushTimer } from './push-to-patch.ts';
import { startServe, withoutMark } from './serve.ts';

const GIT_REPOSITORIES = 4;
// Beside the fleet: three for the numbers of tags, and one whose patch is timed.
const LONE_APPLICATIONS = 4;

const METADATA_ONLY = {
  headers: { accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' },
};

/** Writes tags straight into Distribution's storage, since pushing 10,000 takes minutes. */
async function pushMany(registry, image: string, count: number) {
  const digest = await registry.push(image, '1.0.0');
  for (const patch of range(1, count)) {
    const folder = join(registry.directory, image, '_manifests/tags', `0.0.${patch}`, 'current');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'link'), digest);
  }
}

/** One fleet that grows from 50 to 5,000 Applications, and image repositories of 1,000 and 10,000 tags. */
export async function measureGrowth({ registry, registryUrl, gitea, cli, startStack }) {
  const kube = await startKubernetes();
  await kube.secret(
    'argocd/git',
    { url: gitea.url, username: gitea.user, password: gitea.token },
    { argo: 'repo-creds' },
  );
  const gitUrls = await inParallel(
    range(0, GIT_REPOSITORIES),
    async (index) => (await gitea.createRepository(`fleet-${index}`)).url,
  );
  const stack = await startStack(kube.kubeconfigFor());
  await stack.warmUp();

  let [size, minor] = [0, 0];
  async function growTo(count: number) {
    await inParallel(range(size / 10, count / 10), (image) =>
      registry.push(`image-${image}`, '1.0.0', { build: 'same' }),
    );
    await inParallel(range(size, count), (index) => kube.create(withHistory(fleetMember(index, gitUrls))));
    size = count;
  }
  /** From the webhook to the end of all its work: the patch, its Event, its record and the listing. */
  const pushTo = (image: string, runs: number) =>
    medianRun(runs, async () => {
      await registry.push(image, `1.${++minor}.0`);
      const run = await stack.measure(() => stack.push(`registry.test/${image}:1.${minor}.0`));
      const { images } = (await kube.get('Application', `argocd/${image}`)).spec.source.kustomize;
      if (!images[0].endsWith(`:1.${minor}.0`)) throw new Error(`${image} was not patched`);
      await assertEvents(kube, 1, `to 1.${minor}.0`);
      return run;
    });
  const settings = {
    argocd: [{ kubeconfig: `file:${kube.kubeconfig}` }],
    registries: [{ prefix: 'registry.test', api_url: registryUrl }],
  };
  const timer = pushTimer({ kube, registry, registryUrl }, 'timed');
  const watches = () => size + LONE_APPLICATIONS;

  /** From the push to the patch, on the functions and in `serve`. */
  async function measurePatches() {
    const onFunctions = await timer.median((image) => stack.measure(() => stack.push(image)));
    const serving = (swept: number) =>
      withoutMark(kube, async () => {
        const serve = await startServe(cli, settings, swept);
        const measured = [await timer.median((image) => serve.push(image)), serve.peakRssMb()];
        await serve.stop();
        return measured;
      });
    const [[inServe, serveRssMb], [withoutSweeps]] = [await serving(watches()), await serving(0)];
    const floor = await timer.floor();
    const times = `${onFunctions.toFixed(0)} ms on the functions, ${inServe.toFixed(0)} ms in serve, ${withoutSweeps.toFixed(0)} ms in serve without sweeps`;
    report(`  from a push to the patch`, times);
    const figure = `${(inServe / floor).toFixed(1)} times the floor of ${floor.toFixed(0)} ms`;
    report('  in serve', figure, atMost(inServe / floor, 1.5, ' times'));
    report('  peak RSS of serve', `${serveRssMb} MB`, atMost(serveRssMb, 200, ' MB'));
    return { 'on the functions': onFunctions, 'in serve': inServe, 'in serve without sweeps': withoutSweeps };
  }

  async function measureAt(count: number) {
    await growTo(count);
    await stack.measure(stack.sweep);
    const [sweep, push] = [await medianRun(3, () => stack.measure(stack.sweep)), await pushTo('lone', 11)];
    report(
      `${count} Applications`,
      `a sweep with nothing new ${seconds(sweep.ms)}, a push ${seconds(push.ms)}`,
    );
    return { applications: count, sweep, push, toPatch: count >= 500 && (await measurePatches()) };
  }

  const tagged = {};
  for (const [image, tags] of Object.entries({ lone: 1, thousand: 1000, 'ten-thousand': 10_000 })) {
    await pushMany(registry, image, tags);
    await kube.create(withHistory(watching(`argocd/${image}`, `registry.test/${image}:1.0.0`)));
    tagged[tags] = (await pushTo(image, 7)).ms;
  }
  report(
    '1,000 to 10,000 tags',
    `a push ${seconds(tagged[1000])} to ${seconds(tagged[10_000])}`,
    atMost(tagged[10_000] / tagged[1000], 12, '-fold'),
  );

  await registry.push('timed', '1.0.0');
  await kube.create(withHistory(watching('argocd/timed', 'registry.test/timed:1.0.0')));
  const sizes = [await measureAt(50), await measureAt(500)];

  await growTo(2000);
  const counts = await withoutMark(kube, async () => {
    const counted = queuedStack(settings);
    await counted.sweep();
    return countSweep(queuedStack(settings, { store: counted.store }));
  });
  report('2,004 Applications on 204 images, a sweep with nothing new', JSON.stringify(counts));
  sizes.push(await measureAt(5000));

  const [, small, large] = sizes;
  for (const work of ['sweep', 'push']) {
    const growth = large[work].ms / small[work].ms;
    report(`500 to 5,000 Applications, a ${work}`, `${growth.toFixed(1)}-fold`, atMost(growth, 12, '-fold'));
  }
  report('AWS calls for all the work of a push', `${large.push.calls}`, atMost(large.push.calls, 18));
  const path = '/apis/argoproj.io/v1alpha1/applications?resourceVersion=0';
  const list = await medianRun(11, async () => ({
    ms: await timed(() => kube.request('GET', path, undefined, METADATA_ONLY)),
  }));
  report('A metadata-only list of 5,000', seconds(list.ms));
  for (const [where, ms] of Object.entries<number>(large.toPatch)) {
    const [ofList, ofSmall] = [ms / list.ms, ms / small.toPatch[where]];
    report(`From a push to the patch ${where}`, `${ofList.toFixed(2)} of that`);
    report('  against the same among 500', `${ofSmall.toFixed(2)} times`, atMost(ofSmall, 1.3, ' times'));
  }
  report(
    'A sweep with nothing new at 5,000',
    `${large.sweep.readUnits} read units`,
    atMost(large.sweep.readUnits, 2585),
  );
  report('The status page at 5,000', seconds((await medianRun(5, () => stack.measure(stack.statusPage))).ms));
  report(
    'An Application',
    `${Math.round(JSON.stringify(await kube.get('Application', 'argocd/app-0')).length / 1024)} KB`,
  );

  await Promise.all([stack.stop(), kube.stop()]);
  return { sizes, peakRssMb: stack.peakRssMb };
}
