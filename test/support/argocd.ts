import { randomBytes } from 'node:crypto';
import { test } from 'vitest';
import { keyOf } from '../../lib/core/model/application.ts';
import { once } from '../../lib/core/model/collections.ts';
import { IN_CLUSTER } from './access.ts';
import { applicationAt } from './argocd-application.ts';
import { relayNotifications, sharedServers } from './argocd-shared.ts';
import { SOURCES, type Workload } from './argocd-sources.ts';
import { startChartIndex, startChartRegistry } from './chart-repository.ts';
import type { FileSet } from './git-repository.ts';
import { giteaAt } from './gitea.ts';
import { setBehaviour, type Behaviour } from './kubelet.ts';
import { kubernetesClient, type KubernetesClient } from './kubernetes-client.ts';
import { pusherTo, type Build } from './registry.ts';
import { lacks } from './tools.ts';
import { commandLine } from './world.ts';

const PROGRAMS = [
  'argocd',
  'redis-server',
  'kube-apiserver',
  'kube-controller-manager',
  'etcd',
  'gitea',
  'docker-registry',
  'helm',
  'kustomize',
  'openssl',
];

interface ApplicationOptions extends Workload {
  /** Default: `kustomize`. */
  kind?: keyof typeof SOURCES;
  /** What it runs at first, and watches as `app`. Default: `shop:1.0.0`. */
  image?: string;
  /** Annotations without their `tagwire/`. */
  settings?: Record<string, string | undefined>;
  /** Further files, or other ones, from the root of the repository. */
  files?: FileSet;
  /** Of the Application. Default: `argocd`. */
  namespace?: string;
  labels?: Record<string, string>;
  /** Adds to `spec.source`. */
  source?: object;
  /** Replaces fields of `spec`. */
  spec?: object;
  /** Where its pods are, if `spec.destination` names another cluster. */
  destination?: KubernetesClient;
}

const connect = once(async () => {
  const servers = await sharedServers();
  const { url, ca, token } = servers.cluster;
  return { ...servers, cluster: kubernetesClient(url, ca, token), gitea: giteaAt(servers.gitea) };
});

