import { withoutSlash } from '../lib/adapters/clusters/connection.ts';
import { SECOND } from '../lib/core/model/duration.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import type { Mark } from '../lib/core/model/mark.ts';
import { foreignMark } from '../lib/core/orders/marks.ts';
import type { StoreContext } from '../lib/flows/context.ts';
import { readFleetOrders } from '../lib/flows/store/orders.ts';
import { createInstances } from '../lib/runtime/instances.ts';
import type { CommonOptions, Session } from './options.ts';

// A pause must be possible while the cluster does not answer.
const LOOKUP_MS = 5 * SECOND;

async function marksBeside({ config, platform }: Session): Promise<Mark[]> {
  const signal = AbortSignal.timeout(LOOKUP_MS);
  const found = createInstances(config, platform)
    .open(signal)
    .map(async ({ marks }) => (await marks?.read().catch(() => [])) ?? []);
  return (await Promise.all(found)).flat();
}

/** An adopted store takes a deployment's place, so it is refused while that one still answers with another. */
export async function openToAdopt(session: Session): Promise<StoreContext> {
  const { store } = await session.openStore('read');
  const [{ identity }, marks] = await Promise.all([readFleetOrders(store), marksBeside(session)]);
  const address = identity.id ? undefined : (foreignMark(identity, marks)?.server ?? session.config.server);
  const request = {
    service: 'cluster',
    url: `${withoutSlash(address)}/api/openapi.json`,
    timeoutMs: LOOKUP_MS,
    attempts: 1,
  } as const;
  const isUp =
    !!address &&
    (await session.platform.http.request(request).then(
      ({ status }) => status < 500 && status !== 404,
      () => false,
    ));
  if (!isUp) return session.openStore('write');
  throw new UsageError(
    `The deployment at ${address} still answers, and has never used this store. Nothing was done. If its own store is lost, run "tagwire adopt --server ${address}".`,
  );
}

/** Opens the store for a command that writes. It fails if that is a local one, and a deployment has another. */
export async function openOwnStore(session: Session, { state, stack }: CommonOptions): Promise<StoreContext> {
  if (stack) return session.openStore('write');
  const { store } = await session.openStore('read');
  const [{ identity }, marks] = await Promise.all([readFleetOrders(store), marksBeside(session)]);
  const foreign = foreignMark(identity, marks);
  // A deployment's own store may be one that it has lost its orders with. That shows as `state-lost`.
  const isOwn = identity.id ? !!state || !foreign : !foreign && !session.config.server;
  if (isOwn) return session.openStore('write');
  const address = foreign?.server ?? session.config.server;
  const throughIt = address
    ? `Set $TAGWIRE_SERVER to ${address}, and $TAGWIRE_TOKEN to your token`
    : 'Go through it with --server and $TAGWIRE_TOKEN';
  const ways = state
    ? `${throughIt}, since ${state} is not known as its folder. If a "serve" of 0.1.0 keeps its state there, upgrade that first.`
    : `${throughIt}, or name its store with --stack or --state.`;
  const ifGone = foreign
    ? ' Only if it is gone for good, with all its orders, run "tagwire adopt --state DIR".'
    : '';
  throw new UsageError(
    `A deployment${address ? ` at ${address}` : ''} updates these Applications, and would never hear of the store on this machine. Nothing was done. ${ways}${ifGone}`,
  );
}
