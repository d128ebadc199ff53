#!/usr/bin/env node
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { MINUTE, parseDuration } from '../lib/core/model/duration.ts';
import { asFault, UsageError } from '../lib/core/model/fault.ts';
import { OrderRefused, OrderUnqueued } from '../lib/core/model/order.ts';
import { ENVIRONMENT } from '../lib/runtime/platform.ts';
import { addActionCommands } from './actions/commands.ts';
import type { ActionOptions } from './actions/request.ts';
import type { AuditOptions } from './audit/command.ts';
import type { ClustersOptions } from './clusters.ts';
import type { InitOptions } from './init/command.ts';
import { HOSTINGS } from './init/next-steps.ts';
import { command, commandFirst, type CommonOptions } from './options.ts';
import type { ServeOptions } from './serve.ts';
import type { SweepOptions } from './sweep.ts';
import { printable, progress } from './terminal.ts';
import type { TestOptions } from './test.ts';
import type { WaitOptions } from './wait/look.ts';

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number up to 65535, or 0 for any free port.');
}

function parseTimeSpan(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined)
    throw new InvalidArgumentError('Give a duration with its unit, such as 90s, 10m or 30d.');
  return ms;
}

/** Each command's code loads when it runs, and gives the exit code. */
function exitWith(code: number): void {
  process.exitCode = code;
}

const program = new Command('tagwire')
  .description('Keeps Argo CD Applications on the newest allowed container image or Helm chart.')
  .version(manifest.version)
  .exitOverride()
  .showHelpAfterError('Add --help for the usage and examples.')
  .addHelpText(
    'after',
    '\nExamples:\n  tagwire init\n  tagwire outdated\n  tagwire sweep --dry-run\n  tagwire explain shop\n\n' +
      'Exit 0: nothing failed. 1: something failed, and the rest was done. 2: bad usage or configuration.',
  );

command(program, 'init', 'write a configuration from the current kubeconfig, and tell how to deploy it', [
  'init',
  'init --for cluster',
  'init --context production --config deploy/tagwire.yaml',
])
  .addOption(new Option('--for <place>', 'where tagwire will run (default: ask, else aws)').choices(HOSTINGS))
  .option('--context <name>', 'the kubeconfig context (default: the current one)')
  .option('--namespace <name>', "Argo CD's namespace (default: where its AppProjects are)")
  .action(async (options: InitOptions) =>
    exitWith(await (await import('./init/command.ts')).initCommand(options)),
  );

command(program, 'doctor', 'try the configuration against the real systems, changing nothing', [
  'doctor',
  'doctor --json',
]).action(async (options: CommonOptions) =>
  exitWith(await (await import('./doctor/command.ts')).doctorCommand(options)),
);

command(program, 'lint <path...>', 'check the annotations in files and folders; needs no cluster', [
  'lint apps/',
  'lint apps/shop.yaml deploy/ --config platform/tagwire.yaml',
]).action(async (paths: string[], options: CommonOptions) =>
  exitWith((await import('./lint/command.ts')).lintCommand(paths, options)),
);

command(program, 'outdated', 'show what runs beside the newest releases; needs no annotation', [
  'outdated',
  'outdated --check',
  'outdated --json',
])
  .option('--check', "compare each chart's newest versions with the values that its Application sets")
  .action(async (options: CommonOptions & { check?: boolean }) =>
    exitWith(await (await import('./outdated.ts')).outdatedCommand(options)),
  );

command(program, 'sweep', 'update every Application, in one pass', [
  'sweep --dry-run',
  'sweep --app team-a/shop --json',
])
  .option('--dry-run', 'print the diffs and write nothing')
  .option('--app <[ns/]name>', 'only this Application')
  .action(async (options: SweepOptions) =>
    exitWith(await (await import('./sweep.ts')).sweepCommand(options)),
  );

command(program, 'serve', 'take webhooks and sweep on a schedule, in one process', [
  'serve --host 0.0.0.0 --port 8080',
])
  .option('--host <host>', 'the address to listen on', '127.0.0.1')
  .option('--port <port>', 'the port to listen on', parsePort, 8080)
  .option('--metrics-port <port>', 'serve /metrics on this port, and not with the console', parsePort)
  .action(async (options: ServeOptions) =>
    exitWith(await (await import('./serve.ts')).serveCommand(options)),
  );

command(program, 'explain <[ns/]name>', 'tell why each image of an Application is or is not moving', [
  'explain team-a/shop',
]).action(async (name: string, options: CommonOptions) =>
  exitWith(await (await import('./explain.ts')).explainCommand(name, options)),
);

command(
  program,
  'changes <[ns/]name> [alias]',
  'show what the waiting version changes, or else the last update',
  ['changes shop', 'changes team-a/shop db --json'],
).action(async (name: string, alias: string | undefined, options: CommonOptions) =>
  exitWith(await (await import('./changes.ts')).changesCommand(name, alias, options)),
);

