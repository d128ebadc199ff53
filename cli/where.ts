import { shortCommit } from '../lib/core/commits/words.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import { OPERATOR } from '../lib/core/model/watch-status.ts';
import { shortVersion } from '../lib/core/model/words.ts';
import { commitNamed, findWhere, notACommit, type WhereAnswer } from '../lib/core/status/where.ts';
import { forgeReplies } from '../lib/flows/read/forge-replies.ts';
import { openDryRun } from './dry-run.ts';
import type { CommonOptions } from './options.ts';
import { namer } from './results.ts';
import { openServer } from './server/open.ts';
import { paint, print, printable, printJson, progress, table } from './terminal.ts';

const ANSWERS = { true: ['green', 'yes'], false: ['dim', 'no'], null: ['yellow', 'unknown'] } as const;

function whereLines(id: string, { commit, results, warnings }: WhereAnswer): string[] {
  const doubts = warnings.map((warning) => paint('yellow', printable(warning)));
  if (!commit)
    return doubts.length > 0
      ? doubts
      : [`No repository that the Applications are built from has the commit ${id}. Check that it is pushed.`];
  const nameOf = namer(results);
  const rows = results.map((place) => {
    const [colour, word] = ANSWERS[`${place.contains}`];
    const cells = [place.alias ?? '', place.versions.map(shortVersion).join(', ')].map(printable);
    return [
      printable(place.environment ?? '-'),
      nameOf(place),
      ...cells,
      paint(colour, word),
      printable(place.message),
    ];
  });
  return [
    paint(
      'bold',
      printable(`${shortCommit(commit.sha)} ${commit.subject}${commit.author && ` (${commit.author})`}`),
    ),
    printable(commit.url),
    '',
    ...table(rows, ['ENVIRONMENT', 'APPLICATION', 'ALIAS', 'RUNS', 'CONTAINS', 'DETAIL']),
    ...doubts,
  ];
}

async function whereFromHere(id: string, options: CommonOptions): Promise<WhereAnswer> {
  const { run, stored } = await openDryRun(options);
  const statuses = (await run.sweep()).map(({ status }) => status);
  const answer = await findWhere(
    id,
    statuses,
    OPERATOR,
    stored.config.environments,
    forgeReplies(run.context),
  );
  const unread = statuses.flatMap(({ alias, application, fault }) =>
    alias === null && fault ? `${application} is left out. ${fault.message}` : [],
  );
  return { ...answer, warnings: [...answer.warnings, ...unread.slice(0, 5)] };
}

export async function whereCommand(written: string, options: CommonOptions): Promise<number> {
  const id = commitNamed(written);
  if (!id) throw new UsageError(notACommit(written));
  const server = openServer(options);
  const answer = server ? await server.where(id, options.instance) : await whereFromHere(id, options);
  progress('');
  if (options.json) printJson(answer);
  else print(...whereLines(id, answer));
  return Number(!answer.commit);
}
