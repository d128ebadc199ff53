import type { ApplicationSummary } from '../../core/model/application.ts';
import { once, remember } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import { anyOf, namespaceMatcher } from '../../core/model/glob.ts';
import type { ProjectWindow } from '../../core/model/live.ts';
import type { ProjectSource, ScopedCluster } from '../argocd/backend.ts';
import type { AppProject } from '../argocd/resources.ts';
import {
  deniesAnything,
  joinRules,
  permitsDestination,
  permitsEverywhere,
  permitsRepository,
  type Rules,
} from './project-rules.ts';

const OPEN: Rules = {
  sourceRepos: ['*'],
  sourceNamespaces: ['*'],
  destinations: [{ server: '*', name: '*', namespace: '*' }],
};

function destinationsOf(clusters: ScopedCluster[]): Rules['destinations'] {
  return clusters.flatMap(({ name, server, namespaces }) =>
    (namespaces?.length ? namespaces : ['*']).map((namespace) => ({ name, server, namespace })),
  );
}

/** Asks an instance's AppProjects what they permit. For one batch: each question is answered once. */
export class Projects {
  readonly #source: ProjectSource;
  readonly #argocdNamespace: string;
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(source: ProjectSource, argocdNamespace: string) {
    this.#source = source;
    this.#argocdNamespace = argocdNamespace;
  }

  async admit({ project: name, namespace }: ApplicationSummary): Promise<void> {
    const admits = await remember(this.#answers, JSON.stringify([name, 'admits', namespace]), async () => {
      if (this.#source.unlisted === 'hidden' && !(await this.all()).has(name)) return true;
      const { sourceNamespaces = [] } = (await this.#find(name))?.spec ?? OPEN;
      return namespace === this.#argocdNamespace || anyOf(sourceNamespaces, namespaceMatcher)(namespace);
    });
    if (admits) return;
    const message = `The project ${name} does not admit Applications in the namespace ${namespace}. Add it to the project's sourceNamespaces.`;
    throw new Fault('namespace-not-permitted', message);
  }

  isTrusted(project: string): Promise<boolean> {
    return this.#holds(project, ['trusted'], permitsEverywhere, () => Promise.resolve({}));
  }

  permitsRepository(project: string, url: string): Promise<boolean> {
    const scoped = async (): Promise<Rules> => ({
      sourceRepos: await this.#source.scopedRepositories(project),
    });
    return this.#holds(project, ['repository', url], (rules) => permitsRepository(rules, url), scoped);
  }

  async permitsDestination(project: string, cluster: ScopedCluster, namespace: string): Promise<boolean> {
    const scoped = once(() => this.#source.scopedClusters(project));
    if ((await this.#find(project))?.spec.permitOnlyProjectScopedClusters) {
      if (!(await scoped()).some(({ server }) => server === cluster.server)) return false;
    }
    return this.#holds(
      project,
      ['destination', cluster.name, cluster.server, namespace],
      (rules) => permitsDestination(rules, cluster, namespace),
      async () => ({ destinations: destinationsOf(await scoped()) }),
    );
  }

  /** A failure to read the global projects leaves their windows out, since they only explain a wait. */
  async syncWindows(name: string): Promise<ProjectWindow[]> {
    const project = (await this.all()).get(name);
    const globals =
      project && (await this.#hasWindows()) ? await this.#source.globalProjects(project).catch(() => []) : [];
    return [project, ...globals].flatMap((one) => one?.spec.syncWindows ?? []);
  }

  readonly #hasWindows = once(async () =>
    [...(await this.all()).values()].some(({ spec }) => spec.syncWindows),
  );

  readonly all = once(
    async () => new Map((await this.#source.list()).map((project) => [project.metadata.name, project])),
  );

  /** Undefined where a missing project permits everything. */
  async #find(name: string): Promise<AppProject | undefined> {
    const project = (await this.all()).get(name);
    const { unlisted } = this.#source;
    if (project || unlisted === 'open') return project;
    const advice =
      unlisted === 'hidden'
        ? `Give the API token "projects, get" on it.`
        : `Create it in the namespace ${this.#argocdNamespace}, or correct spec.project.`;
    throw new Fault('project-not-found', `The AppProject ${name} was not found. ${advice}`);
  }

  #holds(
    name: string,
    question: string[],
    test: (rules: Rules) => boolean,
    scoped: () => Promise<Rules>,
  ): Promise<boolean> {
    return remember(this.#answers, JSON.stringify([name, ...question]), async () => {
      const project = await this.#find(name);
      if (!project) return test(OPEN);
      // The additions cost requests, and only a global project's denial can turn a yes into a no.
      const others = [...(await this.all()).values()].filter((other) => other !== project);
      const isPermitted = test(project.spec);
      if (isPermitted && !others.some(({ spec }) => deniesAnything(spec))) return true;
      const globals = others.length > 0 ? await this.#source.globalProjects(project) : [];
      return test(
        joinRules(project.spec, ...globals.map(({ spec }) => spec), isPermitted ? {} : await scoped()),
      );
    });
  }
}
