import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel, range, withHistory } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { watching } from '../support/world.ts';
import { baselineUpdate } from './baseline.ts';
import { assertEvents } from './events.ts';
import { atMost, medianRun, report, seconds } from './figures.ts';

const [FOLDERS, FILES_EACH, MOVED, BURST, BASELINE] = [1000, 20, 200, 50, 10];

const RUNS = 5;

const manifest = (path) =>
  `# ${createHash('sha512').update(path).digest('hex')}\nkind: ConfigMap\nmetadata:\n  name: ${path}\n`;

/** One repository of 20,000 files in Gitea: a push that moves 200 Applications, and a burst of 50 pushes. */
export async function measureBigRepository({ registry, registryUrl, gitea, startStack }) {
  const paths = range(0, FOLDERS).flatMap((folder) =>
    range(0, FILES_EACH).map((file) => `app-${folder}/part-${file}.yaml`),
  );
  const repository = await gitea.createRepository(
    'big',
    Object.fromEntries(paths.map((path) => [path, manifest(path)])),
  );
  const kube = await startKubernetes();
  await kube.secret(
    'argocd/git',
    { url: gitea.url, username: gitea.user, password: gitea.token },
    { argo: 'repo-creds' },
  );
  const stack = await startStack(kube.kubeconfigFor());
  await stack.warmUp();
  const imageOf = (index) => (index < MOVED ? 'wide' : `burst-${index}`);
  await inParallel(range(0, MOVED + BURST), (index) =>
    kube.create(
      withHistory(
        watching(`argocd/app-${index}`, `registry.test/${imageOf(index)}:1.0.0`, { repoURL: repository.url }),
      ),
    ),
  );

  async function committed(action) {
    // Gitea works on after a push. That is neither side's time.
    await sleep(3000);
    const before = (await repository.commits()).length;
    const run = await stack.measure(action);
    const commits = (await repository.commits()).slice(0, -before);
    return { ...run, commits: commits.length, files: commits.flatMap(({ files }) => files).length };
  }

  const wide = await medianRun(RUNS, async (run) => {
    await registry.push('wide', `1.${run + 1}.0`);
    return committed(() => stack.push(`registry.test/wide:1.${run + 1}.0`));
  });

  await assertEvents(kube, RUNS * MOVED);

  const burst = range(MOVED, MOVED + BURST).map(imageOf);
  const many = await medianRun(RUNS, async (run) => {
    const tag = `1.${run + 1}.0`;
    await inParallel(burst, (image) => registry.push(image, tag));
    const pushInTurn = (image, index) =>
      sleep((index * 1000) / BURST).then(() => stack.push(`registry.test/${image}:${tag}`));
    return committed(() => Promise.all(burst.map(pushInTurn)));
  });
  await Promise.all([stack.stop(), kube.stop()]);

  let baselineMs = 0;
  const withLogin = repository.url.replace('://', `://${gitea.user}:${gitea.token}@`);
  for (const index of range(FOLDERS - BASELINE, FOLDERS))
    baselineMs += await baselineUpdate(registryUrl, 'wide', withLogin, `app-${index}`);
  const scaledMs = (baselineMs * MOVED) / BASELINE;

  const whole = { text: `1 commit of ${MOVED} files`, met: wide.commits === 1 && wide.files === MOVED };
  report(
    `One push moves ${MOVED} Applications`,
    `${wide.commits} commit after ${seconds(wide.writtenMs)}`,
    whole,
  );
  report(
    `  the baseline, timed on ${BASELINE} and scaled`,
    `${seconds(scaledMs)}, ${Math.round(scaledMs / wide.writtenMs)} times as long`,
    {
      text: 'at least 100 times',
      met: scaledMs / wide.writtenMs >= 100,
    },
  );
  const withAftermath = `${seconds(wide.ms)}; the baseline, which does neither, ${Math.round(scaledMs / wide.ms)} times as long`;
  report(`  with ${MOVED} Events and ${MOVED} refreshes after it`, withAftermath);
  report(
    `${BURST} images pushed within a second`,
    `${many.commits} commits of ${many.files} files, ${seconds(many.ms)}`,
    atMost(many.files === BURST ? many.commits : Infinity, 5),
  );
  return { peakRssMb: stack.peakRssMb };
}
