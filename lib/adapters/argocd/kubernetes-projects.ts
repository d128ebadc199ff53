import { parseDocument } from 'yaml';
import * as z from 'zod/mini';
import { unless } from '../clusters/client.ts';
import type { Destinations } from '../clusters/destinations.ts';
import type { Home } from '../clusters/home.ts';
import { SECRET_TYPE_LABEL } from '../clusters/resources.ts';
import { once } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import { matchesSelector, OPERATORS, selectorOf, type Selector } from '../../core/settings/label-selector.ts';
import type { ProjectSource } from './backend.ts';
import { APP_PROJECTS } from './resources.ts';

const globalProjects = z.nullable(
  z.array(
    z.object({
      projectName: z.string(),
      labelSelector: z.prefault(
        z.object({
          matchLabels: z._default(z.record(z.string(), z.string()), {}),
          matchExpressions: z._default(
            z.array(
              z.object({
                key: z.string(),
                operator: z.enum(OPERATORS),
                values: z._default(z.array(z.string()), []),
              }),
            ),
            [],
          ),
        }),
        {},
      ),
    }),
  ),
);

async function readGlobalProjects(home: Home): Promise<{ name: string; selector: Selector }[]> {
  const text = (await home.configMap('argocd-cm')).globalProjects;
  // AWS's managed Argo CD ignores the setting, which an earlier installation may have left.
  if (!text || (await home.isManaged())) return [];
  const document = parseDocument(text);
  const parsed = globalProjects.safeParse(document.errors.length > 0 ? undefined : document.toJS());
  if (!parsed.success)
    throw new Fault('cluster-error', 'globalProjects in argocd-cm cannot be read. Mend it.');
  return (parsed.data ?? []).map(({ projectName, labelSelector }) => ({
    name: projectName,
    selector: selectorOf(labelSelector),
  }));
}

export function kubernetesProjects(home: Home, destinations: Destinations): ProjectSource {
  const list = once(() => home.client.list(APP_PROJECTS, { namespace: home.namespace }));
  const globals = once(() => readGlobalProjects(home));
  const clusters = once(async () =>
    (await unless([403], Promise.all([destinations.registered(), destinations.discovered()])))?.flat(),
  );
  return {
    list,
    unlisted: 'missing',
    async globalProjects(project) {
      const names = (await globals())
        .filter(({ selector }) => matchesSelector(selector, project.metadata.labels))
        .map(({ name }) => name);
      return (await list()).filter((other) => other !== project && names.includes(other.metadata.name));
    },
    async scopedRepositories(project) {
      return ((await unless([403], home.repositorySecrets())) ?? [])
        .filter(
          ({ metadata, data }) =>
            metadata.labels?.[SECRET_TYPE_LABEL] === 'repository' && data.project?.trim() === project,
        )
        .flatMap(({ data }) => data.url ?? []);
    },
    scopedClusters: async (project) =>
      ((await clusters()) ?? []).filter((cluster) => cluster.project === project),
    clusters,
  };
}
