import { commitLines } from '../lib/core/commits/words.ts';
import type { OneApplication } from '../lib/core/model/application.ts';
import { isAmong } from '../lib/core/model/watch-id.ts';
import type { WatchStatus } from '../lib/core/model/watch-status.ts';
import { shortVersion } from '../lib/core/model/words.ts';
import type { Changes } from '../lib/core/status/changes.ts';
import { findChanges, otherMembers, waitingChanges } from '../lib/flows/queries/changes.ts';
import { forgeReplies } from '../lib/flows/read/forge-replies.ts';
import { findApplication } from './application-name.ts';
import { openDryRun } from './dry-run.ts';
import type { CommonOptions } from './options.ts';
import { openServer } from './server/open.ts';
import { indent, paint, print, printable, printJson, progress } from './terminal.ts';

function changeLines({
  instance,
  application,
  alias,
  image,
  update,
  from,
  to,
  url,
  notes,
  findings,
  ...list
}: Changes): string[] {
  const title = paint('bold', printable(`${instance}:${application}, ${alias} (${image})`));
  if (update === 'none') return [title, indent('No version waits, and no update is in the journal.'), ''];
  const move = `${shortVersion(from ?? 'unset')} → ${shortVersion(to ?? '')}`;
  const sections = {
    Findings: findings.map((finding) =>
      paint('yellow', printable(`${finding.charAt(0).toUpperCase()}${finding.slice(1)}.`)),
    ),
    Commits: [...commitLines({ ...list, url: url ?? '' }), ...(url ? [url] : [])].map(printable),
    Notes: notes.map(printable),
  };
  const parts = Object.entries(sections).filter(([, lines]) => lines.length > 0);
  return [
    title,
    indent(printable(update === 'waiting' ? `Waiting: ${move}` : `The last update: ${move}`)),
    ...parts.flatMap(([name, lines]) => ['', indent(paint('bold', name)), indent(lines.join('\n'), 4)]),
    '',
  ];
}

async function changesFromHere(
  name: string,
  alias: string | undefined,
  options: CommonOptions,
): Promise<Changes[]> {
  const { run, stored } = await openDryRun(options);
  const statusesOf = async (targets: OneApplication[]): Promise<WatchStatus[]> =>
    (await run.checkApplications(targets))
      .map(({ status }) => status)
      .filter((status) => isAmong(targets, status));
  const ask = forgeReplies(run.context);
  const own = await statusesOf(await findApplication(run.context, name));
  const others = alias ? [] : await statusesOf(otherMembers(own));
  return [...(await findChanges(stored, own, alias, ask)), ...(await waitingChanges(others, ask))];
}

export async function changesCommand(
  name: string,
  alias: string | undefined,
  options: CommonOptions,
): Promise<number> {
  const server = openServer(options);
  const results = server
    ? await server.changes(name, alias, options.instance)
    : await changesFromHere(name, alias, options);
  progress('');
  const [first, ...others] = results;
  if (options.json) printJson({ ...first, others });
  else print(...results.flatMap(changeLines));
  return 0;
}
