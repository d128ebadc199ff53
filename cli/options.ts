import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { createLocalStore } from '../lib/adapters/store/local.ts';
import { StateFolder } from '../lib/adapters/store/state-folder.ts';
import { namingOf } from '../lib/config/registries.ts';
import type { Config } from '../lib/config/schema.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import type { Platform } from '../lib/core/model/ports/platform.ts';
import { nearest } from '../lib/core/model/words.ts';
import type { StoreContext } from '../lib/flows/context.ts';
import { migrate } from '../lib/flows/migrate/migrate.ts';
import { loadConfig } from '../lib/runtime/config-file.ts';
import { assertInstancePaths } from '../lib/runtime/local-paths.ts';
import { createPlatform, type PlatformOptions } from '../lib/runtime/platform.ts';
import { readableStore } from '../lib/runtime/readable-store.ts';
import { progress } from './terminal.ts';

/** What every command takes. */
export interface CommonOptions {
  config?: string;
  state?: string;
  stack?: string;
  /** Only of the commands that can go through a deployment. */
  server?: string;
  instance?: string;
  json?: boolean;
}

const THROUGH_A_SERVER = new Set(
  'status audit explain changes where wait sweep retry rollback pin unpin pause resume approve reject verdict withdraw block unblock forget adopt export doctor'.split(
    ' ',
  ),
);

/** A command with the common options, and examples in its help. */
export function command(
  parent: Command,
  usage: string,
  summary: string,
  examples: readonly string[],
): Command {
  const common = [
    new Option('--config <file>', 'the configuration (default: $TAGWIRE_CONFIG, else ./tagwire.yaml)'),
    new Option('--state <dir>', 'the local store (default: .tagwire beside the configuration)'),
    new Option('--stack <name>', "use a deployed stack's store").conflicts('state'),
    new Option('--instance <name>', 'only this Argo CD instance'),
    new Option('--json', 'print JSON'),
  ];
  const created = parent.command(usage).description(summary);
  const about = 'go through a deployment, with $TAGWIRE_TOKEN (default: $TAGWIRE_SERVER, else "server")';
  if (THROUGH_A_SERVER.has(created.name()))
    created.addOption(new Option('--server <url>', about).conflicts(['state', 'stack']));
  for (const option of common) created.addOption(option.helpGroup('Options of every command:'));
  return created.addHelpText(
    'after',
    `\nExamples:\n${examples.map((line) => `  tagwire ${line}`).join('\n')}`,
  );
}

/** Lets options stand before the command too, as in `tagwire --config FILE sweep`. */
export function commandFirst({ commands }: Command, args: string[]): string[] {
  if (!args[0]?.startsWith('-')) return args;
  const at = args.findIndex((arg, index) => {
    const named = commands.find((candidate) => candidate.name() === arg);
    return named && !named.options.some(({ long, required }) => required && long === args[index - 1]);
  });
  return at < 0 ? args : [...args.slice(at, at + 1), ...args.toSpliced(at, 1)];
}

export interface Session {
  /** Narrowed to `--instance`. */
  config: Config;
  /** Undefined when the defaults hold. */
  file: string | undefined;
  platform: Platform;
  stateFolder: StateFolder;
  /** The stack's if one is named, else the local one. Only a command that writes migrates it. */
  openStore: (use: 'read' | 'write') => Promise<StoreContext>;
}

function narrowed(config: Config, instance: string | undefined): Config {
  const argocd = config.argocd.filter(({ name }) => name === (instance ?? name));
  if (argocd.length > 0)
    return { ...config, argocd, unselected: config.argocd.filter((one) => !argocd.includes(one)) };
  const guess = nearest(
    instance ?? '',
    config.argocd.map(({ name }) => name),
  );
  throw new UsageError(`The configuration has no instance "${instance}". Did you mean "${guess}"?`);
}

function writeLog(line: string): void {
  progress('');
  process.stderr.write(line);
}

export function openSession(options: CommonOptions, overrides: Partial<PlatformOptions> = {}): Session {
  const { config, file, directory } = loadConfig(options.config);
  const log = { format: options.json ? 'json' : 'text', level: 'warn', write: writeLog } as const;
  const platform = createPlatform({ directory, log, ...overrides });
  const state = resolve(options.state ?? join(directory, '.tagwire'));
  const stateFolder = new StateFolder(state, platform.log);
  const { stack } = options;
  return {
    config: narrowed(config, options.instance),
    file,
    platform,
    stateFolder,
    async openStore(use) {
      const store = stack
        ? await (await import('../lib/runtime/aws/stack.ts')).openStackStore(stack, use)
        : createLocalStore(stateFolder, platform.clock);
      const context = { store, config, clock: platform.clock, naming: namingOf(config.registries) };
      if (use === 'read') return { ...context, store: await readableStore(context) };
      await migrate(context);
      return context;
    },
  };
}

/** For the commands that read Applications. */
export function openFleetSession(options: CommonOptions, overrides?: Partial<PlatformOptions>): Session {
  const session = openSession(options, overrides);
  assertInstancePaths(session.config, session.file, session.platform.directory);
  return session;
}
