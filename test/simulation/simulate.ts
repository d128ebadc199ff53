import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { footerOf } from '../../lib/core/formats/export.ts';
import { OrderRefused, OrderUnqueued } from '../../lib/core/model/order.ts';
import { act } from '../../lib/flows/actions/act.ts';
import { exportPage } from '../../lib/flows/backup/export.ts';
import { importStore } from '../../lib/flows/backup/import.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { readFleetOrders } from '../../lib/flows/store/orders.ts';
import { recordsIn, resultsIn } from '../support/stored.ts';
import { createInvariants } from './invariants.ts';
import { createScheduler } from './scheduler.ts';
import { IMAGE, NAMES, SOAK_MS, tagOf } from './fleets.ts';
import { createWorld } from './world.ts';

const STEPS = 30;
const FAULT_RATES = [0.001, 0.005, 0.02];

/** Plays one seed. Gives what was violated, and the steps that led there. */
export async function simulate(seed: number) {
  const scheduler = createScheduler(seed);
  const { clock, random, pick } = scheduler;
  const steps: string[] = [];
  const log = (text: string) => steps.push(`${new Date(clock.now()).toISOString().slice(14, 23)} ${text}`);
  const invariants = createInvariants(clock);
  const wrote = (name, from, to) => (
    log(`  ${name} goes from ${from} to ${to}`),
    invariants.wrote(name, from, to)
  );
  const world = createWorld(scheduler, { ...invariants, wrote });
  const direct = () => world.contextOf((port) => port);
  const recentTag = () => tagOf(Math.max(world.versions.length - 1 - Math.floor(random() * 3), 0));
  /** By Application: the result on a page that somebody has left open. */
  const openPages = new Map<string, any>();

  function order(action: string, name: string, tag?: string, more = {}) {
    const page = random() < 0.3 ? openPages.get(name) : undefined;
    const answered = invariants.begin({
      action,
      name,
      tag,
      sawVersion: 'environment' in more ? undefined : page?.version,
    });
    const request = {
      application: name === '*' ? name : `argocd/${name}`,
      version: tag,
      seen: page?.seen,
      actor: pick(['ada', 'bob']),
      ...more,
    };
    log(`${request.actor}: ${action} ${name} ${tag ?? ''}${page ? ', on an open page' : ''}`);
    let answer;
    const give = async (port) => {
      const context = world.contextOf(port);
      answer = await act(context, action as any, request, await listStatuses(context.store));
    };
    scheduler.start(action, give, (error: any) => {
      log(`  ${action} ${name}: ${answer?.message ?? `no answer, or refused: ${error?.message}`}`);
      const isExpected =
        error instanceof OrderRefused || error instanceof OrderUnqueued || scheduler.isInjected(error);
      if (error && !isExpected) invariants.crashed(action, error);
      answered(answer);
    });
  }

  const push = (crashes = random() < 0.3) =>
    log(`push ${world.push(crashes)}${crashes ? ', which crashes' : ''}`);

  async function answerRequest(action: string) {
    const requests = [...(await recordsIn(world.store))].flatMap(([, { approvals = [] }]) => approvals);
    if (requests.length > 0)
      order(action, 'production', (action === 'reject' ? requests[0] : pick<any>(requests)).version.tag);
  }

  async function exported() {
    const { lines } = await exportPage(direct(), await listStatuses(world.store));
    return [...lines, footerOf(lines.length)].map((line) => JSON.stringify(line));
  }
  const importInto = (lines: string[]) =>
    importStore(direct(), async function* () {
      yield* lines;
    });

  let oldCopy: string[] = [];
  async function loseStore() {
    scheduler.killAll();
    const backup = await exported();
    // An import asks for the names that the export has, and a rename may not have reached the store.
    if (!backup[0].includes(`"${world.config.argocd[0].name}"`)) world.renameInstance();
    scheduler.killAll();
    world.store = createMemoryStore(clock);
    const isOld =
      oldCopy.length > 0 &&
      JSON.parse(oldCopy[0]).store.orders < world.mark.orders &&
      JSON.parse(oldCopy[0]).store.id === world.mark.store;
    if (isOld) await importInto(oldCopy).catch(() => {});
    log(isOld ? 'an old copy of the store is restored' : 'the store is lost');
    invariants.state.isLost = true;
    push();
    world.sweep();
    await scheduler.run(20_000);
    const isAdopted =
      random() < 0.3 ||
      (await readFleetOrders(world.store)).identity.marked > JSON.parse(backup[0]).store.orders;
    invariants.state.isLost = false;
    invariants.forget({ orders: isAdopted });
    if (isAdopted) order('adopt', '*');
    else await importInto(backup).then(() => log('import'));
    oldCopy = [];
    // Until an answer has come, a person tries again.
    for (
      await scheduler.run(5000);
      (await readFleetOrders(world.store)).identity.lost;
      await scheduler.run(5000)
    )
      order('adopt', '*');
    world.sweep();
  }

  async function rejectMany() {
    for (let rejections = 0; rejections < 36; rejections++) {
      push(false);
      await scheduler.run(35_000);
      await answerRequest('reject');
    }
  }

  function orderOnEnvironment(action: string) {
    const environment = pick(['dev', 'production']);
    order(action, environment, undefined, { application: '*', environment, seen: undefined });
  }

  /** Pushes that never leave time for a soak must still lead to a request for approval. */
  async function outpaceSoak() {
    for (let pushes = 0; pushes < 12; pushes++) {
      push(false);
      await scheduler.run(SOAK_MS * 0.75);
    }
    if (![...(await recordsIn(world.store))].some(([, { approvals = [] }]) => approvals.length > 0))
      invariants.violations.push('no version got through while pushes came faster than the soak');
  }

  const ACTIONS: [weight: number, act: () => unknown][] = [
    [12, push],
    [3, () => (log('sweep'), world.sweep())],
    [6, () => answerRequest('approve')],
    [1, () => answerRequest('reject')],
    [4, () => order('rollback', pick(NAMES))],
    [
      2,
      () => order('pin', pick(NAMES), random() < 0.2 ? '1.1.O' : recentTag(), { override: random() < 0.5 }),
    ],
    [3, () => order('pause', pick([...NAMES, '*']))],
    [5, () => order('resume', pick([...NAMES, '*']))],
    [1, () => orderOnEnvironment('pause')],
    [2, () => orderOnEnvironment('resume')],
    [
      1,
      () => (
        log('production is loosened'),
        world.loosenProduction(pick(['approval', 'soak', 'promote-from']))
      ),
    ],
    [2, () => order('unpin', pick(NAMES))],
    [1, () => order('retry', pick(NAMES))],
    [1, () => order('withdraw', pick(NAMES))],
    [2, () => order(pick(['block', 'block', 'unblock']), '*', recentTag(), { image: IMAGE })],
    [
      2,
      async () => {
        for (const { application, seen, outcome, from, to } of (await resultsIn(world.store)).values())
          openPages.set(
            application.slice('argocd/'.length),
            seen && { seen, version: outcome === 'updated' ? to : from },
          );
      },
    ],
    [
      1,
      () => {
        const [name, alias] = [pick(NAMES), pick(['app', 'web'])];
        log(`the alias in ${name} becomes ${alias}`);
        world.listImages(name, `${alias}=${IMAGE}`);
      },
    ],
    [
      0.5,
      async () => {
        const name = pick(NAMES);
        log(`${name} has a typo for one sweep`);
        world.listImages(name, `app=${IMAGE}x`);
        world.sweep();
        await scheduler.run(3000);
        world.listImages(name, `app=${IMAGE}`);
      },
    ],
    [0.4, () => (log('the instance is renamed'), world.renameInstance())],
    [0.5, async () => (oldCopy = await exported())],
    [0.4, loseStore],
  ];

  world.sweep();
  await scheduler.run(1000);
  scheduler.faults.rate = pick(FAULT_RATES);
  // It takes as long as several seeds, so few begin with it.
  if (seed % 50 === 2) await rejectMany();
  if (seed % 10 === 3) await outpaceSoak();
  const total = ACTIONS.reduce((sum, [weight]) => sum + weight, 0);
  for (let step = 0; step < STEPS && invariants.violations.length === 0; step++) {
    let roll = random() * total;
    await ACTIONS.find(([weight]) => (roll -= weight) < 0)?.[1]();
    // Half of the steps come in the middle of the work of the one before.
    await (random() < 0.5 ? scheduler.run(3000, random() * 80) : scheduler.run(random() * 40_000));
  }

  scheduler.faults.rate = 0;
  for (let sweeps = 0; sweeps < 3; sweeps++) {
    await scheduler.run(30_000);
    world.sweep();
  }
  await scheduler.run(30_000);
  await invariants.atRest(world);
  return { violations: invariants.violations, steps };
}
