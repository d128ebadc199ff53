import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { footerOf } from '../lib/core/formats/export.ts';
import { messageOf, UsageError } from '../lib/core/model/fault.ts';
import { newEnvelope } from '../lib/core/model/messages.ts';
import { formatTime, plural } from '../lib/core/model/words.ts';
import { attributionOf } from '../lib/core/orders/request.ts';
import { orderEvent, wholeOf } from '../lib/core/status/order-events.ts';
import { recordOrders } from '../lib/flows/actions/act.ts';
import { exportPage } from '../lib/flows/backup/export.ts';
import { importStore } from '../lib/flows/backup/import.ts';
import { listStatuses } from '../lib/flows/queries/status.ts';
import { INSTANCES } from '../lib/flows/store/partitions.ts';
import { whoAndWhy, type ActionOptions } from './actions/request.ts';
import { openSession, type CommonOptions } from './options.ts';
import { openOwnStore } from './own-store.ts';
import { openServer } from './server/open.ts';
import { print, printJson } from './terminal.ts';

/** `export` and `import`. */

async function* exportedPages(options: CommonOptions): AsyncIterable<object[]> {
  const server = openServer(options);
  if (server) {
    for (let page = await server.exportPage(undefined); ; page = await server.exportPage(page.next)) {
      yield page.lines;
      if (!page.next) return;
    }
  }
  const context = await openSession(options).openStore('read');
  const [statuses, instances] = await Promise.all([
    listStatuses(context.store),
    context.store.list(INSTANCES),
  ]);
  // An empty export would pass for a backup.
  if (statuses.length + instances.size === 0)
    throw new UsageError(
      'This store is empty, so there is nothing to export. Name the deployment with --server, --stack or --state.',
    );
  for (
    let page = await exportPage(context, statuses);
    ;
    page = await exportPage(context, statuses, page.next)
  ) {
    yield page.lines;
    if (!page.next) return;
  }
}

export async function exportCommand(options: CommonOptions): Promise<number> {
  if (options.instance) throw new UsageError('An export has every instance. Leave --instance out.');
  let count = 0;
  for await (const lines of exportedPages(options)) {
    count += lines.length;
    if (!process.stdout.write(lines.map((line) => `${JSON.stringify(line)}\n`).join('')))
      await once(process.stdout, 'drain');
  }
  print(JSON.stringify(footerOf(count)));
  return 0;
}

export async function importCommand(path: string, options: ActionOptions): Promise<number> {
  if (options.instance) throw new UsageError('An export has every instance. Leave --instance out.');
  const file = await open(path).catch((error: unknown) => {
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}.`);
  });
  if (!(await file.stat()).isFile())
    throw new UsageError(`${path} is not a plain file. Save the export to one, since it is read twice.`);
  const session = openSession(options);
  const { platform } = session;
  const stored = await (options.state ? session.openStore('write') : openOwnStore(session, options));
  const by = attributionOf(whoAndWhy(options), platform.clock.now());
  const { at, entries, events } = await importStore(stored, () =>
    file.readLines({ start: 0, autoClose: false }),
  ).finally(() => file.close());

  const detail = `Imported ${plural(entries, 'item')} and ${plural(events, 'event')} from the export of ${formatTime(at)}.`;
  await recordOrders({ ...platform, ...stored }, [
    orderEvent('import', by, wholeOf(undefined, by.at), { detail }),
  ]);
  if (options.stack) {
    const queues = await (await import('../lib/runtime/aws/stack.ts')).openStackQueues(options.stack);
    await queues.check([{ ...newEnvelope(by.at), kind: 'sweep' }]);
  }
  if (options.json) printJson({ exportedAt: at, entries, events, message: detail });
  else
    print(
      detail,
      `${options.stack ? 'The stack sweeps now' : 'The next sweep takes it up'}. If the export lacks later orders, "tagwire status" then shows state-lost.`,
    );
  return 0;
}
