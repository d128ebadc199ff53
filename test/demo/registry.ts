import { remember } from '../../lib/core/model/collections.ts';
import { digestOf } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';

/** Just enough of a registry to take a push and list it, so that the demo needs nothing installed. */
export async function startThrowawayRegistry() {
  const repositories = new Map<string, Map<string, Buffer>>();
  return startStandIn(({ method, url, body }) => {
    const [, path, kind, reference] = /^(.*)\/(manifests|blobs|tags)\/(.*)$/.exec(url.pathname) ?? [];
    const manifests = remember(repositories, path, () => new Map());
    if (kind === 'tags') return { json: { tags: [...manifests.keys()] } };
    const known = kind === 'manifests' && method !== 'PUT' && manifests.get(reference);
    if (known) return { body: known, headers: { 'docker-content-digest': digestOf(known) } };
    if (method === 'POST') return { status: 202, headers: { location: `${url.pathname}upload` } };
    if (method !== 'PUT') return { status: 404 };
    if (kind === 'manifests') manifests.set(reference, body);
    return { status: 201, headers: { 'docker-content-digest': digestOf(body) } };
  });
}
