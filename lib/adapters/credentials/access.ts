import type { InstanceConfig } from '../../config/instances.ts';
import type { Config } from '../../config/schema.ts';
import type { ApplicationSummary } from '../../core/model/application.ts';
import { cancellable } from '../../core/model/cancellation.ts';
import { fingerprint, remember } from '../../core/model/collections.ts';
import { invalidSettings, messageOf } from '../../core/model/fault.ts';
import type { Access } from '../../core/model/ports/access.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { parseReference } from '../../core/model/reference.ts';
import type { ProjectSource } from '../argocd/backend.ts';
import type { Clouds } from '../cloud/clouds.ts';
import { clusterNamesOf } from '../clusters/cluster-names.ts';
import type { AllowList } from './allow.ts';
import { resolveRepository, type ResolvedRepository } from './attempt.ts';
import { chartLoginFor } from './chart-logins.ts';
import { CloudLogins } from './cloud-logins.ts';
import { GitLogins } from './git-logins.ts';
import { KubernetesSecrets, valueOf } from './kubernetes-secrets.ts';
import { outsideValues } from './outside-values.ts';
import { Projects } from './projects.ts';
import { RegistryLogins } from './registry-logins.ts';
import { Tenancy, type KubernetesAccess } from './tenancy.ts';
import { WorkloadLogins } from './workload-logins.ts';

/** What lasts as long as the process. */
export interface ProcessDependencies {
  config: Config;
  platform: Platform;
  clouds: Clouds;
  allow: AllowList;
}

/** One instance, for one batch. */
export interface AccessSources {
  name: string;
  namespace: string;
  writable?: InstanceConfig['writable'];
  projects: ProjectSource;
  kubernetes?: KubernetesAccess;
}

async function describeDestination(
  { destination }: ApplicationSummary,
  kubernetes: KubernetesAccess | undefined,
): Promise<string> {
  const written = destination.name || destination.server || 'none';
  if (!kubernetes) return `${written} (not reached: the instance has no Kubernetes API)`;
  try {
    const cluster = await kubernetes.destinations.resolve(destination);
    return `${cluster.name} at ${cluster.server} (${cluster.origin}, ${await cluster.login()})`;
  } catch (error) {
    return `${written} (${messageOf(error)})`;
  }
}

export function openAccess(
  { name, namespace, writable, kubernetes, ...sources }: AccessSources,
  { config, platform, ...dependencies }: ProcessDependencies,
  signal?: AbortSignal,
): Access & Pick<Tenancy, 'permitWorkloads'> {
  const { log, redactor } = platform;
  const projects = new Projects(sources.projects, namespace);
  const tenancy = new Tenancy(projects, dependencies.allow);
  const secrets = new KubernetesSecrets(name, kubernetes, tenancy);
  const outside = outsideValues(platform, signal);
  const clouds = new CloudLogins(dependencies.clouds, signal);
  const workloads = new WorkloadLogins(kubernetes, tenancy, secrets, redactor);
  const registries = new RegistryLogins({ tenancy, secrets, outside, clouds, workloads, log, redactor });
  const { credentials } = config.git;
  const git = new GitLogins({
    instance: name,
    home: kubernetes?.home,
    tenancy,
    secrets,
    credentials,
    platform,
  });

  const versions = new Map<string, Promise<string | undefined>>();
  const repositories = new Map<string, ResolvedRepository>();
  const repo = (repository: string): ResolvedRepository =>
    remember(repositories, repository, () => resolveRepository(repository, config.registries));

  return {
    readProjects: () => projects.all(),
    admit: (app) => projects.admit(app),
    // These two go on past a source that fails, and must not report a cancelled one as a missing login.
    withRegistryLogin: (request, use) =>
      cancellable(signal, () => registries.firstThatWorks(request, repo(request.repository), use)),
    gitLogin: (app, url, secret) => cancellable(signal, () => git.loginFor(app, url, secret)),
    chartLogin: (app, url) =>
      cancellable(signal, () =>
        chartLoginFor({ instance: name, home: kubernetes?.home, tenancy, redactor }, app, url),
      ),
    pushTimes: (repository, login) => clouds.pushTimes(repo(repository), login),
    writePolicy: (app, login) => tenancy.writePolicy(app, login, { name, writable }),
    upstreamRefusal: (app, upstream) => tenancy.upstreamRefusal(app, upstream, upstream.instance === name),
    isTrusted: (app) => projects.isTrusted(app.project),
    allowsUpstream: (app, upstream) => tenancy.allowsUpstream(app, upstream),
    async clusterNames(destination) {
      const clusters = await sources.projects.clusters();
      return clusterNamesOf(destination, clusters ?? [], !!clusters && !!kubernetes);
    },
    clusterVersion: (app) =>
      remember(versions, fingerprint(app.destination.name, app.destination.server), async () => {
        const { client } = (await kubernetes?.destinations.resolve(app.destination)) ?? {};
        return client?.version();
      }).catch(() => undefined),
    syncWindows: (app) => projects.syncWindows(app.project),
    permitWorkloads: (...place) => tenancy.permitWorkloads(...place),
    describeDestination: (app) => describeDestination(app, kubernetes),
    async secretValue(app, written) {
      const reference = parseReference(written);
      if (reference.kind === 'secret') {
        const value = valueOf(
          await secrets.find({ ...reference, app, isAnnotation: !!app, hosts: [] }),
          reference.key,
        );
        redactor.conceal(value);
        return value;
      }
      if (reference.kind === 'pullsecret' || !('name' in reference)) {
        throw invalidSettings(
          `"${reference.kind}" does not name one value. Write secret:NAMESPACE/NAME#KEY.`,
        );
      }
      if (app) tenancy.permitOutside(app, reference, []);
      return outside(reference);
    },
  };
}
