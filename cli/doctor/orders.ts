import pLimit from 'p-limit';
import { keyOf } from '../../lib/core/model/application.ts';
import { unique } from '../../lib/core/model/collections.ts';
import { Fault, messageOf } from '../../lib/core/model/fault.ts';
import type { Instance } from '../../lib/core/model/ports/access.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import { stateLost } from '../../lib/core/orders/marks.ts';
import type { StandingOrders } from '../../lib/core/orders/orphans.ts';
import type { Context } from '../../lib/flows/context.ts';
import { findOrphans } from '../../lib/flows/queries/status.ts';
import { strayOverrides } from '../../lib/flows/queries/stray-overrides.ts';
import { inspectByName } from '../../lib/flows/read/inspect.ts';
import { readFleetOrders } from '../../lib/flows/store/orders.ts';
import { openSession, type CommonOptions } from '../options.ts';
import { openServer } from '../server/open.ts';
import { failure, type Check } from './check.ts';

const AT_ONCE = 8;

/** Override files that a renamed Application has left behind. */
export async function checkOverrideFiles(
  context: Context,
  instance: Instance,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const writing = subjects.filter(
    ({ watch: { writeBack } }) => writeBack.method === 'git' && !writeBack.target,
  );
  const checks = await pLimit(AT_ONCE).map(unique(writing.map(({ app }) => keyOf(app))), async (key) => {
    const { watches } = await inspectByName(context, instance, key);
    const watch = watches.find(({ target }) => target.kind === 'git');
    // Whether git can be reached at all is another check.
    const strays = watch ? await strayOverrides(context, watch).catch(() => []) : [];
    return strays.map((message): Check => ({
      area: 'application',
      subject: key,
      status: 'warning',
      message,
      fix: 'Move or delete the file, as the message says.',
    }));
  });
  return checks.flat();
}

async function storedOrders(
  options: CommonOptions,
): Promise<Pick<StandingOrders, 'orphans'> & { lost?: string }> {
  const server = openServer(options);
  if (server) {
    const [{ orphans }, { results }] = await Promise.all([
      server.standingOrders(),
      server.status({ q: 'state-lost' }),
    ]);
    return { orphans, lost: results.find(({ reason }) => reason === 'state-lost')?.message };
  }
  const { store } = await openSession(options).openStore('read');
  const { lost } = (await readFleetOrders(store)).identity;
  return { orphans: await findOrphans(store), lost: lost && stateLost(lost).message };
}

/** Of the deployment, the stack or the local store: whether it is lost, and the orders that belong to no watch. */
export async function checkStore(options: CommonOptions): Promise<Check[]> {
  const topic = { area: 'store', subject: 'orders' } as const;
  try {
    const { orphans, lost } = await storedOrders(options);
    const fix = 'Correct the image-list or the name if that is a mistake. Otherwise run "tagwire forget".';
    return [
      ...(lost ? [failure(topic, new Fault('state-lost', lost))] : []),
      ...orphans.map(({ instance, application: subject, message }): Check => ({
        ...topic,
        instance,
        subject,
        status: 'warning',
        message,
        fix,
      })),
    ];
  } catch (error) {
    return [
      {
        ...topic,
        status: 'warning',
        message: messageOf(error),
        fix: 'Name a store that can be read, with --server, --stack or --state.',
      },
    ];
  }
}
