import { kindOf } from '../lib/core/artifacts/index.ts';
import { chartPath } from '../lib/core/model/chart.ts';
import type { Live } from '../lib/core/model/live.ts';
import { watchKey } from '../lib/core/model/watch-id.ts';
import { formatTime } from '../lib/core/model/words.ts';
import type { Explanation } from '../lib/core/status/explanation.ts';
import { explain } from '../lib/flows/queries/explain.ts';
import { STATUSES } from '../lib/flows/store/partitions.ts';
import { findApplication } from './application-name.ts';
import { candidateLines } from './candidates.ts';
import { openDryRun } from './dry-run.ts';
import type { CommonOptions } from './options.ts';
import { NOT_IN_THIS_STORE } from './recorded.ts';
import { releaseLines } from './releases.ts';
import { exitCodeOf, movement, verificationLines, workloadLines } from './results.ts';
import { explainOnServer } from './server/commands.ts';
import { openServer } from './server/open.ts';
import {
  indent,
  paint,
  paintDiff,
  paintOutcome,
  print,
  printable,
  printJson,
  progress,
  table,
} from './terminal.ts';

const pairs = (entries: [string, string | undefined][]): string[] =>
  table(entries.flatMap(([name, value]) => (value ? [[printable(name), printable(value)]] : [])));

const describeRollout = ({ state, since, detail }: Live): string =>
  `${state}${since ? ` since ${formatTime(since)}` : ''}: ${detail}`;

function show(explanation: Explanation): void {
  const { instance, application, alias, image, outcome, reason, message, remedy, settings, current, diff } =
    explanation;
  const { strategy, constraint } = settings?.selection ?? {};
  const gates = pairs(Object.entries(explanation.gates));
  const sections: Record<string, string[]> = {
    Warnings: explanation.warnings.map((warning) => paint('yellow', printable(warning))),
    Facts: pairs([
      ['environment', explanation.environment ?? undefined],
      ['chart', explanation.chart && chartPath(explanation.chart)],
      ['policy', strategy && [strategy, constraint].filter(Boolean).join(' ')],
      ['current', current && `${current.versions.join(', ') || 'none'}, from ${current.readFrom}`],
      [kindOf(explanation).display.runs, current?.live.join(', ')],
      ['rollout', current && describeRollout(explanation.live)],
      ['write-back', settings?.writeBack.method],
      ['cluster', explanation.destination],
      ['credential', explanation.credential],
    ]),
    Release: releaseLines(explanation.release),
    Workloads: workloadLines(explanation.live),
    Verifications: verificationLines(explanation.verifications),
    'Settings, and where each came from': pairs(Object.entries(explanation.origins)),
    Candidates: candidateLines(explanation),
    Gates: settings && gates.length === 0 ? ['None is set'] : gates,
    Notes: explanation.notes.map(printable),
    'Would write': diff ? [paintDiff(diff)] : [],
  };

  print(paint('bold', printable(`${instance}:${application}${alias ? `, ${alias} (${image})` : ''}`)));
  print(
    indent(`${paintOutcome(outcome)} (${reason}) ${movement(explanation)}`.trimEnd()),
    indent(printable(message)),
  );
  print(indent(paint('dim', remedy)));
  for (const [title, lines] of Object.entries(sections)) {
    if (lines.length > 0) print('', indent(paint('bold', title)), indent(lines.join('\n'), 4));
  }
  print('');
}

export async function explainCommand(name: string, options: CommonOptions): Promise<number> {
  const server = openServer(options);
  if (server) return explainOnServer(server, name, options);
  const {
    run,
    stored: { config, store },
  } = await openDryRun(options);
  const targets = await findApplication(run.context, name);
  const reports = await run.checkApplications(targets);
  const explained = run.context
    .openInstances()
    .flatMap((instance) =>
      targets
        .filter((target) => target.instance === instance.name)
        .map(({ application }) => explain(run.context, instance, application, reports)),
    );
  const results = (await Promise.all(explained)).flat();
  progress('');

  if (options.json) printJson({ results });
  else if (results.length > 0) {
    results.forEach(show);
    const recorded = await store.get(STATUSES, results.map(watchKey));
    if (recorded.size === 0 && !options.stack) print(paint('dim', NOT_IN_THIS_STORE));
  } else {
    const legacy = config.argocd.every((instance) => instance.legacy)
      ? ''
      : ' With "legacy: false", only those annotations count.';
    print(
      `${targets[0]?.application} is not watched. Give it the annotation tagwire/image-list or tagwire/chart-list.${legacy}`,
    );
  }
  return exitCodeOf(results);
}
