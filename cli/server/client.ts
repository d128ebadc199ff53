import { isRecord, unique, type NonEmpty } from '../../lib/core/model/collections.ts';
import { SECOND } from '../../lib/core/model/duration.ts';
import { Fault, UsageError } from '../../lib/core/model/fault.ts';
import type { OrderName } from '../../lib/core/model/journal.ts';
import { parseJson } from '../../lib/core/model/parsing.ts';
import type { HttpRequest } from '../../lib/core/model/ports/http.ts';
import type { Platform } from '../../lib/core/model/ports/platform.ts';
import type { RecordedResult, Signals } from '../../lib/core/model/result.ts';
import { searchOf } from '../../lib/core/model/web.ts';
import type { StandingOrders } from '../../lib/core/orders/orphans.ts';
import type { Changes } from '../../lib/core/status/changes.ts';
import { failuresFirst, type AuditEvent } from '../../lib/core/status/result.ts';
import type { WatchLook } from '../../lib/core/status/wait.ts';
import type { WhereAnswer } from '../../lib/core/status/where.ts';
import type { OrderAnswer } from '../../lib/web/api/orders.ts';
import type { StoredExplanation } from '../../lib/web/api/schemas.ts';
import { isApplicationNamed } from '../../lib/web/filter.ts';
import { pickApplication } from '../application-name.ts';

const PAGE_LIMIT = '200';
const FORGE_TRIES = 8;
const ADDED_ROUTES = ['/api/audit', '/api/wait', '/api/export', '/api/orders', '/api/changes', '/api/where'];

type Query = Partial<
  Record<
    | 'application'
    | 'alias'
    | 'commit'
    | 'image'
    | 'version'
    | 'lookup'
    | 'instance'
    | 'since'
    | 'q'
    | 'limit'
    | 'cursor',
    string
  >
>;

export interface StandingsPage {
  results: (RecordedResult & Pick<WatchLook, 'standing'>)[];
  missing?: string;
}

export interface StatusPage extends Signals {
  /** Failures first. */
  results: RecordedResult[];
  history: RecordedResult[];
}

/** A deployment's API, as the holder of one token. */
export class ServerClient {
  readonly url: string;
  readonly platform: Platform;
  readonly #token: string;

  constructor(url: string, token: string, platform: Platform) {
    this.url = url.replace(/\/+$/, '');
    this.platform = platform;
    this.#token = token;
    platform.redactor.conceal(token);
  }

  async status(query: Query): Promise<StatusPage> {
    const pages = await this.#pages<StatusPage>('status', query);
    const [{ sweeps, senders }] = pages;
    const results = failuresFirst(pages.flatMap((page) => page.results));
    return {
      results,
      sweeps,
      senders,
      history: pages.flatMap((page) => page.history).sort((a, b) => b.at - a.at),
    };
  }

  async explanations(query: Query): Promise<StoredExplanation[]> {
    const pages = await this.#pages<{ results: StoredExplanation[] }>('explain', query);
    return pages.flatMap(({ results }) => results);
  }

  audit(query: Query): Promise<{ events: AuditEvent[]; next?: string }> {
    return this.#get('audit', { ...query, limit: PAGE_LIMIT });
  }

