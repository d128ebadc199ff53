import { OrderRefused, OrderUnqueued } from '../../lib/core/model/order.ts';
import { act } from '../../lib/flows/actions/act.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { RELEASES } from '../../lib/flows/store/partitions.ts';
import { checkoutWith, hasErrors, imageOf, numberOf, ORDERS, SERVICES, SOAK_MS, tagOf } from './fleets.ts';
import { createScheduler } from './scheduler.ts';
import { createWorld } from './world.ts';

const STEPS = 24;
const FAULT_RATES = [0.001, 0.005, 0.02];
// Argo CD's times are in whole seconds, and tagwire reads them a moment later.
const ROUNDING_MS = 1000;

/** Plays one seed of a release. It judges by what ran upstream and what was written, and never by the store. */
export async function simulateRelease(seed: number) {
  const scheduler = createScheduler(seed);
  const { clock, random, pick } = scheduler;
  const [steps, violations]: string[][] = [[], []];
  const log = (text: string) => steps.push(`${new Date(clock.now()).toISOString().slice(14, 23)} ${text}`);
  /** By Application: the version that runs, if it is well. */
  const well: Record<string, string | undefined> = {};
  const moments: { at: number; versions: Record<string, string | undefined> }[] = [];

  const provenCombinations = () =>
    moments
      .filter(({ at }, index) => (moments[index + 1]?.at ?? clock.now()) - at >= SOAK_MS - ROUNDING_MS)
      .map(({ versions }) => versions)
      .filter((versions) => SERVICES.every((name) => versions[name]));
  const production = () => SERVICES.map((name) => `${name} ${world.versionOf(name)}`).join(', ');

  /** Those before it have their version of the combination and are well. The others have nothing newer. */
  const mayGo = (name: string, versions) =>
    SERVICES.every((other) =>
      ORDERS[other] < ORDERS[name]
        ? world.versionOf(other) === versions[other] && well[other] === versions[other]
        : numberOf(world.versionOf(other)) <= numberOf(versions[other]),
    );

  const hear = {
    crashed: (name, error) => void violations.push(`${name} failed: ${error.stack}`),
    ran(name: string, tag: string, isHealthy: boolean, at: number) {
      log(`  ${name} runs ${tag}${isHealthy ? '' : ', and crashes'}`);
      well[name] = isHealthy && !hasErrors(tag) ? tag : undefined;
      if (SERVICES.includes(name)) return;
      const versions = Object.fromEntries(SERVICES.map((service) => [service, well[`${service}-dev`]]));
      moments.push({ at, versions });
    },
    wrote(name: string, from: string, to: string) {
      log(`  ${name} goes from ${from} to ${to}`);
      if (!SERVICES.includes(name) || numberOf(to) <= numberOf(from)) return;
      if (!provenCombinations().some((versions) => versions[name] === to && mayGo(name, versions)))
        violations.push(
          `${name} went to ${to} in no combination that ran together, or out of turn: ${production()}`,
        );
    },
  };
  const fleet = checkoutWith(seed % 2 === 0 ? { approval: 'always' } : {});
  const world = createWorld(scheduler, hear, fleet);

  function order(action: string, name: string, version?: string) {
    const request = { application: `argocd/${name}`, version, actor: pick(['ada', 'bob']) };
    const give = async (port) => {
      const context = world.contextOf(port);
      const { message } = await act(context, action as any, request, await listStatuses(context.store));
      log(`${action} ${name}: ${message}`);
    };
    scheduler.start(action, give, (error: any) => {
      const isExpected =
        error instanceof OrderRefused || error instanceof OrderUnqueued || scheduler.isInjected(error);
      if (error && !isExpected) hear.crashed(action, error);
    });
  }

  const openRequests = async () =>
    [...(await world.store.list(RELEASES)).values()].flatMap(({ requests = [] }) => requests);
  async function answer(action: string, choose = pick) {
    const requests = await openRequests();
    if (requests.length > 0) order(action, pick(SERVICES), choose<any>(requests).id);
  }
  const answerNewest = (action: string) => answer(action, ([newest]: any) => newest);

  function push(name = pick(SERVICES), crashes = random() < 0.15) {
    log(`push ${name} ${world.push(crashes, imageOf(name))}${crashes ? ', which crashes' : ''}`);
  }

  const ACTIONS: [weight: number, act: () => unknown][] = [
    [10, push],
    [7, () => answerNewest('approve')],
    [2, () => answer('approve')],
    [1, () => answerNewest('reject')],
    [2, () => (log('sweep'), world.sweep())],
    [1, () => order('pause', pick(SERVICES))],
    [2, () => SERVICES.forEach((name) => order('resume', name))],
    [1, () => order('retry', pick(SERVICES))],
    [1, () => (log('every function dies'), scheduler.killAll())],
  ];

  async function settle(rounds: number, each = async () => {}) {
    for (let round = 0; round < rounds; round++) {
      await each();
      await scheduler.run(45_000);
      world.sweep();
    }
    await scheduler.run(30_000);
  }

  world.sweep();
  await scheduler.run(1000);
  scheduler.faults.rate = pick(FAULT_RATES);
  const total = ACTIONS.reduce((sum, [weight]) => sum + weight, 0);
  for (let step = 0; step < STEPS && violations.length === 0; step++) {
    let roll = random() * total;
    await ACTIONS.find(([weight]) => (roll -= weight) < 0)?.[1]();
    await (random() < 0.3 ? scheduler.run(3000, random() * 80) : scheduler.run(random() * 70_000));
  }
  if (violations.length > 0) return { violations, steps };

  scheduler.faults.rate = 0;
  for (const name of SERVICES) order('resume', name);
  await settle(4);
  if (
    !provenCombinations().some((versions) =>
      SERVICES.every((name) => world.versionOf(name) === versions[name]),
    )
  )
    violations.push(`production has come to rest on ${production()}, which never ran together`);

  // Whatever went before, good versions of all four get through.
  for (const name of SERVICES) {
    const isBad = (tag = tagOf(world.versions.length)) => hasErrors(tag) || fleet.breaks(name, tag);
    while (isBad()) world.versions.push(false);
    push(name, false);
  }
  await settle(4, () => answerNewest('approve'));
  if (SERVICES.some((name) => world.versionOf(name) !== world.versionOf(`${name}-dev`)))
    violations.push(`a good combination did not get through, and production has ${production()}`);
  if ((await openRequests()).length > 0)
    violations.push('an approval is asked for, with nothing left to release');
  return { violations, steps };
}
