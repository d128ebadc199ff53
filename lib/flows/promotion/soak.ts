import { randomUUID } from 'node:crypto';
import { currentEntry } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { chunks, fingerprint, groupBy } from '../../core/model/collections.ts';
import { HOUR, MINUTE, SECOND } from '../../core/model/duration.ts';
import { MESSAGE_VERSION, type SoakMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { UpstreamFacts } from '../../core/model/upstream.ts';
import { APPLICATIONS_PER_CHAIN, endChain, isRepeatedStep, queueNextStep } from '../chains.ts';
import type { Context } from '../context.ts';
import { Evaluator } from '../evaluator.ts';
import { inspectByName } from '../inspect.ts';
import { loadRecords } from '../ledger/records.ts';
import { CHAINS } from '../partitions.ts';
import { traceOf } from '../retries.ts';
import { beginCheck, type WatchCheck } from '../watch-check.ts';
import { applicationOfUpstream, checkSoon } from './downstreams.ts';

/**
 * While a version soaks upstream, a chain of delayed messages reads the upstreams, so that a break is noticed and
 * the end needs no sweep. One chain serves all the watches to which the upstreams say the same.
 */

const STEP_MS = 30 * SECOND;
const QUICK_STEP_MS = 7 * SECOND;
const QUICK_FOR_MS = 2 * MINUTE;
// Until a longer soak is this near its end, sweeps watch over it.
const NEAR_MS = HOUR + 5 * MINUTE;

const prefixOf = (instance: string): string => `${instance}:soak/`;
const markKey = ({ instance, state, chain }: SoakMessage): string => `${prefixOf(instance)}${state}/${chain}`;

function queueStep(context: Context, message: SoakMessage): Promise<void> {
  const now = context.clock.now();
  const stepMs = now - message.at < QUICK_FOR_MS ? QUICK_STEP_MS : STEP_MS;
  const delayMs = Math.max(Math.min(stepMs, message.dueAt - now), 1);
  return queueNextStep(context, markKey(message), message, delayMs);
}

const stateOf = (facts: readonly UpstreamFacts[] | undefined, dueAt: number): string =>
  fingerprint(facts, dueAt);

/** Starts a chain for the watches whose version is soaking or rolling out upstream, unless they have one. */
export async function startSoaking(context: Context, checks: readonly WatchCheck[]): Promise<void> {
  const { config, clock, work } = context;
  const at = clock.now();
  const isSweptOften = config.sweep.interval !== 'never' && config.sweep.interval <= HOUR;
  const waiting = checks.flatMap((check) => {
    const dueAt = check.decision?.recheckAt ?? 0;
    const isChained = dueAt > (check.input?.now ?? at) && (!isSweptOften || dueAt - at <= NEAR_MS);
    return isChained ? [{ check, dueAt, state: stateOf(check.input?.upstreams, dueAt) }] : [];
  });
  for (const [instance, some] of groupBy(waiting, ({ check }) => check.instance.name)) {
    const marks = [...(await work.list(CHAINS, prefixOf(instance)))];
    const chained = new Set(
      marks.flatMap(([key, { applications }]) => applications.map((one) => `${key.split('/')[1]} ${one}`)),
    );
    const unchained = some.filter(({ check, state }) => !chained.has(`${state} ${keyOf(check.app)}`));
    const chains = [
      ...groupBy(unchained, ({ check, state }) => `${state} ${check.watch.alias}`).values(),
    ].flatMap((alike) => chunks(alike, APPLICATIONS_PER_CHAIN));
    await Promise.all(
      chains.map((chain) => {
        const [{ check, dueAt, state }] = chain;
        const envelope = { v: MESSAGE_VERSION, id: check.trace.id, at, attempt: 0, kind: 'soak' } as const;
        const applications = chain.map((one) => keyOf(one.check.app));
        return queueStep(context, {
          ...envelope,
          instance,
          chain: randomUUID(),
          applications,
          alias: check.watch.alias,
          dueAt,
          state,
        });
      }),
    );
  }
}

/** Reads the upstreams through the chain's first watch. Undefined if that cannot be done. */
async function currentState(
  context: Context,
  instance: Instance,
  message: SoakMessage,
): Promise<string | undefined> {
  const { watches } = await inspectByName(context, instance, message.applications[0] ?? '');
  const subject = watches.find((one) => one.subject.watch.alias === message.alias)?.subject;
  if (!subject) return undefined;
  const [check] = await loadRecords(context, [beginCheck(instance, subject, traceOf(message))]);
  const { upstreams } = new Evaluator(context);
  const current = check && currentEntry(check.record)?.version;
  const found = check && (await upstreams.factsFor(check, current ? [current] : []).catch(() => undefined));
  await checkSoon(context, upstreams.outdated.map(applicationOfUpstream));
  return found && stateOf(found.facts, message.dueAt);
}

/** One step. At the soak's end, or when anything has changed upstream, the watches get a whole check. */
export async function soakStep(context: Context, instance: Instance, message: SoakMessage): Promise<void> {
  if (await isRepeatedStep(context, markKey(message), message)) return;
  const isDue = context.clock.now() >= message.dueAt;
  if (!isDue && (await currentState(context, instance, message)) === message.state)
    return queueStep(context, message);
  await endChain(context, markKey(message));
  await checkSoon(
    context,
    message.applications.map((application) => ({ instance: instance.name, application })),
  );
}
