import * as z from 'zod/mini';
import type { InstanceConfig } from '../../config/instances.ts';
import { keyOf } from '../../core/model/application.ts';
import { fingerprint, once } from '../../core/model/collections.ts';
import type { Mark, Marks } from '../../core/model/mark.ts';
import { parseJson } from '../../core/model/parsing.ts';
import type { ArgoCd } from '../../core/model/ports/argocd.ts';
import type { Logger } from '../../core/model/ports/platform.ts';
import { hasStatus } from '../clusters/client.ts';
import type { Home } from '../clusters/home.ts';
import { CONFIG_MAPS } from '../clusters/resources.ts';
import { scopeOf } from './backend.ts';

/** The marks are in one ConfigMap in Argo CD's namespace. Each choice of Applications has a key of its own. */

export const MARK_CONFIG_MAP = 'tagwire-mark';
const MARK_VERSION = 1;

const storedMark = z.object({
  version: z.literal(MARK_VERSION),
  store: z.string(),
  server: z.optional(z.string()),
  orders: z.number(),
  at: z.number(),
  selector: z.optional(z.string()),
  applicationNamespaces: z.optional(z.array(z.string())),
});

// Every batch reads the marks, and one warning is enough.
const warned = new WeakSet<InstanceConfig>();

export function kubernetesMarks(
  config: InstanceConfig,
  { client, namespace }: Home,
  argocd: ArgoCd,
  log: Logger,
): Marks {
  const [{ selector, applicationNamespaces }, address] = [config, { namespace, name: MARK_CONFIG_MAP }];
  const key = fingerprint(selector ?? '', applicationNamespaces?.toSorted()).slice(0, 16);
  function goOnIfForbidden(error: unknown): undefined {
    if (!hasStatus(error, 403)) throw error;
    if (!warned.has(config))
      log.warn(
        `Going on without the ConfigMap ${keyOf(address)}, so a lost store would not be noticed. Apply rbac/argocd-cluster.yaml.`,
      );
    warned.add(config);
  }

  async function read(): Promise<Mark[]> {
    const { [key]: own, ...others } = (await client.get(CONFIG_MAPS, address))?.data ?? {};
    // One that cannot be read belongs to no store, and so stops this one until it is adopted.
    if (own) return [storedMark.safeParse(parseJson(own)).data ?? { store: '', orders: 0, at: 0 }];
    // The selector may have changed, so any mark counts that has one of these Applications.
    const marks = Object.values(others).flatMap((text) => storedMark.safeParse(parseJson(text)).data ?? []);
    const applications = marks.length > 0 ? await argocd.listMetadata() : [];
    return marks.filter((mark) =>
      applications.some(scopeOf({ ...config, selector: mark.selector }, mark.applicationNamespaces ?? ['*'])),
    );
  }

  return {
    read: once(() => read().catch(goOnIfForbidden)),
    write(mark) {
      const data = {
        [key]: JSON.stringify({ version: MARK_VERSION, ...mark, selector, applicationNamespaces }),
      };
      return client
        .apply(CONFIG_MAPS, address, `tagwire-${key}`, {
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: address,
          data,
        })
        .catch(goOnIfForbidden);
    },
  };
}
