import { beforeAll, describe, expect, it } from 'vitest';
import { startGateway } from '../support/gateway.ts';
import { startMoto } from '../support/moto.ts';
import { eventually } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

const TOKEN = 'status-token-for-tests';

describe.skipIf(lacks('docker-registry', 'moto_server')).concurrent('the commands', () => {
  let registry, moto;
  beforeAll(async () => void ([registry, moto] = await Promise.all([startRegistry(), startMoto()])));

  /** An Application that the command line has taken from 1.0.0 to 1.2.0. */
  async function updated(access?) {
    const scene = await sceneOn(registry, { start: Date.now() });
    await scene.add('shop', 'shop:1.0.0');
    for (const tag of ['1.1.0', '1.2.0']) await scene.publish(`shop:${tag}`);
    const config = {
      ...scene.config,
      notifications: [],
      ...(access ? { access } : { status: { token: 'env:STATUS' } }),
    };
    const cli = commandLine(config, { STATUS: TOKEN, TAGWIRE_ACTOR: '=ada' });
    await cli.run('sweep');
    scene.fleet.reconcile();
    const remote = async () =>
      commandLine({}, { TAGWIRE_SERVER: (await cli.serve()).url, TAGWIRE_TOKEN: TOKEN });
    return { ...scene, cli, remote };
  }

  it('audit gives the same events from the store and through a server, also of a deleted Application', async () => {
    const { cli, fleet, remote } = await updated();
    await cli.run('pause', 'shop', '--reason', 'für später');
    await cli.run('pin', 'shop', '9.9.9');
    fleet.remove('shop');
    await cli.run('sweep');

    const { events } = await cli.json('audit', 'shop');
    expect(events.map(({ event }) => event).filter((event) => event !== 'deployed')).toEqual([
      'removed',
      'order-refused',
      'paused',
      'updated',
    ]);
    expect((await (await remote()).json('audit', 'shop')).events).toEqual(events);
    expect((await cli.run('audit')).stdout).toMatch(/^TIME[^]*paused .*by =ada: für später/);
    expect(await cli.run('audit', 'shpo')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean "shop"?'),
    });
  });

  it('audit names the version of a block', async () => {
    const { cli, image } = await updated();
    await cli.run('block', image('shop:1.3.0'), '--reason', 'It corrupts data');
    const { events } = await cli.json('audit');
    expect(events.find(({ action }) => action === 'block')).toMatchObject({ to: '1.3.0' });
    expect((await cli.run('audit')).stdout).toMatch(/blocked .*1\.3\.0/);
    expect((await cli.run('status')).stdout).toMatch(/app +1\.3\.0 +skipped +blocked/);
  });

  it("a rollback through a server just after another person's goes no further, unless it names the version", async () => {
    const grants = [{ who: 'token:bob', can: 'operate' }];
    const { cli, fleet, publish, version, remote } = await updated({ tokens: { bob: 'env:STATUS' }, grants });
    await publish('shop:1.3.0');
    await cli.run('sweep');
    await cli.run('rollback', 'shop');
    expect(version('shop')).toBe('1.2.0');
    fleet.reconcile();
    const second = await remote();
    for (const flags of [['--dry-run'], []])
      expect(await second.json('rollback', 'shop', ...flags)).toMatchObject({
        changed: false,
        message: expect.stringContaining('was rolled back just now'),
      });
    expect(version('shop')).toBe('1.2.0');
    await second.run('rollback', 'shop', '--from', '1.2.0');
    await eventually(() => version('shop') === '1.0.0', 'the second rollback');
  });

  it('a pause exits with 0 beside a failure, and shows beside a pin', async () => {
    const { cli, fleet } = await updated();
    await cli.run('pin', 'shop', '1.2.0');
    await cli.run('pause', 'shop');
    expect((await cli.json('status')).results[0].message).toMatch(
      /was pinned to 1\.2\.0.* The Application was paused by/,
    );
    expect((await cli.run('unpin', 'shop')).stdout).toContain(
      'once "tagwire resume argocd/shop" has ended its pause',
    );
    fleet.annotate('shop', { 'update-strategy': 'nonsense' });
    expect(await cli.json('pause', '--all')).toMatchObject({ code: 0, results: [{ outcome: 'failed' }] });
  });

  it('a rollback to a version names the command for that', async () => {
    const { cli } = await updated();
    expect(await cli.run('rollback', 'shop', '1.0.0')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('To deploy one version, use "tagwire pin".'),
    });
  });

  it.each([
    ['=HYPERLINK("http://evil.test")', `"'=HYPERLINK(""http://evil.test"")"`],
    ['+1', "'+1"],
    ['a\u202Eb', 'a b'],
    ['@SUM(A1)', "'@SUM(A1)"],
    ['\t-2+3', "'-2+3"],
    ['see;=1+1', "see;'=1+1"],
    ['one, two\nthree', '"one, two three"'],
  ])('audit --csv keeps the reason %j as text in one cell', async (reason, cell) => {
    const { cli } = await updated();
    await cli.run('pause', 'shop', `--reason=${reason}`);
    const [head, ...rows] = (await cli.run('audit', '--csv', '--since', '1h')).stdout.trimEnd().split('\n');
    expect(head).toMatch(/^at,application,event,from,to,actor,note,/);
    expect(rows.filter((row) => row.includes(`,argocd/shop,paused,,,'=ada,${cell},main,`))).toHaveLength(1);
  });

  it.each([
    ['1.1.0', 'was overtaken', /1\.2\.0/],
    ['1.2.1', 'the registry does not have', /has no tag 1\.2\.1/],
  ])('wait ends at once for %s, which %s, with and without a server', async (tag, _, words) => {
    const { cli, image, remote } = await updated();
    for (const one of [cli, await remote()]) {
      const { code, outcome, ...said } = await one.json('wait', image(`shop:${tag}`), '--timeout', '2m');
      expect([code, outcome]).toEqual([1, 'failed']);
      expect(JSON.stringify(said)).toMatch(words);
    }
  });

  it('say so when the server is of an earlier release', async () => {
    const old = await startStandIn(({ url }) =>
      url.pathname === '/api/openapi.json'
        ? { json: { paths: { '/api/status': {} } } }
        : { status: 404, json: { error: 'No.' } },
    );
    const cli = commandLine({}, { TAGWIRE_SERVER: old.url, TAGWIRE_TOKEN: TOKEN });
    for (const command of [['audit'], ['wait', 'registry.test/shop:1.0.0']])
      expect(await cli.run(...command)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('an earlier release'),
      });
  });

  it('wait goes on while Secrets Manager is throttled', async () => {
    const { config, image } = await updated();
    await moto.createSecret('tagwire/registry', 'me:registry-password');
    const aws = await startGateway(moto.url);
    aws.intercept = () => ({
      status: 400,
      json: { __type: 'ThrottlingException', message: 'Rate exceeded' },
    });
    const registries = [{ ...config.registries[0], credentials: 'secretsmanager:tagwire/registry' }];
    const ci = commandLine({ argocd: config.argocd, registries }, { AWS_ENDPOINT_URL: aws.url });

    const waiting = ci.start('wait', image('shop:1.2.0'));
    await eventually(() => /Rate exceeded|Throttling/.test(waiting.output.stderr), 'wait to meet the fault');
    aws.intercept = undefined;
    await eventually(() => waiting.child.exitCode !== null, 'wait to end');
    expect([waiting.child.exitCode, waiting.output.stdout]).toEqual([
      0,
      expect.stringContaining('is healthy'),
    ]);
  });
});
