import { stringify } from 'yaml';
import { groupBy } from '../lib/core/model/collections.ts';
import { plural, shortVersion } from '../lib/core/model/words.ts';
import type { OutdatedReport, OutdatedResult, Suggestion } from '../lib/core/outdated/report.ts';
import { findOutdated } from '../lib/flows/queries/outdated.ts';
import { inspectionContext } from '../lib/runtime/inspection-context.ts';
import { keepHeapSmall } from '../lib/runtime/heap.ts';
import { openFleetSession, type CommonOptions } from './options.ts';
import { namer } from './results.ts';
import { indent, paint, print, printable, printJson, progress, table } from './terminal.ts';

/** What a row comes to, in the order of the table. */
const STANDINGS = {
  major: 'red',
  minor: 'yellow',
  patch: 'cyan',
  'not read': 'red',
  'no version': 'dim',
  'up to date': 'green',
} as const;

type Standing = keyof typeof STANDINGS;

type Namer = ReturnType<typeof namer>;

const NOTHING_RUNS =
  "No Application's status lists an image, and none has a chart. Check that Argo CD has synced them, and the instance's namespace, applicationNamespaces and selector.";

function standingOf({ reason, latest, size }: OutdatedResult): Standing {
  if (reason) return 'not read';
  return size ?? (latest ? 'up to date' : 'no version');
}

function rowOf(nameOf: Namer, result: OutdatedResult): string[] {
  const { kind, image, current, latest, updates, watched } = result;
  const smaller = Object.values(updates).filter((version) => version !== latest);
  const standing = standingOf(result);
  return [
    nameOf(result),
    ...[image && kind, image, current && shortVersion(current), latest].map((cell) => printable(cell ?? '-')),
    paint(STANDINGS[standing], standing),
    watched ? 'yes' : 'no',
    paint('dim', printable(smaller.join(', '))),
  ];
}

/** Equal messages stand once. */
function noteLines(nameOf: Namer, results: readonly OutdatedResult[]): string[] {
  return [...groupBy(results, ({ message }) => message)].flatMap(([message, [first, ...others]]) => {
    const title = `${nameOf(first)}${first.image ? ` (${printable(first.image)})` : ''}`;
    const more = others.length > 0 ? ` and ${others.length} more` : '';
    return message ? ['', paint('bold', title + more), indent(printable(message))] : [];
  });
}

function checkLines(nameOf: Namer, result: OutdatedResult): string[] {
  const { image, current, latest, findings, notes = [], safe } = result;
  if (!findings) return [];
  const way = safe ? `${safe} is the newest of the updates above with no finding.` : 'Mend the values first.';
  const verdict =
    findings.length > 0
      ? [...findings.map((one) => paint('yellow', printable(`Finding: ${one}.`))), printable(way)]
      : [paint('green', 'No findings.')];
  return [
    '',
    paint('bold', `${nameOf(result)} ${printable(`(${image} ${current} → ${latest})`)}`),
    indent([...verdict, ...notes.map(printable)].join('\n')),
  ];
}

function suggestionLines(nameOf: Namer, suggestions: readonly Suggestion[]): string[] {
  if (suggestions.length === 0) return [];
  return [
    '',
    'To start watching, add these annotations. One with a range such as 1.x keeps to that major version, and any other takes each later one.',
    ...suggestions.flatMap((suggestion) => [
      '',
      paint('bold', nameOf(suggestion)),
      indent(printable(stringify(suggestion.annotations, { lineWidth: 0 }).trimEnd())),
    ]),
  ];
}

export function outdatedLines({ results, suggestions, warnings }: OutdatedReport): string[] {
  if (results.length === 0) return [NOTHING_RUNS, ...warnings.map(printable)];
  const nameOf = namer(results);
  const byStanding = groupBy(results, standingOf);
  const standings = (Object.keys(STANDINGS) as Standing[]).filter((standing) => byStanding.has(standing));
  const rows = standings
    .flatMap((standing) => byStanding.get(standing) ?? [])
    .map((result) => rowOf(nameOf, result));
  const counts = standings.map(
    (standing) => `${byStanding.get(standing)?.length} ${paint(STANDINGS[standing], standing)}`,
  );
  return [
    ...table(rows, [
      'APPLICATION',
      'KIND',
      'NAME',
      'CURRENT',
      'LATEST',
      'UPDATE',
      'WATCHED',
      'SMALLER UPDATES',
    ]),
    ...noteLines(nameOf, results),
    ...results.flatMap((result) => checkLines(nameOf, result)),
    ...warnings.flatMap((warning) => ['', paint('yellow', printable(warning))]),
    ...suggestionLines(nameOf, suggestions),
    '',
    `${counts.join(', ')}. tagwire watches ${results.filter(({ watched }) => watched).length} of ${results.length}.`,
  ];
}

export async function outdatedCommand(options: CommonOptions & { check?: boolean }): Promise<number> {
  keepHeapSmall();
  const { config, platform } = openFleetSession(options);
  progress('Listing the Applications');
  const report = await findOutdated(
    inspectionContext(config, platform),
    (done, listed) => progress(`Asking the registries: ${done} of ${plural(listed, 'Application')}`),
    options.check,
  );
  progress('');
  if (options.json) printJson(report);
  else print(...outdatedLines(report));
  return Number(report.results.some(({ reason }) => reason));
}