command(program, 'where <commit>', 'show which Applications run a build that contains a commit', [
  'where 9f3c2ab',
  'where $(git rev-parse HEAD) --json',
]).action(async (commit: string, options: CommonOptions) =>
  exitWith(await (await import('./where.ts')).whereCommand(commit, options)),
);

command(program, 'test <image[:constraint]>', 'show which tag would be picked; needs no cluster', [
  'test nginx:1.x',
  'test https://charts.example.com/redis:20.x',
  "test ghcr.io/acme/shop --update-strategy newest-build --allow-tags 'regexp:^main-' --credentials env:LOGIN",
])
  .option(
    '--update-strategy <name>',
    'semver (default), newest-build, newest-push, alphabetical, numeric or digest',
  )
  .option('--semver-constraint <range>', 'such as 1.x; under digest, the tag to follow')
  .option('--allow-tags <regexp:expr>', 'only tags that match')
  .option('--ignore-tags <globs>', 'no tags that match; comma-separated or repeated', collect)
  .option('--platforms <os/arch>', 'only images for one of these; comma-separated or repeated', collect)
  .option('--sort-key <regexp>', 'compare the text of its one group')
  .option('--credentials <reference>', 'such as env:NAME, pullsecret:NS/NAME or ecr')
  .action(async (image: string, options: TestOptions) =>
    exitWith(await (await import('./test.ts')).testCommand(image, options)),
  );

command(program, 'status [[ns/]name]', 'show the latest outcomes and their history', [
  'status',
  'status shop --stack tagwire-dev',
]).action(async (name: string | undefined, options: CommonOptions) =>
  exitWith(await (await import('./status.ts')).statusCommand(name, options)),
);

command(program, 'audit [[ns/]name]', 'show the journal: what happened, when, and who ordered it', [
  'audit shop',
  'audit --since 180d --csv > audit.csv',
])
  .option('--since <duration>', 'only the events of this last period (default: all)', parseTimeSpan)
  .addOption(new Option('--csv', 'print CSV, for a spreadsheet').conflicts('json'))
  .action(async (name: string | undefined, options: AuditOptions) =>
    exitWith(await (await import('./audit/command.ts')).auditCommand(name, options)),
  );

command(program, 'wait <image:tag>', 'wait until a version runs and is healthy; writes nothing', [
  'wait registry.example.com/acme/shop:1.4.0',
  'wait oci://registry.example.com/charts/shop:2.1.0',
  'wait registry.example.com/acme/shop:1.4.0 --app staging/shop --timeout 20m',
])
  .option('--app <[ns/]name>', 'this Application, through its gates; may be repeated', collect)
  .addOption(
    new Option('--timeout <duration>', 'when to give up')
      .argParser(parseTimeSpan)
      .default(10 * MINUTE, '10m'),
  )
  .action(async (image: string, options: WaitOptions) =>
    exitWith(await (await import('./wait/command.ts')).waitCommand(image, options)),
  );

addActionCommands(program, exitWith);

command(program, 'export', 'print all that the store holds as JSON lines, while tagwire runs', [
  'export --stack tagwire-dev > tagwire.jsonl',
]).action(async (options: CommonOptions) =>
  exitWith(await (await import('./backup.ts')).exportCommand(options)),
);

command(program, 'import <file>', 'put an export into a store of any kind', [
  'import tagwire.jsonl --stack tagwire-dev',
  'import tagwire.jsonl --state /data',
])
  .option('--reason <text>', 'why, for the journal')
  .action(async (file: string, options: ActionOptions) =>
    exitWith(await (await import('./backup.ts')).importCommand(file, options)),
  );

command(program, 'clusters', 'list the known clusters, and whether each answers', [
  'clusters',
  'clusters --sync',
])
  .option('--sync', 'register the discovered ones with Argo CD now')
  .action(async (options: ClustersOptions) =>
    exitWith(await (await import('./clusters.ts')).clustersCommand(options)),
  );

function exitCodeAfter(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_USAGE;
  progress('');
  const { message } =
    error instanceof UsageError || error instanceof OrderRefused || error instanceof OrderUnqueued
      ? error
      : asFault(error);
  const trace = ENVIRONMENT.TAGWIRE_LOG_LEVEL === 'debug' && error instanceof Error ? `${error.stack}\n` : '';
  process.stderr.write(`error: ${printable(message)}\n${trace}`);
  if (error instanceof OrderRefused) return error.kind === 'no-longer-applies' ? EXIT_FAILED : EXIT_USAGE;
  return error instanceof UsageError ? EXIT_USAGE : EXIT_FAILED;
}

// A reader such as `head` may leave early. The work goes on without it.
process.stdout.on('error', () => {});
await program
  .parseAsync(commandFirst(program, process.argv.slice(2)), { from: 'user' })
  .catch((error: unknown) => exitWith(exitCodeAfter(error)));
