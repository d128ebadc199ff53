import { LEDGER } from '../../lib/flows/store/partitions.ts';
import { journalIn } from '../support/stored.ts';
import { hasErrors, NAMES, numberOf, SOAK_MS } from './fleets.ts';

/**
 * What must be true, from what people were told and what really happened. An order binds tagwire from its answer on.
 * One that ends or overrules another counts from when it is begun, since it may take effect with no answer.
 */

/** By order: the kinds of duty that it may end. */
const ENDS = {
  resume: ['pause'],
  unblock: ['block'],
  retry: ['rollback', 'reject', 'failure'],
  withdraw: ['rollback', 'pin'],
  unpin: ['pin'],
  pin: ['pin', 'rollback'],
  rollback: ['pin'],
  block: ['pin', 'rollback'],
};
// Argo CD's times are in whole seconds, and tagwire reads them a moment later.
const ROUNDING_MS = 1000;
// An order fences the writes of its own Application. A downstream's may have been decided this long before.
const DECIDING_MS = 15_000;

interface Duty {
  kind: string;
  /** `*` for all. */
  name: string;
  tag?: string;
  /** The writes that its answer said were under way, as `NAME TAG`. */
  excused: string[];
  at?: number;
}

export function createInvariants(clock) {
  const violations: string[] = [];
  const begun: any[] = [];
  let duties: Duty[] = [];
  let writes: { name: string; to: string }[] = [];
  const runs: { name: string; tag: string; isHealthy: boolean; at: number; leftAt?: number }[] = [];
  const state = { isLost: false };

  const ends = (order, { kind, name, tag }: Duty) =>
    ENDS[order.action]?.includes(kind) &&
    (order.action === 'block' || order.name === name) &&
    (kind !== 'block' || order.tag === tag);
  const wasBegun = (action: string, name: string, tag?: string) =>
    begun.filter(
      (order) => order.action === action && [name, '*'].includes(order.name) && (!tag || order.tag === tag),
    );
  const coversWrite = (duty: Duty, name: string, to: string) =>
    [name, '*'].includes(duty.name) && !duty.excused.includes(`${name} ${to}`);

  /** By kind of duty: whether this write breaks it. */
  const BREAKS = {
    pause: (_duty, { isPinned, isOrderedBack }) => !isPinned && !isOrderedBack,
    block: ({ tag }, { to }) => to === tag,
    pin: ({ tag }, { to }) => to !== tag,
    rollback: ({ tag }, { to, isPinned }) => to === tag && !isPinned,
    reject: ({ tag }, { to, isPinned }) => to === tag && !isPinned,
    failure: ({ tag }, { to, isPinned }) => to === tag && !isPinned,
  };

  function lacksEvidence(name: string, from: string, to: string) {
    if (numberOf(to) < numberOf(from))
      return (name === 'dev' && hasErrors(from)) ||
        runs.some((run) => run.name === name && run.tag === from && !run.isHealthy)
        ? undefined
        : 'it had not failed';
    if (name !== 'production') return undefined;
    if (hasErrors(to)) return 'it has errors';
    const hasSoaked = ({ name: where, tag, isHealthy, at, leftAt = clock.now() }) =>
      where === 'dev' && tag === to && isHealthy && leftAt - at >= SOAK_MS - ROUNDING_MS;
    if (!runs.some(hasSoaked)) return 'it had not soaked in dev';
    const isWithdrawn = ({ kind, name: where, tag, at = Infinity }: Duty) =>
      kind === 'rollback' && where === 'dev' && tag === to && at < clock.now() - DECIDING_MS;
    if (duties.some(isWithdrawn)) return 'it had been rolled back in dev';
    const approvals = wasBegun('approve', name, to).filter(({ isUsed }) => !isUsed);
    for (const approval of approvals) approval.isUsed = !!approval.endedAt;
    return approvals.length > 0 ? undefined : 'it had no unused approval';
  }

  return {
    violations,
    state,
    crashed: (name, error) => void violations.push(`${name} failed: ${error.stack}`),

    ran(name: string, tag: string, isHealthy: boolean, at: number) {
      for (const run of runs) if (run.name === name) run.leftAt ??= at;
      runs.push({ name, tag, isHealthy, at });
    },

    wrote(name: string, from: string, to: string) {
      const what = `${name} went from ${from} to ${to}`;
      if (from === to) return;
      writes.push({ name, to });
      if (state.isLost) violations.push(`${what} while the store was lost`);
      // A rollback moves a pin along, and its withdrawal moves it back.
      const isPinned =
        wasBegun('pin', name, to).length > 0 ||
        (wasBegun('pin', name).length > 0 && wasBegun('withdraw', name).length > 0);
      const isOrderedBack =
        wasBegun('rollback', name).length + wasBegun('block', name, from).length > 0 &&
        runs.some((run) => run.name === name && run.tag === to);
      for (const duty of duties.filter((one) => coversWrite(one, name, to)))
        if (BREAKS[duty.kind](duty, { to, isPinned, isOrderedBack }))
          violations.push(`${what} against the ${duty.kind} ${duty.tag ?? ''}`.trim());
      if (isPinned || isOrderedBack) return;
      const lack = lacksEvidence(name, from, to);
      if (lack) violations.push(`${what}, though ${lack}`);
      const failure = { kind: 'failure', name, tag: from, excused: [] };
      if (numberOf(to) < numberOf(from) && !begun.some((order) => !order.endedAt && ends(order, failure)))
        duties.push(failure);
    },

    /** `sawVersion` is the version in the result whose `seen` the order carries. */
    begin(order: { action: string; name: string; tag?: string; sawVersion?: string }) {
      const entry = { ...order, at: clock.now(), endedAt: undefined as number | undefined };
      begun.push(entry);
      duties = duties.filter((duty) => !ends(entry, duty));
      return (answer?: { changed: boolean; message: string }) => {
        entry.endedAt = clock.now();
        if (!answer?.changed) return;
        const { action, name, tag, sawVersion } = order;
        const excused = [...answer.message.matchAll(/(\S+) to argocd\/(\w+) \(/g)].map(
          ([, version, where]) => `${where} ${version}`,
        );
        const held =
          /goes back to \S+, and (.*?) (?:is|are) held/.exec(answer.message)?.[1].split(' and ') ?? [];
        if (
          action === 'rollback' &&
          sawVersion &&
          held[0] !== sawVersion &&
          !excused.includes(`${name} ${held[0]}`)
        )
          violations.push(`a rollback of ${name} from ${sawVersion} was applied to ${held[0]}`);
        const binds =
          ['pause', 'block', 'reject'].includes(action) || answer.message.includes('is pinned to');
        const others = begun.filter((other) => other !== entry && (other.endedAt ?? Infinity) > entry.at);
        const given = (action === 'rollback' ? held : binds ? [tag] : []).map((one) => ({
          kind: action,
          name,
          tag: one,
          excused,
          at: clock.now(),
        }));
        duties.push(
          ...given.filter((duty) => action !== 'unpin' && !others.some((other) => ends(other, duty))),
        );
      };
    },

    /** An export has no notices that were not sent, and `adopt` gives up all that the store had. */
    forget({ orders }: { orders: boolean }) {
      writes = [];
      if (orders) duties = [];
    },

    /** Once all is quiet: every write is recorded and announced, and every order is stored and carried out. */
    async atRest(world) {
      const [events, records] = [
        await journalIn({ store: world.store, clock }),
        [...(await world.store.list(LEDGER))],
      ];
      const notices = world.notices.map(({ event, result }) => ({ ...result, event }));
      for (const { name, to } of writes) {
        const tells = (one) =>
          ['updated', 'rolled-back'].includes(one.event) &&
          one.application === `argocd/${name}` &&
          one.to === to;
        if (!events.some(tells)) violations.push(`the write of ${to} to ${name} is not in the journal`);
        if (!notices.some(tells)) violations.push(`the write of ${to} to ${name} was not announced`);
      }
      for (const { kind, name, tag } of duties.filter((duty) => NAMES.includes(duty.name) && duty.tag)) {
        const holds = records
          .filter(([key]) => key.includes(`/${name}/`))
          .flatMap(([, entry]) => entry.records.flatMap((record) => record.holds));
        const runsIt = world.versionOf(name) === tag;
        if (kind === 'pin' ? !runsIt : runsIt && wasBegun('pin', name).length === 0)
          violations.push(`the ${kind} ${tag} of ${name} was not carried out`);
        if (kind !== 'pin' && !holds.some(({ version }) => version.tag === tag))
          violations.push(`the ${kind} ${tag} of ${name} is no longer held`);
      }
    },
  };
}
