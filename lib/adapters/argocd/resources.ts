import * as z from 'zod/mini';
import { workloadKindOf } from '../../core/live/workloads/index.ts';
import type { Application, ManagedResource, Source, SyncedResource } from '../../core/model/application.ts';
import { isRecord } from '../../core/model/collections.ts';
import type { ImageUpdater, ImageUpdaterStatus } from '../../core/model/image-updater.ts';
import { lenient } from '../../core/model/parsing.ts';
import { objectMeta, type Resource } from '../clusters/resources.ts';

export const ARGOCD_API = 'argoproj.io/v1alpha1';

const text = lenient(z.string());
const texts = lenient(z.array(z.string()));

const revisions = { revision: text, revisions: texts };
const source = z.custom<Source>(isRecord);
const sources = { source: lenient(source), sources: lenient(z.array(source)) };

const failedHooks = z.pipe(
  z.custom<(SyncedResource | null)[]>(Array.isArray),
  z.transform((resources) =>
    resources.flatMap((one) => (one?.hookType && one.hookPhase === 'Failed' ? [one] : [])).slice(0, 1),
  ),
);

const operationState = z.object({
  phase: text,
  message: text,
  startedAt: text,
  finishedAt: text,
  operation: lenient(
    z.object({
      sync: lenient(z.object({ dryRun: lenient(z.boolean()), resources: lenient(z.array(z.unknown())) })),
    }),
  ),
  syncResult: lenient(z.object({ ...revisions, ...sources, resources: lenient(failedHooks) })),
});

/** An Application may have hundreds of resources, and only its workloads are read. */
const workloads = z.pipe(
  z.custom<(ManagedResource | null)[]>(Array.isArray),
  z.transform((resources) =>
    resources.filter((one): one is ManagedResource => !!one && !!workloadKindOf(one)),
  ),
);

const lastDeployment = z.pipe(
  z.pipe(
    z.custom<unknown[]>(Array.isArray),
    z.transform((history): unknown => history.slice(-1)),
  ),
  z.array(z.object({ ...revisions, ...sources })),
);

/** The server has validated the spec. It is kept whole, since a patch's guards quote parts of it. */
export const application: z.ZodMiniType<Application> = z.object({
  metadata: objectMeta,
  spec: z.pipe(
    lenient(z.custom<Application['spec']>(isRecord)),
    z.transform((spec) => spec ?? {}),
  ),
  operation: lenient(z.object({})),
  status: lenient(
    z.object({
      reconciledAt: text,
      sync: lenient(z.object({ status: text, ...revisions, comparedTo: lenient(z.object(sources)) })),
      operationState: lenient(operationState),
      conditions: lenient(z.array(z.object({ type: text, message: text, lastTransitionTime: text }))),
      history: lenient(lastDeployment),
      resources: lenient(workloads),
      sourceHydrator: lenient(
        z.object({
          lastSuccessfulOperation: lenient(z.object({ drySHA: text, hydratedSHA: text })),
          currentOperation: lenient(z.object({ phase: text, message: text, startedAt: text })),
        }),
      ),
      sourceType: text,
      sourceTypes: texts,
      summary: lenient(z.object({ images: texts })),
      health: lenient(z.object({ status: text, lastTransitionTime: text })),
    }),
  ),
});

const syncWindow = z.object({
  kind: text,
  schedule: text,
  duration: text,
  timeZone: text,
  manualSync: lenient(z.boolean()),
  applications: texts,
  clusters: texts,
  namespaces: texts,
  andOperator: lenient(z.boolean()),
});

export const appProject = z.object({
  metadata: objectMeta,
  spec: z.prefault(
    z.object({
      sourceRepos: texts,
      sourceNamespaces: texts,
      destinations: lenient(z.array(z.object({ server: text, name: text, namespace: text }))),
      permitOnlyProjectScopedClusters: lenient(z.boolean()),
      syncWindows: lenient(z.array(syncWindow)),
    }),
    {},
  ),
});

export type AppProject = z.output<typeof appProject>;

export const APPLICATIONS: Resource<Application> = {
  api: ARGOCD_API,
  plural: 'applications',
  schema: application,
};
export const APP_PROJECTS: Resource<AppProject> = {
  api: ARGOCD_API,
  plural: 'appprojects',
  schema: appProject,
};
export const EVENTS = { api: 'v1', plural: 'events' };

export const IMAGE_UPDATERS: Resource<ImageUpdater> = {
  api: 'argocd-image-updater.argoproj.io/v1alpha1',
  plural: 'imageupdaters',
  schema: z.object({
    metadata: objectMeta,
    spec: z.optional(z.unknown()),
    status: lenient(z.custom<ImageUpdaterStatus>(isRecord)),
  }),
};
