import { posix } from 'node:path';
import { keyOf, type ApplicationSummary } from '../../core/model/application.ts';
import { Fault } from '../../core/model/fault.ts';
import { withoutLogin } from '../../core/model/git-url.ts';
import type { WritePolicy } from '../../core/model/ports/access.ts';
import type { GitLogin } from '../../core/model/ports/git.ts';
import { excerpt } from '../../core/model/words.ts';
import { eksArnOf } from '../cloud/hosts.ts';
import { isHome, type Cluster, type Destinations } from '../clusters/destinations.ts';
import type { Home } from '../clusters/home.ts';
import { SECRET_TYPE_LABEL, type Secret } from '../clusters/resources.ts';
import { Refusal, type AllowList } from './allow.ts';
import type { Projects } from './projects.ts';
import { writePolicyOf, type WritePolicySources } from './write-policy.ts';

/** A Kubernetes secret, and the way in which an annotation names it. */
export interface SecretAddress {
  kind: 'pullsecret' | 'secret' | 'git:secret';
  namespace: string;
  name: string;
  key?: string;
}

/** What an instance has if we reach it through the Kubernetes API. */
export interface KubernetesAccess {
  home: Home;
  destinations: Destinations;
}

const ARGOCD_SECRETS = [
  'argocd-secret',
  'argocd-initial-admin-secret',
  'argocd-notifications-secret',
  'argocd-redis',
];

export function formatAddress({ kind, namespace, name, key }: SecretAddress, cluster?: string): string {
  return `${kind}:${cluster ? `${cluster}/` : ''}${namespace}/${name}${key ? `#${key}` : ''}`;
}

/** Argo CD's own secrets serve nothing else, whoever asks. A repository's secret is still a git login. */
export function assertNotArgoCds({ metadata }: Secret, kind: SecretAddress['kind']): void {
  const type = metadata.labels?.[SECRET_TYPE_LABEL];
  const isGitLogin = kind === 'git:secret' && type?.startsWith('repo');
  if (isGitLogin || (type === undefined && !ARGOCD_SECRETS.includes(metadata.name))) return;
  throw new Fault(
    'not-permitted',
    `${keyOf(metadata)} is one of Argo CD's own secrets, which are never used this way. Put the value in a secret of its own.`,
  );
}

/** Every rule on what an Application's annotations may read and write. docs/security.md has them as a table. */
export class Tenancy {
  readonly #projects: Projects;
  readonly #allow: AllowList;

  constructor(projects: Projects, allow: AllowList) {
    this.#projects = projects;
    this.#allow = allow;
  }

