import { DOCKER_NAMING, parseVersion } from '../../lib/core/model/image.ts';
import { parseWatchKey, watchKey } from '../../lib/core/model/watch-id.ts';
import { blankStatus, OPERATOR } from '../../lib/core/model/watch-status.ts';
import { auditEventOf, recordedResultOf } from '../../lib/core/status/result.ts';
import { act } from '../../lib/flows/actions/act.ts';
import { historyOf, readJournal } from '../../lib/flows/queries/journal.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { LEDGER, STATUSES } from '../../lib/flows/store/partitions.ts';
import { testClock, testConfig } from './platform.ts';

/** Reads a store as a test wants to see it. Keys are `instance/namespace/name/alias`. */

export const storeContextOf = (store, clock = testClock(), settings = {}) => ({
  store,
  clock,
  config: testConfig(settings),
  naming: DOCKER_NAMING,
});

export async function resultsIn(store) {
  return new Map<string, any>(
    (await listStatuses(store)).map((status) => [watchKey(status), recordedResultOf(status, OPERATOR)]),
  );
}

export async function recordsIn(store) {
  const entries = [...(await store.list(LEDGER))];
  return new Map<string, any>(
    entries.flatMap(([key, { records }]) =>
      records.map((record) => [watchKey({ ...parseWatchKey(key), alias: record.alias }), record]),
    ),
  );
}

/** The history of one watch, or of all, newest first. */
export async function historyIn({ store, clock }, key?: string): Promise<any[]> {
  return historyOf(storeContextOf(store, clock), OPERATOR, await listStatuses(store, key));
}

/** The whole journal, oldest first, as `tagwire audit` gives its events. */
export async function journalIn({ store, clock }): Promise<any[]> {
  const { events } = await readJournal(storeContextOf(store, clock), { viewer: OPERATOR, limit: Infinity });
  return events.map((event) => auditEventOf(event, OPERATOR)).reverse();
}

/** Gives an order as a command does. `tagwire` has the store, and the platform or all of its parts. */
export async function giveOrderTo({ platform, ...tagwire }: any, name, request) {
  const context = {
    // Unless it has queues, no check follows, and the order does not wait for one.
    queues: { check: async () => {} },
    ...platform,
    ...storeContextOf(tagwire.store, tagwire.clock ?? platform.clock),
    ...(tagwire.config && tagwire),
  };
  const clock = tagwire.queues ? context.clock : { ...context.clock, sleep: async () => {} };
  return act({ ...context, clock }, name, request, await listStatuses(context.store));
}

const versionOf = (text) => (text ? parseVersion(text) : undefined);

/** A status with the decision `REASON FROM TO`, where `-` is no version. */
export function statusOf(
  application: string,
  decision: string,
  { image = 'registry.test/shop', alias = 'app', at = 0, state = 'healthy', ...fields }: any = {},
): any {
  const [reason, from, to] = decision.split(' ').map((word) => (word === '-' ? undefined : word));
  return {
    ...blankStatus({ instance: 'main', application, alias }, 'main', at),
    artifact: { kind: 'image', name: image, repository: image },
    rollout: { state, versions: [from ?? []].flat(), since: at, detail: state },
    update: { reason, from: versionOf(from), to: versionOf(to) },
    ...fields,
  };
}

export const putStatuses = (store, statuses) =>
  store.put(
    STATUSES,
    statuses.map((value) => ({ key: watchKey(value), value })),
  );
