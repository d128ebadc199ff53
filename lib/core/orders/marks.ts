import { Fault } from '../model/fault.ts';
import type { Mark, StoreIdentity } from '../model/mark.ts';
import { formatTime } from '../model/words.ts';

/** Whether a store is the one that its deployment had, by the marks outside it. */

const counts = ({ at }: Mark, { adoptedAt = -Infinity }: StoreIdentity): boolean => at >= adoptedAt;

/** The mark of a deployment that has another store. */
export const foreignMark = (identity: StoreIdentity, marks: readonly Mark[]): Mark | undefined =>
  marks.find((mark) => mark.store !== identity.id && counts(mark, identity));

function whyLost(identity: StoreIdentity, marks: readonly Mark[]): string | undefined {
  const foreign = foreignMark(identity, marks);
  if (foreign)
    return `The deployment${foreign.server ? ` at ${foreign.server}` : ''} that updated these Applications had another store, which counted ${foreign.orders} orders and holds at ${formatTime(foreign.at)}.`;
  const ahead = marks.find((mark) => mark.orders > identity.marked && counts(mark, identity));
  return (
    ahead &&
    `The store is an older copy: it lacks orders or holds that the deployment had at ${formatTime(ahead.at)}.`
  );
}

export const stateLost = (why: string): Fault =>
  new Fault(
    'state-lost',
    `${why} Nothing is written, since pins, pauses and holds may be missing. Run "tagwire import" with an export that has them, or "tagwire adopt" to go on without them.`,
  );

/** The same identity if the marks tell nothing new. `newId` is for a store that a deployment has not used yet. */
export function identityBeside(
  stored: StoreIdentity,
  marks: readonly Mark[] | undefined,
  newId: string,
): StoreIdentity {
  const identity = stored.id ? stored : { ...stored, id: newId };
  if (!marks || identity.lost) return identity;
  const lost = whyLost(identity, marks);
  if (lost) return { ...identity, lost };
  // Past an adopted mark, so that the store which made it is behind from now on.
  const orders = Math.max(
    identity.orders,
    ...marks.filter((mark) => !counts(mark, identity)).map((mark) => mark.orders + 1),
  );
  return orders === identity.marked ? identity : { ...identity, orders, marked: orders };
}

/** The mark to write, unless one says the same already. */
export function nextMark(
  identity: StoreIdentity,
  marks: readonly Mark[],
  server: string | undefined,
  now: number,
): Mark | undefined {
  const { id: store, marked: orders, lost, adoptedAt = 0 } = identity;
  const isUpToDate = marks.some(
    (mark) =>
      mark.store === store && mark.orders >= orders && mark.server === server && counts(mark, identity),
  );
  return store && !lost && !isUpToDate ? { store, server, orders, at: Math.max(now, adoptedAt) } : undefined;
}
