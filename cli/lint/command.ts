import { namingOf } from '../../lib/config/registries.ts';
import { compareText } from '../../lib/core/model/collections.ts';
import { plural } from '../../lib/core/model/words.ts';
import { openSession, type CommonOptions } from '../options.ts';
import { print, printable, printJson } from '../terminal.ts';
import { readFiles } from './files.ts';
import { lintOverrideFile } from './override-files.ts';
import { lintApplication, lintUpdater } from './settings.ts';
import { lintEnvironments, lintUpstreams } from './upstreams.ts';

export function lintCommand(paths: string[], options: CommonOptions): number {
  const { config } = openSession(options);
  const namespace = config.argocd[0]?.namespace ?? '';
  const { overrideFiles, count, ...files } = readFiles(paths, namespace);
  const updaters = files.updaters.map(({ value }) => value);
  const applications = files.applications.map((one) => lintApplication(one, updaters, config));
  const all = [
    ...files.findings,
    ...applications.flatMap(({ findings }) => findings),
    ...files.updaters.flatMap((one) => lintUpdater(one, namingOf(config.registries))),
    ...lintUpstreams(applications),
    ...lintEnvironments(applications, config.environments),
    ...overrideFiles.flatMap((file) => lintOverrideFile(file, applications, namespace)),
  ];
  const findings = [...new Map(all.map((one) => [JSON.stringify(one), one])).values()].sort(
    (a, b) => compareText(a.file, b.file) || a.line - b.line,
  );
  const mistakes = findings.filter(({ level }) => level === 'mistake').length;
  if (options.json) printJson({ findings });
  else {
    for (const { file, line, level, message } of findings)
      print(printable(`${file}:${line}: ${level === 'warning' ? 'warning: ' : ''}${message}`));
    const unplaced = applications.filter(({ mayBeAnywhere }) => mayBeAnywhere).length;
    const unknown =
      unplaced > 0
        ? ` For ${unplaced}, the files do not tell the environment, so its gates were not checked.`
        : '';
    // On stderr, so that a program which reads the lines gets nothing else.
    process.stderr.write(
      `${plural(mistakes, 'mistake')} and ${plural(findings.length - mistakes, 'warning')} in ${plural(count, 'file')}, with ${plural(applications.length + updaters.length, 'object')} checked.${unknown}\n`,
    );
  }
  return Number(mistakes > 0);
}
