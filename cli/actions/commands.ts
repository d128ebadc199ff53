import type { Command } from 'commander';
import type { ActionName, ActionRequest } from '../../lib/flows/actions/act.ts';
import { command } from '../options.ts';
import type { ActionOptions, TypedAction } from './request.ts';

/** Reads `[ALIAS=]VERSION`. */
function aliasAndVersion(text: string): Pick<ActionRequest, 'alias' | 'version'> {
  const at = text.indexOf('=');
  return at < 0 ? { version: text } : { alias: text.slice(0, at).trim(), version: text.slice(at + 1) };
}

/** The commands by which a person overrules the policy. */
export function addActionCommands(program: Command, exitWith: (code: number) => void): void {
  const action = (usage: string, summary: string, examples: string[]): Command =>
    command(program, usage, summary, examples).option('--reason <text>', 'why, for the journal');
  const run = async (name: ActionName, typed: TypedAction, options: ActionOptions): Promise<void> =>
    exitWith(await (await import('./command.ts')).actionCommand(name, typed, options));

  action('rollback <[ns/]name> [alias]', 'go back to the last healthy version, and hold this one', [
    'rollback shop --reason "checkout fails" --stack tagwire-dev',
  ]).action((name: string, alias: string | undefined, options: ActionOptions) =>
    run('rollback', { name, alias }, options),
  );

  action(
    'pin <[ns/]name> <[alias=]version>',
    'deploy a version, past every gate but cosign-key, and stay on it',
    ['pin shop 1.4.2 --reason hotfix', 'pin team-a/shop api=1.4.2'],
  ).action((name: string, version: string, options: ActionOptions) =>
    run('pin', { name, ...aliasAndVersion(version) }, options),
  );

  action('unpin <[ns/]name> [alias]', 'follow the policy again', ['unpin shop']).action(
    (name: string, alias: string | undefined, options: ActionOptions) =>
      run('unpin', { name, alias }, options),
  );

  const summaries = { pause: 'stop updates, with no annotation', resume: 'end a pause' };
  for (const verb of ['pause', 'resume'] as const) {
    action(`${verb} [[ns/]name]`, summaries[verb], [`${verb} shop --reason "load test"`, `${verb} --all`])
      .option('--all', 'every Application')
      .action((name: string | undefined, options: ActionOptions) => run(verb, { name }, options));
  }

  const answers = {
    approve: 'agree to an update that waits for approval',
    reject: 'refuse such an update, and hold its version',
  };
  for (const verb of ['approve', 'reject'] as const) {
    action(`${verb} <[ns/]name> <[alias=]version>`, answers[verb], [
      `${verb} shop 2.0.0 --stack tagwire-dev`,
      `${verb} team-a/shop api=2.0.0`,
    ]).action((name: string, version: string, options: ActionOptions) =>
      run(verb, { name, ...aliasAndVersion(version) }, options),
    );
  }

  action('retry <[ns/]name>', 'lift a hold left by a revert or a rollback', [
    'retry team-a/shop --stack tagwire-dev',
  ]).action(async (name: string, options: ActionOptions) =>
    exitWith(await (await import('./retry.ts')).retryCommand(name, options)),
  );
}
