import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { functionBundle } from '../../infra/bundles.ts';
import { inParallel, range } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { tempFolder } from '../support/processes.ts';
import { CHART, oneFileOf, otherValues, sharedValues, sharingValues } from '../support/shared-files.ts';
import { inProcess, watching } from '../support/world.ts';
import { atMost, medianRun, report, seconds, timed } from './figures.ts';

const LARGE_FILE_BYTES = 1.9 * 1024 * 1024;

/** Runs the packaged functions on a cluster of their own, so that each row has its own peak of memory. */
async function withStack<T>({ gitea, startStack }, use: (kube, stack) => Promise<T>) {
  const kube = await startKubernetes();
  const login = { url: gitea.url, username: gitea.user, password: gitea.token };
  await kube.secret('argocd/git', login, { argo: 'repo-creds' });
  const stack = await startStack(kube.kubeconfigFor());
  await stack.warmUp();
  return use(kube, stack).finally(() => Promise.all([stack.stop(), kube.stop()]));
}

/** Gives a function that pushes a tag, and fails unless the file then differs in the Applications' tags alone. */
async function shareValues({ registry, gitea }, kube, stack, name: string, count: number, rest = '') {
  const image = `registry.test/${name}`;
  const textAt = (tag) => sharedValues(count, image, () => tag) + rest;
  const repository = await gitea.createRepository(name, { ...CHART, 'shared.yaml': textAt('1.0.0') });
  await inParallel(range(0, count), (index) =>
    kube.create(sharingValues(name, index, image, repository.url)),
  );
  return async (tag: string) => {
    await registry.push(name, tag);
    const before = (await repository.commits()).length;
    const { ms, writtenMs } = await stack.measure(() => stack.push(`${image}:${tag}`));
    if ((await repository.read('shared.yaml')) !== textAt(tag))
      throw new Error(`The file of ${name} is wrong`);
    return { ms, writtenMs, commits: (await repository.commits()).length - before };
  };
}

async function measureManyValues(servers, kube, stack) {
  const pushToFew = await shareValues(servers, kube, stack, 'few', 200);
  const few = await medianRun(3, (run) => pushToFew(`1.${run + 1}.0`));
  const many = await (await shareValues(servers, kube, stack, 'many', 2000))('1.1.0');
  // With the refreshes and the Events, since those of a first round come before a second round's commit.
  const growth = many.ms / few.ms;
  report(
    '200 to 2,000 Applications in one values file',
    `${seconds(few.ms)} to ${seconds(many.ms)}, ${growth.toFixed(1)}-fold`,
    atMost(growth, 12, '-fold'),
  );
  report('  commits', `${few.commits} and ${many.commits}`, {
    text: 'one for each 1,000',
    met: few.commits === 1 && many.commits <= 2,
  });
  const peak = Math.max(...Object.values<number>(stack.peakRssMb));
  report('  peak RSS in MB', JSON.stringify(stack.peakRssMb), atMost(peak, 250, ' MB'));
}

/** As `write` has it. The build of yaml that Node would load here is slower, and would flatter the ratio. */
async function bundledParser() {
  const outdir = tempFolder('parser');
  await build({ ...functionBundle('write'), entryPoints: ['lib/core/edits/yaml/file.ts'], outdir });
  return (await import(join(outdir, 'file.mjs'))).parseYaml;
}

async function measurePushToLargeFile(servers, kube, stack) {
  const rest = otherValues(LARGE_FILE_BYTES);
  const pushTo = await shareValues(servers, kube, stack, 'large', 5, rest);
  const push = await medianRun(3, (run) => pushTo(`1.${run + 1}.0`));
  const parseYaml = await bundledParser();
  const parse = await medianRun(3, async () => ({ ms: await timed(() => parseYaml('shared.yaml', rest)) }));
  const ratio = push.writtenMs / parse.ms;
  report(
    'Five Applications on one values file of 1.9 MiB',
    `${seconds(push.writtenMs)}, ${ratio.toFixed(1)} times one parse of ${seconds(parse.ms)}`,
    atMost(ratio, 4, ' times'),
  );
  report('  peak RSS of write', `${stack.peakRssMb.write} MB`, atMost(stack.peakRssMb.write, 250, ' MB'));
}

export const measureLargeFile = (servers) =>
  withStack(servers, (kube, stack) => measurePushToLargeFile(servers, kube, stack));

async function measureOthersCommit({ registry, gitea }, kube, stack) {
  const count = 1000;
  const folders = range(0, count).map((index) => [
    `quiet-${index}/kustomization.yaml`,
    `namePrefix: q${index}-\n`,
  ]);
  const repository = await gitea.createRepository('quiet', Object.fromEntries(folders));
  await registry.push('quiet', '1.0.0');
  await inParallel(range(0, count), (index) =>
    kube.create(watching(`argocd/quiet-${index}`, 'registry.test/quiet:1.0.0', { repoURL: repository.url })),
  );
  await stack.measure(stack.sweep);
  const quiet = await stack.measure(stack.sweep);
  await repository.commit({ 'docs/README.md': 'By somebody else\n' });
  const after = await stack.measure(stack.sweep);
  report(
    "A sweep of 1,000 Applications after somebody else's commit",
    `${after.writeUnits} write units in ${seconds(after.ms)}; with no commit, ${quiet.writeUnits} in ${seconds(quiet.ms)}`,
    atMost(after.writeUnits - quiet.writeUnits, count / 20, ' more'),
  );
}

/** The functions read no folder, so this runs the flows as a command does. */
async function measureDirectory({ registry, registryUrl }) {
  await registry.push('listed', '1.1.0');
  async function sweepOf(count: number) {
    const directory = tempFolder('apps');
    const path = join(directory, 'all.yaml');
    const apps = range(0, count).map((index) =>
      watching(`argocd/app-${index}`, 'registry.test/listed:1.0.0'),
    );
    // No two runs have the same text, which would not be parsed again.
    writeFileSync(path, `# ${path}\n${oneFileOf(apps)}`);
    const registries = [{ prefix: 'registry.test', api_url: registryUrl }];
    const ms = await timed(() => inProcess({ argocd: [{ directory }], registries }).sweep());
    if (readFileSync(path, 'utf8').split('listed:1.1.0').length !== count + 1)
      throw new Error('Not every Application in the file was updated');
    return { ms };
  }
  const [few, many] = [await medianRun(3, () => sweepOf(200)), await medianRun(3, () => sweepOf(1000))];
  const growth = many.ms / few.ms;
  report(
    '200 to 1,000 Applications in one file of a directory',
    `${seconds(few.ms)} to ${seconds(many.ms)}, ${growth.toFixed(1)}-fold`,
    atMost(growth, 6, '-fold'),
  );
}

/** Many Applications on one file, and many on one branch to which somebody else commits. */
export async function measureSharedFiles(servers) {
  await withStack(servers, (kube, stack) => measureManyValues(servers, kube, stack));
  await withStack(servers, (kube, stack) => measureOthersCommit(servers, kube, stack));
  await measureDirectory(servers);
}
