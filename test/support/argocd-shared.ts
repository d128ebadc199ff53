import { once } from '../../lib/core/model/collections.ts';
import { startArgoCd } from './argocd-servers.ts';
import { startGitea } from './gitea.ts';
import { startClusterWithPods } from './kubelet.ts';
import { looseCrd } from './kubernetes-crds.ts';
import { applyRbac, kubeconfigForApplicationsAlone, tagwireKubeconfig } from './kubernetes-rbac.ts';
import { cleanUp } from './processes.ts';
import { startRegistry } from './registry.ts';
import { startStandIn, type Seen } from './stand-in.ts';

const WEBHOOK_SECRET = 'webhook-secret-for-tests';

async function startServers(notificationsUrl: string) {
  const starts = [
    startClusterWithPods({ argocd: true }),
    startRegistry({ notify: { url: notificationsUrl, secret: WEBHOOK_SECRET } }),
    startGitea(),
  ] as const;
  // After a failure, no server may be still starting when the others are stopped.
  await Promise.allSettled(starts);
  const [cluster, registry, gitea] = await Promise.all(starts);

  const login = { url: gitea.url, username: gitea.user, password: gitea.password };
  await cluster.secret('argocd/gitea', login, { argo: 'repo-creds' });
  // No controller runs for these. A test plays theirs, and Argo CD judges their health by its own rules.
  for (const [apiVersion, kind] of [
    ['argoproj.io/v1alpha1', 'Rollout'],
    ['keda.sh/v1alpha1', 'ScaledObject'],
    ['operators.test/v1', 'Database'],
  ])
    await cluster.create(looseCrd(apiVersion, kind, { status: true }));
  await cluster.create({ kind: 'Node', metadata: { name: 'only' } });
  for (const name of ['argocd-cluster', 'any-namespace', 'pull-secrets', 'workloads'])
    await applyRbac(cluster, name);
  return {
    api: await startArgoCd(cluster),
    cluster: { url: cluster.url, ca: cluster.ca, token: cluster.token },
    kubeconfig: await tagwireKubeconfig(cluster),
    kubeconfigWithoutWorkloads: await kubeconfigForApplicationsAlone(cluster),
    registry: { host: registry.host, url: registry.url, entry: registry.entry },
    gitea: gitea.address,
    webhookSecret: WEBHOOK_SECRET,
  };
}

/** Distribution notifies one address. This passes each notification on, unchanged, to the test whose image it is. */
function notificationRelay() {
  const webhooks = new Map<string, string>();
  return {
    webhooks,
    forward({ headers, body }: Seen) {
      const url = webhooks.get(JSON.parse(String(body)).events[0].target.repository.split('/')[0]);
      if (!url) return;
      const kept = { authorization: headers.authorization!, 'content-type': headers['content-type']! };
      // Distribution waits for each answer, so a test that has stopped its server must not hold up the others.
      fetch(url, { method: 'POST', headers: kept, body }).catch(() => {});
    },
  };
}

/** For the global set-up: starts the shared servers when a test first asks for them. Returns how to stop them. */
export async function offerArgoCd() {
  let starting: ReturnType<typeof startServers> | undefined;
  const relay = notificationRelay();
  const { url } = await startStandIn(async (request) => {
    const [, route, scope] = request.url.pathname.split('/');
    if (route === 'servers') return { json: await (starting ??= startServers(`${url}/notifications`)) };
    if (route === 'webhooks') relay.webhooks.set(scope, String(request.body));
    else relay.forward(request);
    return {};
  });
  process.env.TAGWIRE_TEST_ARGOCD = url;
  return async () => {
    await Promise.allSettled([starting]);
    await cleanUp();
  };
}

async function ask(path: string, body?: string) {
  const response = await fetch(`${process.env.TAGWIRE_TEST_ARGOCD}/${path}`, { method: 'POST', body });
  if (!response.ok) throw new Error(`The shared Argo CD did not start: ${await response.text()}`);
  return response;
}

/** For a test: where the shared servers are. */
export const sharedServers = once(
  async () => (await (await ask('servers')).json()) as Awaited<ReturnType<typeof startServers>>,
);

/** For a test: sends the notifications about the images under `scope/` to this URL. */
export const relayNotifications = (scope: string, url: string) => ask(`webhooks/${scope}`, url);