/** One test's part of the shared servers. Its names are short, such as `shop:1.1.0`, and get its `id` in front. */
async function openScope() {
  const { cluster, registry, gitea, api, kubeconfig, kubeconfigWithoutWorkloads, webhookSecret } =
    await connect();
  const id = `t${randomBytes(4).toString('hex')}`;
  const selector = `test=${id}`;
  const repository = await gitea.createRepository(id);
  const pusher = pusherTo(registry.url);
  const pushed = new Set<string>();
  const servers: { stop: () => unknown }[] = [];

  const image = (short: string) => `${registry.host}/${id}/${short}`;

  /** Pushes `name:tag`, and gives the digest. */
  function push(short: string, build?: Build) {
    const [name, tag] = short.split(':');
    pushed.add(short);
    return pusher.push(`${id}/${name}`, tag, build);
  }

  /** Pushes the first image and commits the folder `name`. Returns the Application's manifest, not yet created. */
  async function prepare(name: string, options: ApplicationOptions = {}) {
    const { kind = 'kustomize', image: first = 'shop:1.0.0', namespace = 'argocd' } = options;
    const [imageName, tag] = first.split(':');
    const { files, source, settings }: any = SOURCES[kind](image(imageName), tag, options);
    const folder = Object.entries(files).map(([path, text]) => [`${name}/${path}`, text]);
    if (!pushed.has(first)) await push(first);
    await repository.commit({ ...Object.fromEntries(folder), ...options.files });

    const all = { 'image-list': `app=${image(imageName)}`, ...settings, ...options.settings };
    const annotations = Object.fromEntries(
      Object.entries(all).map(([key, value]) => [`tagwire/${key}`, value]),
    );
    const only = {
      repoURL: repository.url,
      targetRevision: 'main',
      path: name,
      ...source,
      ...options.source,
    };
    return {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { namespace, name: `${id}-${name}`, labels: { test: id, ...options.labels }, annotations },
      spec: {
        project: 'default',
        destination: { server: IN_CLUSTER, namespace: `${id}-${name}` },
        // Argo CD would otherwise try a failed sync five more times, over minutes.
        syncPolicy: {
          automated: { prune: true },
          retry: { limit: 0 },
          syncOptions: ['CreateNamespace=true'],
        },
        ...(!(options.spec && 'sources' in options.spec) && { source: only }),
        ...options.spec,
      },
    };
  }

  /** The Application of that short name, whoever creates it. */
  const application = (name: string, { namespace = 'argocd', destination }: ApplicationOptions = {}) =>
    applicationAt(cluster, `${namespace}/${id}-${name}`, { destination, fullName: image });

  /** Prepares and creates an Application. */
  async function create(name: string, options: ApplicationOptions = {}) {
    await cluster.create(await prepare(name, options));
    return application(name, options);
  }

  /** The command line, for this test's Applications alone. `settings` replace top-level keys of the configuration. */
  function tagwire(settings = {}, env = {}) {
    const defaults = {
      argocd: [{ kubeconfig, selector }],
      registries: [registry.entry],
      webhooks: { distribution: { secret: 'env:WEBHOOK_SECRET' } },
      sweep: { interval: 'never' },
    };
    const secrets = { WEBHOOK_SECRET: webhookSecret, ARGOCD_TOKEN: api.token };
    const cli = commandLine({ ...defaults, ...settings }, { ...secrets, ...env });
    return {
      ...cli,
      configure: (changed: object) => cli.configure({ ...defaults, ...changed }),
      /** From now on, it gets Distribution's notifications about this test's images. */
      async serve(port?: number) {
        const server = await cli.serve(port);
        servers.push(server);
        await relayNotifications(id, `${server.url}/webhook/distribution`);
        return server;
      },
    };
  }

  /** A new repository for the chart `app`, which Argo CD can read. */
  async function charts(kind: 'index' | 'oci') {
    const served = await (kind === 'oci' ? startChartRegistry(registry, `${id}/charts`) : startChartIndex());
    const { repoURL } = served;
    if (kind === 'oci') {
      const data = { name: id, url: repoURL, type: 'helm', enableOCI: 'true', insecure: 'true' };
      await cluster.secret(`argocd/${id}-charts`, data, { argo: 'repository' });
    }
    return {
      ...served,
      /** Publishes a version whose default image is `short`, and gives the source that deploys it. */
      async publish(version: string, short: string) {
        const [name, tag] = short.split(':');
        await served.publish(SOURCES.helm(image(name), tag, {}).files, version);
        return { repoURL, chart: 'app', targetRevision: version };
      },
    };
  }

  /** Removes what would keep Argo CD busy, or show in other tests. Workloads stay, since they cost nothing. */
  async function close() {
    await Promise.all(servers.map((server) => server.stop()));
    const removals = [
      ['ApplicationSet', await cluster.list('ApplicationSet', '', selector)],
      ['Application', await cluster.list('Application', '', selector)],
      [
        'Secret',
        (await cluster.list('Secret', 'argocd')).filter(({ metadata }) => metadata.name.includes(id)),
      ],
    ] as const;
    for (const [kind, objects] of removals) {
      // The garbage collector may be quicker with what an ApplicationSet made.
      await Promise.allSettled(objects.map(({ metadata }) => cluster.delete(kind, keyOf(metadata))));
    }
  }

  return {
    id,
    /** An Application needs these for this test's tagwire to see it. */
    labels: { test: id },
    /** A namespace beside its own in which Argo CD serves Applications. */
    otherNamespace: `team-${id}`,
    cluster,
    registry,
    gitea,
    repository,
    /** Argo CD's REST API: `url`, `adminToken`, and the `token` of an account with the manual's policy. */
    api,
    /** Entries of `argocd`: by Kubernetes with the shipped RBAC, which is the default, and by the REST API. */
    instances: {
      kubernetes: { kubeconfig, selector },
      api: { api: { url: api.url, token: 'env:ARGOCD_TOKEN' }, selector },
    },
    /** By Kubernetes, with a login that has the rights on Applications and none on workloads. */
    withoutWorkloads: { argocd: [{ kubeconfig: kubeconfigWithoutWorkloads, selector }] },
    setStatus: (kind: string, key: string, status: object) => cluster.patch(kind, key, { status }, '/status'),
    image,
    push,
    prepare,
    create,
    application,
    /** Creates an Application, and waits until it deploys its first image. */
    async deploy(name: string, options: ApplicationOptions = {}) {
      const app = await create(name, options);
      await app.deploys(options.image ?? 'shop:1.0.0');
      return app;
    },
    /** Its pods crash: a Job fails, and a Deployment that rolls it out is Degraded at once. */
    crash: (short: string) => setBehaviour(cluster, image(short), 'crash'),
    /** Its pods crash or cannot be pulled, and nothing hastens a progress deadline. */
    behave: (short: string, behaviour: Behaviour) => setBehaviour(cluster, image(short), behaviour),
    /** Its pods never start, so a rollout stays Progressing and a Job does not end. */
    stall: (short: string) => setBehaviour(cluster, image(short), 'stall'),
    /** Undoes `crash` and `stall`. */
    heal: (short: string) => setBehaviour(cluster, image(short), 'run'),
    charts,
    tagwire,
    close,
  };
}

export type ArgoScope = Awaited<ReturnType<typeof openScope>>;

/** Vitest's `it`, whose tests may ask for `argo`: a scope of their own on the running Argo CD. */
export const it = test.extend<{ argo: ArgoScope }>({
  argo: async ({ skip }, use) => {
    skip(lacks(...PROGRAMS));
    const scope = await openScope();
    await use(scope);
    await scope.close();
  },
});
