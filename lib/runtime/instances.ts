import { resolve } from 'node:path';
import type { Backend } from '../adapters/argocd/backend.ts';
import { directoryBackend, ManifestFolder } from '../adapters/argocd/directory.ts';
import { kubernetesProjects } from '../adapters/argocd/kubernetes-projects.ts';
import { kubernetesWorkloads } from '../adapters/argocd/kubernetes-workloads.ts';
import { kubernetesArgoCd } from '../adapters/argocd/kubernetes.ts';
import { kubernetesMarks } from '../adapters/argocd/marks.ts';
import { restBackend } from '../adapters/argocd/rest.ts';
import { withWorkloadReader, type Outages } from '../adapters/argocd/workloads.ts';
import { createClouds } from '../adapters/cloud/clouds.ts';
import { KubeClient } from '../adapters/clusters/client.ts';
import { openEndpoint, type ClusterEndpoint, type Connection } from '../adapters/clusters/connection.ts';
import { Destinations } from '../adapters/clusters/destinations.ts';
import { openEksClusters } from '../adapters/clusters/eks-clusters.ts';
import { openHome } from '../adapters/clusters/home.ts';
import { parseKubeconfig } from '../adapters/clusters/kubeconfig.ts';
import { createClusterTransport } from '../adapters/clusters/transport.ts';
import { openAccess, type ProcessDependencies } from '../adapters/credentials/access.ts';
import { AllowList } from '../adapters/credentials/allow.ts';
import type { KubernetesAccess } from '../adapters/credentials/tenancy.ts';
import { openPrometheus } from '../adapters/prometheus/prometheus.ts';
import type { InstanceConfig } from '../config/instances.ts';
import type { Config } from '../config/schema.ts';
import { fingerprint } from '../core/model/collections.ts';
import { HOUR } from '../core/model/duration.ts';
import type { Instance } from '../core/model/ports/access.ts';
import type { Platform } from '../core/model/ports/platform.ts';

// These go at once: an Application, the AppProjects, the ImageUpdater resources, Argo CD's ConfigMap of namespaces and the marks.
const FIRST_REQUESTS = 5;

export interface OpenInstance extends Instance {
  /** Absent for `api` and `directory`. */
  kubernetes?: KubernetesAccess;
}

export interface Instances {
  /** Once per batch. Nothing is read until it is used, and nothing after the signal aborts. */
  open(signal?: AbortSignal): OpenInstance[];
}

type BackendFactory = (signal?: AbortSignal) => Backend & { kubernetes?: KubernetesAccess };

async function connectHome(
  { eks, kubeconfig, context }: InstanceConfig,
  { clouds, platform }: ProcessDependencies,
): Promise<ClusterEndpoint> {
  const open = (connection: Connection): Promise<ClusterEndpoint> =>
    openEndpoint(connection, clouds, platform.redactor);
  if (eks) {
    const { server, ca } = await (await clouds.eks()).describe(eks);
    return open({ server, tls: { ca: ca || undefined }, login: { kind: 'eks', cluster: eks } });
  }
  if (kubeconfig && !kubeconfig.startsWith('file:')) {
    const text = await platform.secret(kubeconfig);
    // Parsing it takes as long as a request, and every batch connects.
    const connection = platform.tokens.get(`kubeconfig:${fingerprint(text, context)}`, async () => ({
      value: parseKubeconfig(text, `The kubeconfig in ${kubeconfig}`, context),
      expiresAt: platform.clock.now() + HOUR,
    }));
    return open(await connection);
  }
  const { openOwnKubeconfig } = await import('../adapters/clusters/own-kubeconfig.ts');
  return openOwnKubeconfig(
    kubeconfig && resolve(platform.directory, kubeconfig.slice('file:'.length)),
    context,
    platform,
  );
}

function throughKubernetes(
  settings: InstanceConfig,
  dependencies: ProcessDependencies,
  signal?: AbortSignal,
): ReturnType<BackendFactory> {
  const { config, platform, clouds } = dependencies;
  const client = new KubeClient(
    createClusterTransport(() => connectHome(settings, dependencies), platform.http, signal, FIRST_REQUESTS),
  );
  const eks = openEksClusters(settings, config.cloud, clouds, platform);
  const home = openHome(client, settings.namespace, config.clusters.discover, eks, platform.log);
  const destinations = new Destinations(home, (connection) =>
    createClusterTransport(
      async () => openEndpoint(await connection(), clouds, platform.redactor),
      platform.http,
      signal,
    ),
  );
  const argocd = kubernetesArgoCd(settings, home, platform);
  return {
    argocd,
    marks: kubernetesMarks(settings, home, argocd, platform.log),
    projects: kubernetesProjects(home, destinations),
    kubernetes: { home, destinations },
  };
}

function backendFactoryOf(settings: InstanceConfig, dependencies: ProcessDependencies): BackendFactory {
  const { api, directory, namespace } = settings;
  const { platform } = dependencies;
  if (directory) {
    const folder = new ManifestFolder(resolve(platform.directory, directory), namespace);
    return (signal) => directoryBackend(settings, folder, signal);
  }
  if (!api) return (signal) => throughKubernetes(settings, dependencies, signal);
  const connect = async (): Promise<ClusterEndpoint> => ({
    server: api.url,
    tls: { ca: api.ca && (await platform.secret(api.ca)) },
    headers: { authorization: `Bearer ${await platform.secret(api.token)}` },
  });
  return (signal) => restBackend(settings, createClusterTransport(connect, platform.http, signal));
}

export function createInstances(config: Config, platform: Platform): Instances {
  const dependencies = {
    config,
    platform,
    clouds: createClouds(config.cloud, platform),
    allow: new AllowList(config.allow),
  };
  const backends = config.argocd.map((settings) => ({
    settings,
    openBackend: backendFactoryOf(settings, dependencies),
    outages: new Map() as Outages,
  }));
  return {
    open: (signal) =>
      backends.map(({ settings, openBackend, outages }) => {
        const { name, namespace, legacy, writable } = settings;
        const { argocd, projects, kubernetes, workloads, marks } = openBackend(signal);
        const access = openAccess({ name, namespace, writable, projects, kubernetes }, dependencies, signal);
        const backend = kubernetes ? kubernetesWorkloads(kubernetes, access) : workloads;
        return {
          name,
          namespace,
          legacy,
          argocd,
          kubernetes,
          marks,
          access,
          prometheus: openPrometheus({ ...dependencies, kubernetes, tenancy: access, signal }),
          ...(backend && withWorkloadReader(argocd, backend, outages, platform)),
        };
      }),
  };
}
