import type { ObjectMeta } from '../../core/model/application.ts';
import { unique } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import { anyOf, namespaceMatcher } from '../../core/model/glob.ts';
import { hasStatus, unless, type KubeClient, type Query } from './client.ts';
import { NAMESPACES, type Resource } from './resources.ts';

const isNamespaceName = (pattern: string): boolean => /^[a-z0-9-]+$/.test(pattern);

export interface NamespaceScope {
  /** Names, globs or regular expressions. */
  patterns: string[];
  /** Told of each namespace or pattern that RBAC hides, while the others are listed. */
  onGap: (where: string, fault: Fault) => void;
}

async function namesOf(client: KubeClient, { patterns, onGap }: NamespaceScope): Promise<string[]> {
  const names = patterns.filter(isNamespaceName);
  const globs = patterns.filter((pattern) => !isNamespaceName(pattern));
  if (globs.length === 0) return names;
  const all = await unless([403], client.list(NAMESPACES, { metadataOnly: true }));
  if (all)
    return [...names, ...all.map(({ metadata }) => metadata.name).filter(anyOf(globs, namespaceMatcher))];
  for (const glob of globs) {
    const message = `tagwire may not list across the cluster, so it cannot find the namespaces that match "${glob}". Name them one by one, or grant "list" on namespaces.`;
    onGap(glob, new Fault('cluster-refused', message, { status: 403 }));
  }
  return names;
}

/** One list for the whole cluster where RBAC allows it, else one per namespace. */
export async function* itemsAcross<T extends { metadata: ObjectMeta }>(
  client: KubeClient,
  resource: Resource<T>,
  query: Query,
  scope: NamespaceScope,
): AsyncIterable<T> {
  const patterns = unique(scope.patterns);
  if (patterns.length > 1 || !patterns.every(isNamespaceName)) {
    const matches = anyOf(patterns, namespaceMatcher);
    let started = false;
    try {
      for await (const item of client.items(resource, query)) {
        started = true;
        if (matches(item.metadata.namespace)) yield item;
      }
      return;
    } catch (error) {
      if (started || !hasStatus(error, 403)) throw error;
    }
  }

  const refusals = new Map<string, Fault>();
  const namespaces = unique(await namesOf(client, scope));
  for (const namespace of namespaces) {
    try {
      yield* client.items(resource, { ...query, namespace });
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      refusals.set(namespace, error);
    }
  }
  for (const [namespace, fault] of refusals) {
    if (refusals.size === namespaces.length) throw fault;
    scope.onGap(namespace, fault);
  }
}
