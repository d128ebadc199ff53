import { UsageError } from '../../lib/core/model/fault.ts';
import { OPERATOR } from '../../lib/core/model/watch-status.ts';
import { inInstance } from '../../lib/core/status/history.ts';
import { auditEventOf, type AuditEvent } from '../../lib/core/status/result.ts';
import type { StoreContext } from '../../lib/flows/context.ts';
import { applicationsInJournal, hasEvents, readJournal } from '../../lib/flows/queries/journal.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { pickApplication } from '../application-name.ts';
import { openSession, type CommonOptions } from '../options.ts';
import { NOTHING_RECORDED } from '../recorded.ts';
import { openServer } from '../server/open.ts';
import { AUDIT_CSV, AUDIT_JSON, AUDIT_TABLE } from './formats.ts';

export interface AuditOptions extends CommonOptions {
  /** In milliseconds before now. */
  since?: number;
  csv?: boolean;
}

const EVENTS_PER_PAGE = 500;

type ReadPage = (cursor: string | undefined) => Promise<{ events: AuditEvent[]; next?: string }>;

/** An Application that is gone is still known to the journal. */
async function applicationsNamed(context: StoreContext, name: string): Promise<string[]> {
  if (await hasEvents(context, OPERATOR, name)) return [name];
  const { applications } = await applicationsInJournal(context, OPERATOR, await listStatuses(context.store));
  if (applications.length === 0)
    throw new UsageError(`No Application "${name}" is known. ${NOTHING_RECORDED}`);
  return pickApplication(applications, name, context.config).map(({ application }) => application);
}

async function readerOfStore(
  name: string | undefined,
  since: number | undefined,
  options: AuditOptions,
): Promise<ReadPage> {
  const context = await openSession(options).openStore('read');
  const applications = name === undefined ? undefined : await applicationsNamed(context, name);
  const query = {
    viewer: OPERATOR,
    applications,
    accepts: inInstance(options.instance),
    since,
    limit: EVENTS_PER_PAGE,
  };
  return async (cursor) => {
    const { events, next } = await readJournal(context, { ...query, cursor });
    return { events: events.map((event) => auditEventOf(event, OPERATOR)), next };
  };
}

/** False once the reader has left, as `head` does. */
const written = (text: string): Promise<boolean> =>
  new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));

export async function auditCommand(name: string | undefined, options: AuditOptions): Promise<number> {
  const since = options.since === undefined ? undefined : Math.max(SYSTEM_CLOCK.now() - options.since, 0);
  const server = openServer(options);
  const readPage: ReadPage = server
    ? (cursor) =>
        server.audit({ application: name, instance: options.instance, since: since?.toString(), cursor })
    : await readerOfStore(name, since, options);
  const format = options.csv ? AUDIT_CSV : options.json ? AUDIT_JSON : AUDIT_TABLE;

  let [printed, cursor]: [number, string | undefined] = [0, undefined];
  do {
    const { events, next }: Awaited<ReturnType<ReadPage>> = await readPage(cursor);
    if (events.length > 0 && !(await written(format.page(events, printed)))) return 0;
    [printed, cursor] = [printed + events.length, next];
  } while (cursor);
  await written(format.end(printed));
  return 0;
}