  /** `hosts` are the spellings of the one host that would get the value. */
  async permitSecret(
    app: ApplicationSummary,
    address: SecretAddress,
    cluster: Cluster,
    hosts: string[],
    kubernetes: KubernetesAccess,
  ): Promise<void> {
    const { kind, namespace } = address;
    const inArgoCd = isHome(cluster) && namespace === kubernetes.home.namespace;
    if (kind === 'pullsecret' || !inArgoCd) {
      if (isHome(cluster) && namespace === app.namespace) return;
      if (await this.#mayDeploy(app, cluster, namespace, kubernetes)) return;
    } else if (await this.#projects.isTrusted(app.project)) {
      return;
    }

    // Without a cluster, an entry stands for the two clusters in which such a reference is looked up.
    const isImplied = isHome(cluster) || (await this.#deploysTo(app, cluster, kubernetes));
    const spellings = [...(isImplied ? [formatAddress(address)] : []), formatAddress(address, cluster.name)];
    const references = spellings.flatMap((text) => [text, text.replace(/^git:/, '')]);
    if (this.#allow.permitsUse(app, { references, hosts, namesItsHosts: kind === 'pullsecret' })) return;
    const grant = { references: spellings.slice(0, 1), hosts: hosts.slice(0, 1) };
    throw new Refusal(app, `read the secret ${keyOf(address)} in the cluster ${cluster.name}`, grant);
  }

  /** For the values that belong to tagwire itself. */
  permitOutside(
    app: ApplicationSummary,
    { kind, name }: { kind: string; name: string },
    hosts: string[],
  ): void {
    if (kind === 'file')
      throw new Fault('not-permitted', 'An annotation may not read a file. Refer to a secret instead.');
    const reference = `${kind}:${kind === 'ext' ? posix.normalize(name) : name}`;
    if (this.#allow.permitsUse(app, { references: [reference], hosts })) return;
    const forbidden = `use ${excerpt(reference, 120)}${hosts[0] ? ` for ${hosts[0]}` : ''}`;
    throw new Refusal(app, forbidden, { references: [reference], hosts: hosts.slice(0, 1) });
  }

  async permitWorkloads(
    app: ApplicationSummary,
    cluster: Cluster,
    namespace: string,
    kubernetes: KubernetesAccess,
  ): Promise<void> {
    if (await this.#mayDeploy(app, cluster, namespace, kubernetes)) return;
    const message = `The project ${app.project} does not permit the namespace ${namespace} of the cluster ${cluster.name}. Add it to the project's destinations.`;
    throw new Fault('not-permitted', message);
  }

  async permitRepository(app: ApplicationSummary, url: string): Promise<void> {
    const shown = excerpt(withoutLogin(url), 200);
    // Such a URL would match one repository's rules and reach another.
    if (/[/:](\.|%2e){1,2}(\/|$)|[\\?#]|%2f|%5c|\p{Cc}/iu.test(url.trim())) {
      throw new Fault(
        'not-permitted',
        `${shown} is not the plain URL of a repository. Remove "..", "?" and the like.`,
      );
    }
    if (await this.#projects.permitsRepository(app.project, url)) return;
    throw new Fault(
      'not-permitted',
      `The project ${app.project} does not permit the repository ${shown}. Add it to the project's sourceRepos.`,
    );
  }

  async writePolicy(
    app: ApplicationSummary,
    login: GitLogin,
    instance: WritePolicySources['instance'],
  ): Promise<WritePolicy> {
    const isConfined = login.shared && !(await this.#projects.isTrusted(app.project));
    return writePolicyOf({ instance, allow: this.#allow, app, isConfined });
  }

  allowsUpstream(app: ApplicationSummary, upstream: ApplicationSummary & { instance: string }): boolean {
    return this.#allow.permitsUpstream(app, [keyOf(upstream), `${upstream.instance}:${keyOf(upstream)}`]);
  }

  /** A project of the same name in another instance is another project. */
  async upstreamRefusal(
    app: ApplicationSummary,
    upstream: ApplicationSummary & { instance: string },
    isSameInstance: boolean,
  ): Promise<Fault | undefined> {
    if (isSameInstance && upstream.project === app.project) return undefined;
    if (this.allowsUpstream(app, upstream) || (await this.#projects.isTrusted(app.project))) return undefined;
    const name = `${isSameInstance ? '' : `${upstream.instance}:`}${keyOf(upstream)}`;
    return new Refusal(app, `be promoted from ${name}, which is in another project`, { upstreams: [name] });
  }

  async #mayDeploy(
    app: ApplicationSummary,
    cluster: Cluster,
    namespace: string,
    { home, destinations }: KubernetesAccess,
  ): Promise<boolean> {
    if (await this.#projects.isTrusted(app.project)) return true;
    // A cluster secret may give Argo CD's own cluster another name.
    const named = isHome(cluster) ? await destinations.resolve({ server: cluster.server }) : cluster;
    if (!(await this.#projects.permitsDestination(app.project, named, namespace))) return false;
    if (!isHome(cluster)) return true;
    // AWS's managed Argo CD deploys to its own cluster only if that is registered, whatever argocd-cm says.
    if (await home.isManaged()) return !!eksArnOf(named.server);
    return (await home.configMap('argocd-cm'))['cluster.inClusterEnabled'] !== 'false';
  }

  async #deploysTo(
    app: ApplicationSummary,
    cluster: Cluster,
    kubernetes: KubernetesAccess,
  ): Promise<boolean> {
    const destination = await kubernetes.destinations.resolve(app.destination).catch(() => undefined);
    return (
      destination === cluster && this.#mayDeploy(app, cluster, app.destination.namespace ?? '', kubernetes)
    );
  }
}
