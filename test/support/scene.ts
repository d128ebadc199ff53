import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { startGateway } from './gateway.ts';
import { tempFolder } from './processes.ts';
import { startStandIn } from './stand-in.ts';
import { giveOrderTo } from './stored.ts';
import { scriptedClock, scriptedFleet, timeline } from './timeline.ts';

let count = 0;

/** For `describe.each`: the two real stores, each as a function of the clock. `moto` gives the running one. */
export const bothStores = (moto: () => any) =>
  [
    ['the local store', (clock) => createLocalStore(new StateFolder(tempFolder('state')), clock)],
    ['DynamoDB', (clock) => moto().createStore(clock)],
  ] as const;

/** A scripted fleet and a timeline, with images of their own in a real registry. Names are short, as `shop:1.1.0`. */
export async function sceneOn(
  registry,
  {
    settings = (_fleet) => ({}),
    storeOf = createMemoryStore,
    events = [] as string[],
    env = {},
    start,
  }: any = {},
) {
  const id = `scene-${++count}`;
  // On the grid of every timer, so that no test depends on the second in which it starts.
  const clock = scriptedClock(start ?? Date.now() - (Date.now() % (21 * MINUTE)));
  /** While it is on, the registry answers tagwire with 503. */
  const outage = { isOn: false };
  const gateway = await startGateway(registry.url);
  gateway.intercept = () => (outage.isOn ? { status: 503 } : undefined);
  const fleet = scriptedFleet(clock);
  const receiver = await startStandIn(() => ({}));
  const config = {
    argocd: [{ directory: fleet.directory }],
    registries: [{ prefix: 'registry.test', api_url: gateway.url }],
    notifications: [
      { type: 'webhook', url: 'env:HOOK', events: ['updated', 'failed', 'rolled-back', ...events] },
    ],
    sweep: { interval: 'never' },
    ...settings(fleet),
  };
  const tagwire = timeline(config, {
    clock,
    store: await storeOf(clock),
    env: { HOOK: receiver.url, ...env },
    between: () => fleet.reconcile(),
  });
  const image = (short: string) => `registry.test/${id}/${short}`;
  const digests = new Map<string, string>();
  async function publish(short: string, build?) {
    digests.set(short, await registry.push(`${id}/${short.split(':')[0]}`, short.split(':')[1], build));
    return digests.get(short)!;
  }
  /** Gives an order on everything, unless `request` names an Application, and runs the checks that follow. */
  function order(action, request = {}) {
    const context = tagwire.begin();
    const check = (messages) => context.queues.check(messages).then(() => tagwire.run());
    return giveOrderTo({ ...context, queues: { check } }, action, {
      application: '*',
      actor: 'ada',
      ...request,
    });
  }
  const notices = () => receiver.requests.flatMap(({ body }) => JSON.parse(body.toString()).events);

  return {
    ...tagwire,
    fleet,
    config,
    image,
    outage,
    gateway,
    /** Deletes the image of a tag, as a retention rule does. */
    unpublish: (short: string) => registry.remove(`${id}/${short.split(':')[0]}`, digests.get(short)),
    /** Pushes to the registry, with no webhook. Gives the digest. */
    publish,
    /** Pushes, and handles its webhook. */
    async release(short: string, build?) {
      const digest = await publish(short, build);
      await tagwire.push(image(short));
      return digest;
    },
    /** `settings` are its annotations, or null for none. With several images, each is watched by its name. */
    async add(name: string, shorts: string | string[], settings: object | null = {}, options = {}) {
      const all = [shorts].flat();
      const names = all.map((short) => short.split(':')[0]);
      const list = all.length > 1 && { 'image-list': names.map((one) => `${one}=${image(one)}`).join() };
      for (const short of all) await publish(short, { build: short });
      fleet.add(name, all.map(image), { ...options, settings: settings && { ...list, ...settings } });
    },
    behave: (short: string, health: string) => fleet.healthOf.set(image(short), health),
    version: (name: string) => fleet.versions(name).join(' '),
    /** What a person does, and the check that follows it. */
    act: async (action, name: string, version?: string, actor = 'ada', alias?: string) =>
      (await order(action, { application: `argocd/${name}`, version, actor, alias })).message,
    order,
    notices,
    announced: () =>
      notices().map(
        ({ event, application, to, from }) => `${event} ${application.split('/')[1]} ${to ?? from}`,
      ),
  };
}
