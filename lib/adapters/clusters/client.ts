import { PassThrough } from 'node:stream';
import * as z from 'zod/mini';
import { SECOND } from '../../core/model/duration.ts';
import { Fault, invalidSettings } from '../../core/model/fault.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { searchOf } from '../../core/model/web.ts';
import { excerpt } from '../../core/model/words.ts';
import { isOk, responseFault } from '../net/responses.ts';
import { parseAnswer } from './answers.ts';
import { ListReader, resumedPosition } from './list-reader.ts';
import { type Resource } from './resources.ts';
import type { ClusterRequest, ClusterTransport } from './transport.ts';

// 5 MB of Applications, each with its status.
const PAGE_SIZE = 250;
// A list from the cache has no pages. It is never in memory whole.
const MAX_CACHED_LIST_BYTES = 4 * 1024 ** 3;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

const OWN_METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

const ACCESS_REVIEWS = { api: 'authorization.k8s.io/v1', plural: 'selfsubjectaccessreviews' };
const firstPage = z.object({ metadata: z.object({ remainingItemCount: z.optional(z.number()) }) });
const accessReview = z.object({ status: z.object({ allowed: z.boolean() }) });

export interface Address {
  namespace?: string;
  name?: string;
  subresource?: string;
}

export interface Query {
  /** Absent: the whole cluster. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** In one answer from the API server's cache, which may be a moment behind. Default: for metadata alone. */
  cached?: boolean;
  /** Only the items whose JSON contains one of these words. The others are not even parsed. */
  mentioning?: readonly string[];
}

export type ResourceKind = Pick<Resource<unknown>, 'api' | 'plural'>;

function segment(name: string): string {
  if (/^\.{0,2}$/.test(name))
    throw invalidSettings(`"${name}" is not the name of a Kubernetes object. Correct it.`);
  return `/${encodeURIComponent(name)}`;
}

