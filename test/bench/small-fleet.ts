import { SOURCES } from '../support/argocd-sources.ts';
import { fleetMember, inParallel, range, withHistory } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { watching } from '../support/world.ts';
import { atMost, median, report } from './figures.ts';
import { pushTimer } from './push-to-patch.ts';
import { startServe } from './serve.ts';

const [FLEET, CHARTS] = [500, 12];

/** Among 500 Applications in `serve`: a Helm chart in git, whose first update has to find the value that holds the tag. */
export async function measureFirstUpdates(servers) {
  const { registry, registryUrl, gitea, cli } = servers;
  const kube = await startKubernetes();
  await kube.secret(
    'argocd/git',
    { url: gitea.url, username: gitea.user, password: gitea.token },
    { argo: 'repo-creds' },
  );
  const names = range(0, CHARTS).map((index) => `chart-${index}`);
  const files = names.flatMap((name) =>
    Object.entries(SOURCES.helm(`registry.test/${name}`, '1.0.0', {}).files).map(([path, text]) => [
      `${name}/${path}`,
      text,
    ]),
  );
  const { url } = await gitea.createRepository('charts', Object.fromEntries(files));
  await inParallel([...names, ...range(0, FLEET / 10).map((index) => `image-${index}`)], (name) =>
    registry.push(name, '1.0.0', { build: 'same' }),
  );
  await inParallel(range(0, FLEET), (index) => kube.create(withHistory(fleetMember(index, [url]))));
  for (const name of names) {
    const app = withHistory(watching(`argocd/${name}`, `registry.test/${name}:1.0.0`, { helm: true }));
    await kube.create({
      ...app,
      spec: { ...app.spec, source: { repoURL: url, path: name, targetRevision: 'main' } },
    });
  }
  const settings = {
    argocd: [{ kubeconfig: `file:${kube.kubeconfig}` }],
    registries: [{ prefix: 'registry.test', api_url: registryUrl }],
  };
  const serve = await startServe(cli, settings, FLEET + CHARTS);
  const [first, later]: number[][] = [[], []];
  for (const name of names) {
    const timer = pushTimer({ ...servers, kube }, name);
    for (const times of [first, later]) times.push((await timer.once((image) => serve.push(image))).ms);
  }
  await Promise.all([serve.stop(), kube.stop()]);
  const [once, again] = [first, later].map(median);
  report(
    'From a push to the patch of a Helm chart in git',
    `${once.toFixed(0)} ms at its first update, ${again.toFixed(0)} ms at the next`,
    atMost(once / again, 2, ' times'),
  );
}
