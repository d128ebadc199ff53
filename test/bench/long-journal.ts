import { join } from 'node:path';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { decided } from '../../lib/core/model/decision.ts';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { eventOf, telling } from '../../lib/core/status/events.ts';
import { migrate } from '../../lib/flows/migrate/migrate.ts';
import { positionOf, putEvents } from '../../lib/flows/store/journal.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { range } from '../support/fleet.ts';
import { putStatuses, statusOf, storeContextOf } from '../support/stored.ts';
import { bearer, webOver } from '../support/web.ts';
import { commandLine } from '../support/world.ts';
import { atMost, median, report, timed } from './figures.ts';

const [WATCHES, OF_TODAY, BATCH, ROUNDS] = [500, 500, 1000, 11];
const TOKEN = 'a-token-for-the-benchmark';

/** A local state whose journal has so many updates and deployments: 500 of today, and the rest over a year. */
async function stateWith(length: number) {
  const cli = commandLine({ argocd: [{ directory: '.' }] });
  const store = createLocalStore(new StateFolder(join(cli.folder, '.tagwire')), SYSTEM_CLOCK);
  const [context, now] = [storeContextOf(store, SYSTEM_CLOCK), Date.now()];
  await migrate(context);
  const statuses = range(0, WATCHES).map((index) =>
    statusOf(`argocd/app-${index}`, 'up-to-date 1.1.0', { at: now }),
  );
  await putStatuses(store, statuses);
  const told = statuses.map((status) =>
    telling(status, decided('newer-version', undefined, { tag: '1.0.0' }, { tag: '1.1.0' })),
  );
  for (let first = 0; first < length; first += BATCH) {
    const events = range(first, first + BATCH).map((index) => {
      const at =
        now - (index < OF_TODAY ? (index + 10) * MINUTE : 2 * DAY + Math.round((index / length) * 360 * DAY));
      const event = { ...eventOf(index % 2 ? 'updated' : 'deployed', told[index % WATCHES], index), at };
      return { event, position: positionOf(event) };
    });
    await putEvents(context, events);
  }
  const web = webOver(store, { status: { token: 'env:TOKEN' } }, { env: { TOKEN }, clock: SYSTEM_CLOCK });
  const page = (url: string) => async () => {
    if ((await web.ask(url, bearer(TOKEN))).status !== 200) throw new Error(`${url} failed`);
  };
  return {
    Activity: page('/activity'),
    "An Application's page": page('/application?name=argocd/app-1'),
    async 'audit --since 1d'() {
      const { events } = await cli.json('audit', '--since', '1d');
      if (events.length !== OF_TODAY) throw new Error(`audit gave ${events.length} events`);
    },
  };
}

export async function measureLongJournal() {
  const states = [await stateWith(1000), await stateWith(1_000_000)];
  for (const name of Object.keys(states[0])) {
    const times: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++)
      for (const [index, state] of states.entries()) times[index].push(await timed(state[name]));
    const [short, long] = times.map(median);
    report(
      `${name}, from a thousand to a million events`,
      `${short.toFixed(0)} to ${long.toFixed(0)} ms`,
      atMost(long / short, 2, '-fold'),
    );
  }
}
