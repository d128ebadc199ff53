import { fleetMember, inParallel, range, withHistory } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { atMost, median, report, seconds } from './figures.ts';
import { startServe, withoutMark } from './serve.ts';

const [APPLICATIONS, RUNS] = [500, 7];
/** The built dist/cli/tagwire.js of another commit, to compare with. */
const EARLIER_CLI = process.env.TAGWIRE_BENCH_EARLIER;

/** From the start of `serve` on an empty store until every Application has an outcome. None needs an update. */
export async function measureFirstPass({ registry, registryUrl, cli }) {
  const kube = await startKubernetes();
  await inParallel(range(0, APPLICATIONS / 10), (index) =>
    registry.push(`image-${index}`, '1.0.0', { build: 'same' }),
  );
  await inParallel(range(0, APPLICATIONS), (index) => kube.create(withHistory(fleetMember(index, []))));
  const settings = {
    argocd: [{ kubeconfig: `file:${kube.kubeconfig}` }],
    registries: [{ prefix: 'registry.test', api_url: registryUrl }],
  };

  const builds = [cli, EARLIER_CLI].filter(Boolean).map((bundle) => ({ bundle, times: [] as number[] }));
  for (const _ of range(0, RUNS)) {
    for (const { bundle, times } of builds) {
      const serve = await withoutMark(kube, () => startServe(bundle, settings, APPLICATIONS));
      await serve.stop();
      times.push(serve.firstPassMs);
    }
  }
  const [ms, earlierMs] = builds.map(({ times }) => median(times));
  report(`The first pass of serve over ${APPLICATIONS} Applications, with its start`, seconds(ms));
  if (earlierMs) report('  the earlier build', seconds(earlierMs), atMost(ms / earlierMs, 0.5, ' of that'));
}
