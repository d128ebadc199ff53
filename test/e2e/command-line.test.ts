import { expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { folderFleet } from '../support/folder-fleet.ts';
import { commandLine } from '../support/world.ts';

function paused(env = {}) {
  const fleet = folderFleet();
  fleet.add('shop', 'registry.test/shop:1.0.0');
  return commandLine({ argocd: fleet.argocd, pause: true }, env);
}

it('prints its version, and help with examples for every command', async () => {
  const cli = commandLine({});
  expect(await cli.run('--version')).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  for (const name of [
    'sweep',
    'serve',
    'explain',
    'test',
    'clusters',
    'status',
    'retry',
    'wait',
    'pin',
    'pause',
    'init',
    'doctor',
  ]) {
    const { code, stdout } = await cli.run(name, '--help');
    expect(code).toBe(0);
    for (const part of [
      '--config',
      '--state',
      '--stack',
      '--instance',
      '--json',
      `Examples:\n  tagwire ${name}`,
    ]) {
      expect(stdout).toContain(part);
    }
  }
});

it.each([
  [['swep'], 'Did you mean sweep?'],
  [['sweep', '--dry-rn'], 'Did you mean --dry-run?'],
  [['sweep', '--config', 'absent.yaml'], 'Cannot read absent.yaml'],
  [['sweep', '--instance', 'mian'], 'Did you mean "main"?'],
  [['sweep', '--state', 'a', '--stack', 'b'], 'cannot be used with'],
  [['explain', 'shpo'], 'Did you mean "shop"?'],
  [['retry', 'shop'], 'Nothing is recorded'],
  [['status', 'shop'], 'A deployment keeps its holds'],
  [['pause'], 'or give --environment or --all'],
  [['resume', 'shop', '--all'], 'or give --environment or --all'],
  [['wait', 'nginx'], 'is not an image with a version'],
  [['wait', 'nginx:1', '--timeout', '10'], 'such as 90s'],
  [['serve', '--port', 'http'], 'Give a number'],
  [['test', 'nginx', '--update-strategy', 'semvar'], '"semver"'],
])('stops %j with exit 2, the fix, and no stack trace', async (args, words) => {
  const { code, stdout, stderr } = await paused().run(...args);
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toContain(words);
  expect(stderr).not.toMatch(/^\s+at /m);
});

it('explains what runs, and that an empty store knows no holds', async () => {
  const { stdout } = await paused().run('explain', 'shop');
  expect(stdout).toMatch(/rollout +healthy since[^]*A deployment keeps its holds/);
});

it('takes options before the command too', async () => {
  const { code, stdout } = await paused().run('--state', 'status', '--json', 'sweep', '--app', 'shop');
  expect(code).toBe(0);
  expect(JSON.parse(stdout).results).toMatchObject([{ application: 'argocd/shop', reason: 'paused' }]);
});

it('names the file, line, key and fix of a wrong configuration', async () => {
  expect(await commandLine({ sweep: { intervall: '5m' } }).run('sweep')).toMatchObject({
    code: 2,
    stderr: 'error: tagwire.yaml:2: sweep: unknown key "intervall". Did you mean "interval"?\n',
  });
});

it('aligns its table, and colours it unless NO_COLOR is set', async () => {
  const plain = await paused({ FORCE_COLOR: '1', NO_COLOR: '1' }).run('sweep');
  expect(plain.stdout.split('\n', 2)).toEqual([
    'APPLICATION  IMAGE  VERSION  OUTCOME  REASON  RUNS',
    'argocd/shop  app    1.0.0    skipped  paused  1.0.0 (healthy)',
  ]);
  expect((await paused({ FORCE_COLOR: '1', NO_COLOR: '' }).run('sweep')).stdout).toContain('\x1b[33mskipped');
});