  async changes(name: string, alias: string | undefined, instance: string | undefined): Promise<Changes[]> {
    const [watch] = await this.watchesOf(name, instance);
    return (
      await this.#settled<{ results: Changes[] }>('changes', {
        application: watch?.application,
        alias,
        instance,
      })
    ).results;
  }

  async where(commit: string, instance: string | undefined, cursor?: string): Promise<WhereAnswer> {
    const { next, ...page } = await this.#settled<WhereAnswer & { next?: string }>('where', {
      commit,
      instance,
      cursor,
    });
    const rest = next ? (await this.where(commit, instance, next)).results : [];
    return { ...page, results: [...page.results, ...rest] };
  }

  /** An earlier release has none. */
  async standingOrders(): Promise<StandingOrders> {
    return this.#get<StandingOrders>('orders', {}).catch(async (error: unknown) => {
      if (await this.#describes('orders')) throw error;
      return { blocks: [], orphans: [] };
    });
  }

  /** `namespace/name` of an Application that may have nothing left but orders. */
  async orphanNamed(name: string, instance: string | undefined): Promise<string | undefined> {
    const orphans = (await this.standingOrders()).orphans.filter((one) =>
      isApplicationNamed(one.application, name),
    );
    const argocd = unique(orphans.map((one) => one.instance)).map((one) => ({
      name: one,
      namespace: 'argocd',
    }));
    return (
      orphans.length > 0 ? pickApplication(orphans, name, { argocd }) : await this.watchesOf(name, instance)
    )[0]?.application;
  }

  exportPage(cursor: string | undefined): Promise<{ lines: object[]; next?: string }> {
    return this.#get('export', { cursor });
  }

  /** Gives the id of the lookup, for `standings`. */
  async startLookup(body: object, signal?: AbortSignal): Promise<string> {
    return (
      await this.#send<{ lookup: string }>('wait', { method: 'POST', body: JSON.stringify(body), signal })
    ).lookup;
  }

  async standings(query: Query, signal?: AbortSignal): Promise<StandingsPage> {
    const pages = await this.#pages<StandingsPage>('wait', query, signal);
    return {
      results: pages.flatMap(({ results }) => results),
      missing: pages.find(({ missing }) => missing)?.missing,
    };
  }

  /** The watches of `[NS/]NAME`. */
  async watchesOf(name: string, instance: string | undefined): Promise<StoredExplanation[]> {
    const named = await this.explanations({ application: name, instance });
    // If none has the name, some others are read, so that the error can suggest one.
    const known =
      named.length > 0
        ? named
        : (await this.#get<{ results: StoredExplanation[] }>('explain', { instance, limit: PAGE_LIMIT }))
            .results;
    if (known.length === 0)
      throw new UsageError(
        `${this.url} knows no Application "${name}" that your token may view. Check the name and access.grants.`,
      );
    const argocd = unique(known.map((result) => result.instance)).map((one) => ({
      name: one,
      namespace: 'argocd',
    }));
    return pickApplication(known, name, { argocd });
  }

  /** Without an Application it is for all of them. */
  order(action: OrderName, application: string | undefined, body: object): Promise<OrderAnswer> {
    const target = application?.split('/').map(encodeURIComponent).join('/');
    return this.#send(target ? `applications/${target}/${action}` : action, {
      method: 'POST',
      body: JSON.stringify(body),
    });
  }

  async #pages<Answer>(route: string, query: Query, signal?: AbortSignal): Promise<NonEmpty<Answer>> {
    const page = await this.#get<Answer & { next?: string }>(route, { ...query, limit: PAGE_LIMIT }, signal);
    return page.next
      ? [page, ...(await this.#pages<Answer>(route, { ...query, cursor: page.next }, signal))]
      : [page];
  }

  /** The server waits a few seconds for a forge, and then answers with what it has. */
  async #settled<Answer>(route: string, query: Query, tries = FORGE_TRIES): Promise<Answer> {
    const answer = await this.#get<Answer & { pending?: true }>(route, query);
    return answer.pending && tries > 1 ? this.#settled(route, query, tries - 1) : answer;
  }

  #get<Answer>(route: string, query: Query, signal?: AbortSignal): Promise<Answer> {
    return this.#send(`${route}${searchOf(query)}`, { signal });
  }

  /** False only if the server's own description of its API lacks a route that this release has added. */
  async #describes(path: string): Promise<boolean> {
    const route = `/api/${path.split('?')[0]}`;
    if (!ADDED_ROUTES.includes(route)) return true;
    const { body } = await this.platform.http.request({
      service: 'cloud',
      url: `${this.url}/api/openapi.json`,
    });
    const description = parseJson(body.toString());
    return !isRecord(description) || !isRecord(description.paths) || route in description.paths;
  }

  async #send<Answer>(path: string, request: Partial<HttpRequest>): Promise<Answer> {
    const headers = { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json' };
    const url = `${this.url}/api/${path}`;
    const { status, body } = await this.platform.http.request({
      service: 'cloud',
      url,
      headers,
      timeoutMs: 30 * SECOND,
      ...request,
    });
    const answer = parseJson(body.toString());
    if (status < 300 && isRecord(answer)) return answer as Answer;
    if (status === 401)
      throw new UsageError(
        `${this.url} does not accept $TAGWIRE_TOKEN. Check it, or fetch a new one from your page in the console.`,
      );

    const retryable = status === 429 || status >= 500;
    const advice = retryable ? 'Try again in a moment.' : "Check that this is tagwire's address.";
    const message =
      isRecord(answer) && typeof answer.error === 'string'
        ? answer.error
        : `${this.url} answered ${status}, and not as tagwire's API does. ${advice}`;
    if (status === 404 && !(await this.#describes(path)))
      throw new UsageError(
        `${this.url} runs an earlier release of tagwire. Upgrade it, or use the command line of that release.`,
      );
    if (status === 400 || status === 404) throw new UsageError(message);
    throw new Fault('cloud-error', message, { status, retryable });
  }
}