function pathOf({ api, plural }: ResourceKind, { namespace, name, subresource }: Address): string {
  const scope = namespace === undefined ? [] : ['namespaces', namespace];
  const parts = [...scope, plural, name, subresource].filter((part) => part !== undefined);
  return `/${api === 'v1' ? 'api' : 'apis'}/${api}${parts.map(segment).join('')}`;
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is Fault =>
  error instanceof Fault && statuses.includes(error.status ?? 0);

/** Undefined in place of a failure with one of these statuses. */
export async function unless<T>(statuses: number[], attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** One cluster's API, for one batch. */
export class KubeClient {
  readonly #transport: ClusterTransport;
  readonly #timeoutMs: number;

  constructor(transport: ClusterTransport, timeoutMs = 15 * SECOND) {
    this.#transport = transport;
    this.#timeoutMs = timeoutMs;
  }

  async get<T>(resource: Resource<T>, address: Address): Promise<T | undefined> {
    const response = await this.#send({ path: pathOf(resource, address) });
    if (response.status === 404) return undefined;
    return parseAnswer(resource.schema, `reading ${describe(resource, address)}`, response);
  }

  /** Item by item, as they arrive. Fails rather than end early. */
  async *items<T>(resource: Resource<T>, query: Query): AsyncIterable<T> {
    const items = new PassThrough({ objectMode: true });
    const reader = new ListReader(resource.schema, (item) => items.write(item), query.mentioning);
    const doing = `listing ${describe(resource, { namespace: query.namespace })}`;
    const readFrom = async (position?: string): Promise<void> => {
      const response = await this.#send({
        ...listRequest(resource, query, position),
        openSink: reader.openSink,
      });
      const resumed = resumedPosition(response);
      const next = resumed && resumed !== position ? resumed : reader.endPage(doing, response);
      // The caller may have left before the end.
      if (next && !items.destroyed) return readFrom(next);
    };
    readFrom().then(
      () => items.end(),
      (error: Error) => items.destroy(error),
    );
    yield* items as AsyncIterable<T>;
  }

  list<T>(resource: Resource<T>, query: Query): Promise<T[]> {
    return collect(this.items(resource, query));
  }

  /** Undefined if the API server does not tell. */
  async count(kind: ResourceKind, namespace: string): Promise<number | undefined> {
    const response = await this.#send({
      path: `${pathOf(kind, { namespace })}?limit=1`,
      headers: { accept: METADATA_ONLY },
    });
    const { remainingItemCount } = parseAnswer(
      firstPage,
      `counting ${describe(kind, { namespace })}`,
      response,
    ).metadata;
    return remainingItemCount && remainingItemCount + 1;
  }

  /** A list as the body of a PATCH is a JSON patch, a mapping a merge patch. Answers with any status. */
  request(
    method: 'POST' | 'PATCH' | 'DELETE',
    kind: ResourceKind,
    address: Address,
    body: object,
  ): Promise<HttpResponse> {
    const patchType = Array.isArray(body) ? 'json-patch+json' : 'merge-patch+json';
    return this.#send({
      method,
      path: `${pathOf(kind, address)}${method === 'DELETE' ? '' : '?fieldManager=tagwire'}`,
      // Nobody reads what a patch answers, which would be the whole Application again.
      headers:
        method === 'PATCH'
          ? { 'content-type': `application/${patchType}`, accept: OWN_METADATA_ONLY }
          : { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      replayable: kind === ACCESS_REVIEWS,
    });
  }

  /** Like `request`, but fails unless it is done. */
  async write(...[method, kind, address, body]: Parameters<KubeClient['request']>): Promise<void> {
    const response = await this.request(method, kind, address, body);
    if (!isOk(response)) throw responseFault('cluster', `writing ${describe(kind, address)}`, response);
  }

  /** A server-side apply. It sets the fields of one manager, and creates the object if it is missing. */
  async apply(kind: ResourceKind, address: Address, fieldManager: string, body: object): Promise<void> {
    const response = await this.#send({
      method: 'PATCH',
      path: `${pathOf(kind, address)}${searchOf({ fieldManager, force: 'true' })}`,
      headers: { 'content-type': 'application/apply-patch+yaml', accept: OWN_METADATA_ONLY },
      body: JSON.stringify(body),
      replayable: true,
    });
    if (!isOk(response)) throw responseFault('cluster', `writing ${describe(kind, address)}`, response);
  }

  /** Whether the cluster has this API at all. Anyone who is logged in may ask. */
  async serves({ api }: ResourceKind): Promise<boolean> {
    return (await this.#send({ path: `/apis/${api}` })).status !== 404;
  }

  /** Asks the API server whether RBAC lets us. */
  async may(verb: string, { api, plural }: ResourceKind, address: Address): Promise<boolean> {
    const resourceAttributes = {
      ...address,
      verb,
      resource: plural,
      group: api === 'v1' ? '' : api.split('/')[0],
    };
    const response = await this.request('POST', ACCESS_REVIEWS, {}, { spec: { resourceAttributes } });
    return parseAnswer(accessReview, 'asking for our rights', response).status.allowed;
  }

  /** For what the API server only passes on. Answers with any status. */
  getPath(path: string, maxBytes: number): Promise<HttpResponse> {
    return this.#send({ path, maxBytes, attempts: 1 });
  }

  /** Kubernetes' version. Unlike /version, the first request needs a valid login. */
  async version(): Promise<string> {
    parseAnswer(z.object({}), 'logging in', await this.#send({ path: '/api' }));
    const response = await this.#send({ path: '/version' });
    return parseAnswer(z.object({ gitVersion: z.string() }), 'asking for its version', response).gitVersion;
  }

  #send(request: ClusterRequest): Promise<HttpResponse> {
    return this.#transport({ ...request, timeoutMs: this.#timeoutMs });
  }
}

function listRequest(kind: ResourceKind, query: Query, position: string | undefined): ClusterRequest {
  const { namespace, labelSelector, fieldSelector, metadataOnly, cached = metadataOnly } = query;
  const size = cached ? { resourceVersion: '0' } : { limit: String(PAGE_SIZE) };
  const search = searchOf({ ...size, labelSelector, fieldSelector, continue: position });
  return {
    path: `${pathOf(kind, { namespace })}${search}`,
    headers: metadataOnly ? { accept: METADATA_ONLY } : {},
    ...(cached && { maxBytes: MAX_CACHED_LIST_BYTES, isIdleTimeout: true }),
  };
}

function describe({ plural }: ResourceKind, { namespace, name }: Address): string {
  return excerpt([plural, name, namespace && `in ${namespace}`].filter(Boolean).join(' '));
}
