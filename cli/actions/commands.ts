import type { Command } from 'commander';
import { formatVersion } from '../../lib/core/model/image.ts';
import type { OrderName } from '../../lib/core/model/journal.ts';
import type { OrderRequest } from '../../lib/core/model/order.ts';
import { command } from '../options.ts';
import type { ActionOptions, TypedAction } from './request.ts';

/** Reads `[ALIAS=]VERSION`. */
function aliasAndVersion(text: string): Pick<OrderRequest, 'alias' | 'version'> {
  const at = text.indexOf('=');
  return at < 0 ? { version: text } : { alias: text.slice(0, at).trim(), version: text.slice(at + 1) };
}

/** The commands by which a person overrules the policy. */
export function addActionCommands(program: Command, exitWith: (code: number) => void): void {
  const action = (usage: string, summary: string, examples: string[]): Command =>
    command(program, usage, summary, examples)
      .option('--reason <text>', 'why, for the journal')
      .option('--dry-run', 'only tell what the order would do');
  const onApplication = (usage: string, summary: string, examples: string[]): Command =>
    action(usage, summary, examples).option(
      '--seen <value>',
      'from a result or a dry run: refuse if things have changed since',
    );
  const run = async (name: OrderName, typed: TypedAction, options: ActionOptions): Promise<void> =>
    exitWith(await (await import('./command.ts')).actionCommand(name, typed, options));

  onApplication('rollback <[ns/]name> [alias]', 'go back to the last healthy version, and hold this one', [
    'rollback shop --reason "checkout fails" --stack tagwire-dev',
  ])
    .option('--from <version>', 'only while this is the current version')
    .action((name: string, alias: string | undefined, options: ActionOptions) =>
      run('rollback', { name, alias, version: options.from }, options),
    );

  onApplication('pin <[ns/]name> <[alias=]version>', 'deploy a version, past the policy, and stay on it', [
    'pin shop 1.4.2 --reason hotfix --until-newer',
    'pin team-a/shop api=1.4.2',
  ])
    .option('--until-newer', 'end the pin once a later build passes every gate')
    .option('--override', 'go past the approvals that the version needs')
    .action((name: string, version: string, options: ActionOptions) =>
      run('pin', { name, ...aliasAndVersion(version) }, options),
    );

  onApplication('unpin <[ns/]name> [alias]', 'follow the policy again', ['unpin shop']).action(
    (name: string, alias: string | undefined, options: ActionOptions) =>
      run('unpin', { name, alias }, options),
  );

  const summaries = { pause: 'stop updates, with no annotation', resume: 'end a pause' };
  for (const verb of ['pause', 'resume'] as const) {
    onApplication(`${verb} [[ns/]name]`, summaries[verb], [
      `${verb} shop --reason "load test"`,
      `${verb} --environment production`,
      `${verb} --all`,
    ])
      .option('--environment <name>', 'every Application of this environment')
      .option('--all', 'every Application')
      .action((name: string | undefined, options: ActionOptions) => run(verb, { name }, options));
  }

  const answers = {
    approve: 'agree to an update that waits for approval',
    reject: 'refuse such an update, and hold its version',
  };
  for (const verb of ['approve', 'reject'] as const) {
    onApplication(`${verb} <[ns/]name|glob> <[alias=]version>`, answers[verb], [
      `${verb} shop 2.0.0 --stack tagwire-dev`,
      `${verb} team-a/shop api=2.0.0`,
      `${verb} 'shop-prod-*' 2.0.0 --dry-run`,
    ]).action((name: string, version: string, options: ActionOptions) =>
      run(verb, { name, ...aliasAndVersion(version) }, options),
    );
  }

  onApplication(
    'withdraw <[ns/]name> [alias]',
    'take back a rollback that is not deployed yet, or your approval',
    ['withdraw shop'],
  ).action((name: string, alias: string | undefined, options: ActionOptions) =>
    run('withdraw', { name, alias }, options),
  );

  action(
    'verdict <[ns/]name> <[alias=]version> <verification> <pass|fail>',
    'answer an external verification',
    ['verdict shop-staging 1.4.0 e2e pass --url https://ci.example.com/runs/42'],
  )
    .option('--url <link>', 'a link to the test')
    .action(
      (
        name: string,
        version: string,
        verification: string,
        result: string,
        options: ActionOptions & { url?: string },
      ) =>
        run(
          'verdict',
          { name, ...aliasAndVersion(version), verdict: { name: verification, result, url: options.url } },
          options,
        ),
    );

  const blocking = {
    block: 'take a version out of every Application, and keep it out',
    unblock: 'end a block',
  };
  for (const verb of ['block', 'unblock'] as const) {
    action(`${verb} <image:tag>`, blocking[verb], [
      `${verb} registry.example.com/acme/shop:1.4.0 --reason INC-42`,
    ]).action(async (written: string, options: ActionOptions) => {
      const { name: image, ...version } = (await import('../image-argument.ts')).imageOf(written);
      return run(verb, { image, version: formatVersion(version) }, options);
    });
  }

  action('forget <[ns/]name>', 'end the orders of a watch or an Application that is gone', [
    'forget team-a/old-shop',
  ]).action((name: string, options: ActionOptions) => run('forget', { name }, options));

  action('adopt', 'accept a store that was lost as it is now, and go on', [
    'adopt --reason "new volume, no export"',
  ]).action((options: ActionOptions) => run('adopt', {}, options));

  onApplication(
    'retry <[ns/]name>',
    'verify a version again, or else lift the holds and end a stay for a soak',
    ['retry team-a/shop --stack tagwire-dev'],
  ).action(async (name: string, options: ActionOptions) =>
    exitWith(await (await import('./retry.ts')).retryCommand(name, options)),
  );
}
