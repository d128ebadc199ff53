import { describeAttribution } from '../lib/core/model/attribution.ts';
import { EVENTS_OF_ONE_VERSION } from '../lib/core/model/journal.ts';
import type { RecordedResult, Signals } from '../lib/core/model/result.ts';
import { OPERATOR } from '../lib/core/model/watch-status.ts';
import { formatTime, plural } from '../lib/core/model/words.ts';
import { standingOrders, type StandingOrders } from '../lib/core/orders/orphans.ts';
import { failuresFirst, recordedResultOf } from '../lib/core/status/result.ts';
import { historyOf } from '../lib/flows/queries/journal.ts';
import { findOrphans, listStatuses, readSignals } from '../lib/flows/queries/status.ts';
import { readFleetOrders } from '../lib/flows/store/orders.ts';
import { openSession, type CommonOptions } from './options.ts';
import { NOTHING_RECORDED, pickRecorded } from './recorded.ts';
import { openReleaseLines } from './releases.ts';
import { describeActor, movement, namer, resultLines, tally } from './results.ts';
import type { StatusPage } from './server/client.ts';
import { statusOnServer } from './server/commands.ts';
import { openServer } from './server/open.ts';
import { paint, paintOutcome, print, printable, printJson, table } from './terminal.ts';

const HISTORY_SHOWN = 20;

function historyLines(history: readonly RecordedResult[]): string[] {
  const nameOf = namer(history);
  const rows = history
    .slice(0, HISTORY_SHOWN)
    .map((entry) => [
      formatTime(entry.at),
      nameOf(entry),
      printable(entry.alias ?? '-'),
      movement(EVENTS_OF_ONE_VERSION.has(entry.reason) ? { from: entry.to ?? entry.from, to: null } : entry),
      paintOutcome(entry.outcome),
      entry.reason,
      printable(describeActor(entry) ?? entry.url ?? entry.commit ?? ''),
    ]);
  return rows.length > 0 ? ['', paint('bold', 'History'), ...table(rows)] : [];
}

function orderLines({ blocks, orphans }: StandingOrders): string[] {
  const sections = {
    Blocked: blocks.map(
      (block) =>
        `${block.image}:${block.version}, ${describeAttribution(block)}${block.applications ? `, for ${block.applications.join(', ')}` : ''}`,
    ),
    'Orders that belong to no watch': orphans.map(({ message }) => message),
  };
  return Object.entries(sections).flatMap(([title, lines]) =>
    lines.length > 0 ? ['', paint('bold', title), ...lines.map(printable)] : [],
  );
}

function activityLines({ sweeps, senders }: Signals): string[] {
  return table([
    ...Object.entries(sweeps).map(([instance, { at, applications, error }]) => [
      `Last sweep of ${instance}`,
      formatTime(at),
      error ? paint('red', printable(error)) : plural(applications, 'Application'),
    ]),
    ...Object.entries(senders).map(([sender, { at, repository, tag }]) => [
      `Last event from ${sender}`,
      formatTime(at),
      printable(`${repository}${tag ? `:${tag}` : ''}`),
    ]),
  ]);
}

async function statusInStore(
  name: string | undefined,
  options: CommonOptions,
): Promise<StatusPage & StandingOrders> {
  const { config, openStore } = openSession(options);
  const context = await openStore('read');
  const [stored, signals] = await Promise.all([listStatuses(context.store), readSignals(context.store)]);
  const statuses = pickRecorded(stored, name, options, config);
  const results = failuresFirst(statuses.map((status) => recordedResultOf(status, OPERATOR)));
  const [{ blocks }, orphans] = await Promise.all([
    readFleetOrders(context.store),
    findOrphans(context.store, '', stored),
  ]);
  return {
    results,
    ...signals,
    history: await historyOf(context, OPERATOR, statuses),
    ...standingOrders(blocks, orphans),
  };
}

export async function statusCommand(name: string | undefined, options: CommonOptions): Promise<number> {
  const server = openServer(options);
  const status = await (server ? statusOnServer(server, name, options) : statusInStore(name, options));
  const { results, history } = status;

  const nothing = server
    ? `${server.url} has checked no Application that your token may view. If it has not swept yet, run "tagwire sweep".`
    : NOTHING_RECORDED;
  if (options.json) printJson(status);
  else if (results.length === 0) print(nothing, ...orderLines(status), ...activityLines(status));
  else {
    print(
      ...resultLines(results, { SINCE: ({ at }) => formatTime(at) }),
      ...openReleaseLines(results),
      ...orderLines(status),
      ...historyLines(history),
    );
    print('', ...activityLines(status), tally(results));
  }
  return 0;
}
