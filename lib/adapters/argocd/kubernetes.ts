import * as z from 'zod/mini';
import type { InstanceConfig } from '../../config/instances.ts';
import { keyOf, type ApplicationId, type ObjectMeta } from '../../core/model/application.ts';
import { once } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import { anyOf, namespaceMatcher } from '../../core/model/glob.ts';
import type { ImageUpdater } from '../../core/model/image-updater.ts';
import { parseJson } from '../../core/model/parsing.ts';
import type { ApplicationEvent, ArgoCd } from '../../core/model/ports/argocd.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { itemsAcross } from '../clusters/across-namespaces.ts';
import { collect, hasStatus, type Query } from '../clusters/client.ts';
import { splitList, type Home } from '../clusters/home.ts';
import { objectReader } from '../clusters/object-reader.ts';
import { anyObject, type Resource } from '../clusters/resources.ts';
import { isOk, responseFault } from '../net/responses.ts';
import { applicationConflict, refreshPatch, scopeOf } from './backend.ts';
import { kubernetesOwners } from './owners.ts';
import { APPLICATIONS, ARGOCD_API, EVENTS, IMAGE_UPDATERS } from './resources.ts';

const RBAC_ADVICE =
  'Apply rbac/any-namespace.yaml, or rbac/one-namespace.yaml in each namespace that is named.';
const MAX_EVENT_MESSAGE = 1024;

const withCauses = z.object({ details: z.object({ causes: z.array(z.unknown()).check(z.minLength(1)) }) });

/** A failed guard is a 422, as is a refusal by validation or a policy. Only those give causes. */
function isConflict({ status, body }: HttpResponse): boolean {
  if (status === 422) return !withCauses.safeParse(parseJson(body.toString())).success;
  return status === 404 || status === 409;
}

function eventOf(
  { namespace, name, uid }: ApplicationId & { uid?: string },
  { id, ...event }: ApplicationEvent,
  now: number,
): object {
  const time = new Date(now).toISOString();
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {
      namespace,
      name: `${name.slice(0, 230).replace(/[.-]+$/, '')}.${id.slice(0, 16)}`,
    },
    involvedObject: { apiVersion: ARGOCD_API, kind: 'Application', namespace, name, uid },
    ...event,
    message: event.message.slice(0, MAX_EVENT_MESSAGE),
    source: { component: 'tagwire' },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}

/** The namespaces, beside Argo CD's own, in which Applications count. */
async function applicationNamespaces(config: InstanceConfig, home: Home): Promise<string[]> {
  return (
    config.applicationNamespaces ??
    splitList((await home.configMap('argocd-cmd-params-cm'))['application.namespaces'])
  );
}

export function kubernetesArgoCd(config: InstanceConfig, home: Home, { clock, log }: Platform): ArgoCd {
  const { client } = home;
  const others = once(() => applicationNamespaces(config, home));
  const inScope = once(async () => scopeOf(config, await others()));
  const readApplication = objectReader(client, APPLICATIONS);
  const gaps = new Map<string, string>();

  async function* applications<T extends { metadata: ObjectMeta }>(
    resource: Resource<T>,
    query: Query = {},
  ): AsyncIterable<T> {
    gaps.clear();
    const scope = {
      patterns: [config.namespace, ...(await others())],
      onGap: (where: string, { message }: Fault) => void gaps.set(where, `${message} ${RBAC_ADVICE}`),
    };
    try {
      yield* itemsAcross(client, resource, { ...query, labelSelector: config.selector }, scope);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      throw new Fault('cluster-error', `${error.message} Is Argo CD installed in this cluster?`);
    }
  }

  async function imageUpdaters(): Promise<ImageUpdater[]> {
    const onGap = (where: string): void =>
      log.warn(`Going on without the ImageUpdater resources in ${where}. Grant "list" on them.`);
    try {
      return await collect(
        itemsAcross(client, IMAGE_UPDATERS, {}, { patterns: [config.namespace, ...(await others())], onGap }),
      );
    } catch (error) {
      // RBAC answers before the API server looks whether the CRD exists.
      if (hasStatus(error, 403) && (await client.serves(IMAGE_UPDATERS))) onGap('every namespace');
      else if (!hasStatus(error, 403, 404)) throw error;
      return [];
    }
  }

  return {
    ...kubernetesOwners(client),
    listApplications: (options) => applications(APPLICATIONS, options),
    async listMetadata(mentioning) {
      const found = await collect(
        applications({ ...APPLICATIONS, schema: anyObject }, { metadataOnly: true, mentioning }),
      );
      return found.map(({ metadata }) => metadata);
    },
    async getApplication({ namespace, name }) {
      // Where we have no business, a read would be refused and look like a failure.
      if (namespace !== config.namespace && !anyOf(await others(), namespaceMatcher)(namespace))
        return undefined;
      const app = await readApplication({ namespace, name });
      if (!app) return undefined;
      const fits = namespace === config.namespace ? scopeOf(config, []) : await inScope();
      return fits(app.metadata) ? app : undefined;
    },
    async patchApplication(app, patch) {
      const response = await client.request('PATCH', APPLICATIONS, app, patch);
      if (isConflict(response)) throw applicationConflict(app);
      if (!isOk(response)) throw responseFault('cluster', `patching the Application ${keyOf(app)}`, response);
    },
    refresh: (app) => client.write('PATCH', APPLICATIONS, app.metadata, refreshPatch(app)),
    async recordEvent(app, event) {
      await client
        .write('POST', EVENTS, { namespace: app.namespace }, eventOf(app, event, clock.now()))
        .catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
        });
    },
    imageUpdaters: once(imageUpdaters),
    async setImageUpdaterStatus({ metadata }, status) {
      const patch = [
        { op: 'test', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
        { op: 'add', path: '/status', value: status },
      ];
      const response = await client.request(
        'PATCH',
        IMAGE_UPDATERS,
        { ...metadata, subresource: 'status' },
        patch,
      );
      if (isConflict(response)) throw applicationConflict(metadata);
      if (!isOk(response))
        throw responseFault('cluster', `writing the status of ${keyOf(metadata)}`, response);
    },
    unreadable: () => [...gaps].map(([name, message]) => ({ name, message, isNamespace: true })),
  };
}
