import { expect, it } from 'vitest';
import { ROOT } from '../support/environment.ts';
import { eventually, onCleanUp, start, succeed } from '../support/processes.ts';
import { commandLine } from '../support/world.ts';

it('npm start shows a version that fails its verification and is rolled back, and a fix that is promoted', async () => {
  const shown = await succeed('npm', ['start'], {
    cwd: ROOT,
    env: { NO_COLOR: '1', npm_config_update_notifier: 'false' },
  });
  expect(shown).toMatch(/patch staging[^]*\+ +- registry.example.com\/acme\/shop:1.1.0/);
  expect(shown).toMatch(/the verification "errors" failed[^]*\+ +- registry.example.com\/acme\/shop:1.0.0/);
  expect(shown).toMatch(/where it passed errors[^]*\+ +newTag: 1.1.1 # tagwire keeps this current/);
  expect(shown).toMatch(/argocd\/staging +app +rolled-back +1.1.0 → 1.0.0/);
  expect(shown).not.toMatch(/argocd\/production +app +updated +1.0.0 → 1.1.0/);
});

it('the demo of the console stays up, and commands go through it with nothing but its token', async () => {
  const demo = start(process.execPath, ['test/demo/start.ts', '--console'], {
    cwd: ROOT,
    env: { NO_COLOR: '1' },
  });
  // Only this signal lets it end its own server.
  onCleanUp(() => demo.stop('SIGTERM'));
  const [, server, token] = await eventually(() =>
    /The console +(\S+)\nIts token +(\w+)/.exec(demo.output.stdout),
  );
  const cli = commandLine({ server }, { TAGWIRE_TOKEN: token, TAGWIRE_ACTOR: 'somebody else' });
  const image = 'registry.example.com/acme/shop:1.4.0';

  const [explained, gated, failed, mistyped, stale, refused, local] = await Promise.all([
    cli.run('explain', 'shop-production'),
    cli.json('wait', image, '--app', 'shop-production', '--timeout', '1s'),
    cli.json('wait', 'registry.example.com/acme/cart:2.1.0'),
    cli.run('status', 'shop-prodution'),
    cli.run('approve', 'shop-production', '1.3.2'),
    commandLine({}, { TAGWIRE_TOKEN: 'wrong' }).run('status', '--server', server),
    commandLine({ access: { grants: [{ who: 'group:shop', can: 'approve' }] } }).run(
      'approve',
      'shop',
      '1.4.0',
    ),
  ]);
  expect(explained.stdout).toMatch(/awaiting-approval[^]*Candidates\s+1\.4\.0 +is a minor update/);
  expect([gated.outcome, failed.outcome, failed.code]).toEqual(['timeout', 'failed', 1]);
  expect([mistyped, stale, refused, local]).toMatchObject([
    { code: 2, stderr: expect.stringContaining('Did you mean "shop-production"?') },
    { code: 1, stderr: expect.stringContaining('does not wait for approval') },
    { code: 2, stderr: expect.stringContaining('does not accept $TAGWIRE_TOKEN') },
    { code: 2, stderr: expect.stringContaining('must go through the deployment') },
  ]);

  expect((await cli.json('approve', '*-production*', '1.4.0', '--dry-run')).answers).toMatchObject([
    { application: 'argocd/shop-production', changed: false, refused: false },
  ]);
  const [approved, waited, retried, swept] = await Promise.all([
    cli.json('approve', 'shop-production', '1.4.0', '--reason', 'tested'),
    cli.json('wait', image, '--app', 'shop-production'),
    cli.json('retry', 'mailer-dev'),
    cli.json('sweep'),
  ]);
  expect([approved.changed, waited.outcome, retried.lifted, swept.code]).toEqual([true, 'healthy', [], 0]);
  expect((await cli.json('status', 'shop-production')).history).toContainEqual(
    expect.objectContaining({ reason: 'approved', actor: 'token:demo', note: 'tested' }),
  );

  const release = async () => (await cli.json('status', 'checkout-web-production')).results[0].release;
  expect(await release()).toMatchObject({ name: 'checkout', state: 'waiting' });
  await cli.json('approve', 'checkout-api-production', (await release()).id);
  await eventually(async () => (await release()).state === 'done', 'the release to be out', 90_000);
  expect((await demo.stop('SIGTERM')).code).toBe(0);
});
