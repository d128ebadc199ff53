import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import type { InstanceConfig } from '../../config/instances.ts';
import {
  keyOf,
  type Application,
  type ApplicationId,
  type JsonPatch,
  type ObjectMeta,
} from '../../core/model/application.ts';
import { once, remember } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { lenient } from '../../core/model/parsing.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { searchOf } from '../../core/model/web.ts';
import { parseAnswer } from '../clusters/answers.ts';
import { anyObject } from '../clusters/resources.ts';
import type { ClusterTransport } from '../clusters/transport.ts';
import { isOk, responseFault } from '../net/responses.ts';
import {
  applicationConflict,
  refreshPatch,
  scopeOf,
  WITHOUT_KUBERNETES,
  type Backend,
  type ProjectSource,
} from './backend.ts';
import { OWNER_KINDS, ownerResource, readingEachOnce } from './owners.ts';
import { application, appProject } from './resources.ts';
import { restWorkloads } from './rest-workloads.ts';

const APPLICATIONS = '/api/v1/applications';
const PROJECTS = '/api/v1/projects';
const METADATA_FIELDS = ['name', 'namespace', 'labels', 'annotations', 'deletionTimestamp']
  .map((field) => `items.metadata.${field}`)
  .join(',');
// A list has no pages, and a patch waits for Argo CD to render the source.
const SLOW_CALL_MS = 45 * SECOND;

const listOf = <T>(item: z.ZodMiniType<T>): z.ZodMiniType<{ items?: T[] | null }> =>
  z.object({ items: z.nullish(z.array(item)) });

const cluster = z.object({
  name: z._default(z.string(), ''),
  server: z.string(),
  namespaces: lenient(z.array(z.string())),
});

const projectDetails = z.object({
  globalProjects: z.nullish(z.array(appProject)),
  repositories: z.nullish(z.array(z.object({ repo: z.string() }))),
  clusters: z.nullish(z.array(cluster)),
});

/** Argo CD answers 403 for what does not exist, so as not to tell what does. */
const isHidden = ({ status }: HttpResponse): boolean => status === 403 || status === 404;

function valueAt(root: unknown, pointer: string): unknown {
  const keys = pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  return keys.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root);
}

function guardsHold(app: Application, patch: JsonPatch): boolean {
  return patch.every(
    ({ op, path, value }) => op !== 'test' || isDeepStrictEqual(valueAt(app, path) ?? null, value ?? null),
  );
}

function restProjects(send: ClusterTransport): ProjectSource {
  const details = new Map<string, Promise<z.output<typeof projectDetails>>>();
  const detailsOf = (name: string): Promise<z.output<typeof projectDetails>> =>
    remember(details, name, async () => {
      const response = await send({ path: `${PROJECTS}/${encodeURIComponent(name)}/detailed` });
      return isHidden(response) ? {} : parseAnswer(projectDetails, `reading the project ${name}`, response);
    });
  return {
    list: once(async () => {
      const response = await send({ path: PROJECTS });
      return isHidden(response)
        ? []
        : (parseAnswer(listOf(appProject), 'listing projects', response).items ?? []);
    }),
    unlisted: 'hidden',
    globalProjects: async ({ metadata }) => (await detailsOf(metadata.name)).globalProjects ?? [],
    scopedRepositories: async (name) => ((await detailsOf(name)).repositories ?? []).map(({ repo }) => repo),
    scopedClusters: async (name) => (await detailsOf(name)).clusters ?? [],
    // Argo CD lists only those that the token may get.
    clusters: once(async () => {
      const response = await send({ path: '/api/v1/clusters' });
      return isHidden(response)
        ? []
        : (parseAnswer(listOf(cluster), 'listing clusters', response).items ?? []);
    }),
  };
}

/** Argo CD through its own API, which shows only the namespaces that it is set to serve. */
export function restBackend(config: InstanceConfig, send: ClusterTransport): Backend {
  const inScope = scopeOf(config, config.applicationNamespaces ?? ['*']);

  async function list<T extends { metadata: ObjectMeta }>(
    item: z.ZodMiniType<T>,
    fields?: string,
  ): Promise<T[]> {
    const path = `${APPLICATIONS}${searchOf({ selector: config.selector, fields })}`;
    const response = await send({ path, timeoutMs: SLOW_CALL_MS });
    return (parseAnswer(listOf(item), 'listing Applications', response).items ?? []).filter(({ metadata }) =>
      inScope(metadata),
    );
  }

  async function getApplication(id: ApplicationId): Promise<Application | undefined> {
    const response = await send({
      path: `${APPLICATIONS}/${encodeURIComponent(id.name)}${searchOf({ appNamespace: id.namespace })}`,
    });
    if (isHidden(response)) return undefined;
    const app = parseAnswer(application, `reading the Application ${keyOf(id)}`, response);
    return inScope(app.metadata) ? app : undefined;
  }

  function patch(
    { namespace, name }: ApplicationId,
    project: string | undefined,
    change: object,
  ): Promise<HttpResponse> {
    const patchType = Array.isArray(change) ? 'json' : 'merge';
    return send({
      method: 'PATCH',
      path: `${APPLICATIONS}/${encodeURIComponent(name)}`,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({
        name,
        appNamespace: namespace,
        project,
        patchType,
        patch: JSON.stringify(change),
      }),
      timeoutMs: SLOW_CALL_MS,
    });
  }

  async function refresh(app: Application): Promise<void> {
    const response = await patch(app.metadata, app.spec.project, refreshPatch(app));
    if (!isOk(response)) throw responseFault('cluster', `refreshing ${keyOf(app.metadata)}`, response);
  }

  return {
    projects: restProjects(send),
    workloads: restWorkloads(send),
    argocd: {
      ...WITHOUT_KUBERNETES,
      async *listApplications() {
        yield* await list(application);
      },
      listMetadata: async () => (await list(anyObject, METADATA_FIELDS)).map(({ metadata }) => metadata),
      getApplication,
      async patchApplication(app, operations) {
        const response = await patch(app, app.project, operations);
        if (isOk(response)) return;
        // A failed guard has no status of its own, so the Application is asked.
        const now = await getApplication(app);
        if (!now || !guardsHold(now, operations)) throw applicationConflict(app);
        throw responseFault(
          'cluster',
          `patching the Application ${keyOf(app)} (applications, update)`,
          response,
        );
      },
      refresh,
      getOwner: readingEachOnce(async ({ kind, namespace, name }) => {
        const { plural } = OWNER_KINDS.get(kind) ?? {};
        if (!plural) return undefined;
        const search = searchOf(
          kind === 'Application' ? { appNamespace: namespace } : { appsetNamespace: namespace },
        );
        const response = await send({ path: `/api/v1/${plural}/${encodeURIComponent(name)}${search}` });
        return isHidden(response)
          ? undefined
          : parseAnswer(ownerResource, `reading the ${kind} ${name}`, response);
      }),
      // The API has no call that refreshes an ApplicationSet.
      async refreshOwner(owner) {
        if (owner.kind === 'Application') await refresh({ metadata: owner, spec: {} });
      },
      unreadable: () => [],
    },
  };
}
