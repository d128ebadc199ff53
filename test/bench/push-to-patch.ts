import { once } from 'node:events';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { medianRun } from './figures.ts';

const APPLICATIONS = '/apis/argoproj.io/v1alpha1/namespaces/argocd/applications';
const RUNS = 15;
// The first runs of a process are spent compiling.
const WARM_UP_RUNS = 5;

/** Times pushes of new versions of `image`, which the Application of that name watches, as a watch on the API server sees them. */
export function pushTimer({ kube, registry, registryUrl }, image: string) {
  let minor = 0;

  async function untilPatched(announce: (reference: string) => Promise<unknown>) {
    const tag = `2.${++minor}.0`;
    await registry.push(image, tag);
    const { resourceVersion } = (await kube.get('Application', `argocd/${image}`)).metadata;
    const query = new URLSearchParams({
      watch: 'true',
      fieldSelector: `metadata.name=${image}`,
      resourceVersion,
    });
    const headers = { authorization: `Bearer ${kube.token}` };
    const watch = https.get(`${kube.url}${APPLICATIONS}?${query}`, { ca: kube.ca, headers });
    const [events] = await once(watch, 'response');
    // Whatever followed the last push has ended by then.
    await sleep(200);

    const began = performance.now();
    const [ms] = await Promise.all([
      once(events, 'data').then(() => performance.now() - began),
      announce(`registry.test/${image}:${tag}`),
    ]);
    watch.on('error', () => {}).destroy();
    const { source } = (await kube.get('Application', `argocd/${image}`)).spec;
    if (!JSON.stringify(source).includes(tag)) throw new Error(`${image} was not patched`);
    const images = [`registry.test/${image}:${tag}`];
    // As Argo CD would, once it has deployed the version.
    await kube.patch('Application', `argocd/${image}`, { status: { summary: { images } } });
    return { ms };
  }

  /** The median, in milliseconds. `announce` ends once all that the push caused has. */
  async function median(announce: (reference: string) => Promise<unknown>) {
    await medianRun(WARM_UP_RUNS, () => untilPatched(announce));
    return (await medianRun(RUNS, () => untilPatched(announce))).ms;
  }

  return {
    median,
    once: untilPatched,
    /** The least that any updater has to do: one listing of tags, one GET and one PATCH. */
    floor: () =>
      median(async (reference) => {
        const headers = { authorization: `Bearer for-repository:${image}:pull` };
        await (await fetch(`${registryUrl}/v2/${image}/tags/list`, { headers })).json();
        await kube.get('Application', `argocd/${image}`);
        const patch = [{ op: 'replace', path: '/spec/source/kustomize/images/0', value: reference }];
        await kube.patch('Application', `argocd/${image}`, patch);
      }),
  };
}
