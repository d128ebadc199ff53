import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect } from 'vitest';
import { relayNotifications, sharedServers } from '../support/argocd-shared.ts';
import { it } from '../support/argocd.ts';
import { startMoto } from '../support/moto.ts';
import { sourceRepository } from '../support/source-repository.ts';
import { isAllowed, startCallRecorder } from '../support/stack-calls.ts';
import { deployToMoto, STACK } from '../support/stack-deployment.ts';
import { httpApiEvent } from '../support/stack-lambda.ts';
import { copyCheckout, npm, writeConfig } from '../support/stack-package.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

const TOKEN = 'status-token-for-tests';

/** The packaged functions on moto, for one test's Applications, behind a stand-in for API Gateway. */
async function deployed(argo, code) {
  const [folder, { kubeconfig, webhookSecret }] = [copyCheckout(), await sharedServers()];
  const [moto] = await Promise.all([startMoto(), npm(folder, ['run', 'build'])]);
  const secrets = {
    kubeconfig: readFileSync(kubeconfig.replace('file:', ''), 'utf8'),
    hook: webhookSecret,
    status: TOKEN,
    source: code.token,
  };
  for (const [name, value] of Object.entries(secrets)) await moto.createSecret(`tagwire/${name}`, value);
  writeConfig(folder, {
    argocd: [{ ...argo.instances.kubernetes, kubeconfig: 'secretsmanager:tagwire/kubeconfig' }],
    registries: [argo.registry.entry],
    webhooks: { distribution: { secret: 'secretsmanager:tagwire/hook' } },
    sources: [{ ...code.entry, secret: 'secretsmanager:tagwire/source' }],
    access: {
      tokens: { ci: 'secretsmanager:tagwire/status' },
      grants: [{ who: 'token:ci', can: ['operate'] }],
    },
  });
  const recorder = await startCallRecorder(moto);
  const stack = await deployToMoto(folder, moto, recorder.url);

  const inTurn = pLimit(1);
  const gateway = await startStandIn(async ({ method, url, headers, body }) => {
    const name = url.pathname.startsWith('/webhook/') ? 'webhook' : 'status';
    const event = httpApiEvent(method, url.pathname + url.search, { headers, body });
    const { answer } = await inTurn(() => stack.invoke(name, event));
    return { status: answer.statusCode, headers: answer.headers, body: answer.body };
  });
  await relayNotifications(argo.id, `${gateway.url}/webhook/distribution`);

  return {
    moto,
    recorder,
    url: gateway.url,
    /** Delivers the queues' messages until the work has ended. */
    async during<T>(work: Promise<T>) {
      const ended = work.then(() => true);
      while (!(await Promise.race([ended, setTimeout(300, false)]))) await stack.drain();
      return work;
    },
  };
}

it.skipIf(lacks('moto_server'))(
  'on the packaged functions, a push goes through three environments with no sweep, a block takes it back, and an export moves it',
  async ({ argo }) => {
    const code = await sourceRepository(argo);
    await argo.push('shop:1.0.0', { labels: code.labels(code.first) });
    const [middle, last] = [await code.commit({ a: 'a' }), await code.commit({ b: 'b' })];
    const [stack, dev, staging, production] = await Promise.all([
      deployed(argo, code),
      argo.deploy('dev', { settings: { 'min-age': '3s' } }),
      argo.deploy('staging', {
        kind: 'helm',
        settings: { 'promote-from': `${argo.id}-dev`, 'write-back-method': 'git' },
      }),
      argo.deploy('production', {
        settings: { 'promote-from': `${argo.id}-staging`, soak: '8s', release: 'shop' },
      }),
    ]);
    const ci = commandLine({}, { TAGWIRE_SERVER: stack.url, TAGWIRE_TOKEN: TOKEN });

    await argo.push('shop:1.1.0', { labels: code.labels(last) });
    await stack.during(dev.deploys('shop:1.1.0'));
    const waited = await stack.during(ci.json('wait', argo.image('shop:1.1.0'), '--app', production.name));
    expect(waited).toMatchObject({ code: 0, outcome: 'healthy' });
    for (const app of [dev, staging, production])
      expect(await app.running()).toEqual([argo.image('shop:1.1.0')]);
    expect((await ci.json('status', production.name)).results).toMatchObject([{ release: { name: 'shop' } }]);

    await stack.during(code.reports(last, { [`tagwire/${production.key}`]: /^success/ }));
    expect((await stack.during(ci.json('where', middle))).results.map(({ contains }) => contains)).toEqual([
      true,
      true,
      true,
    ]);
    expect((await stack.during(ci.json('changes', production.name))).commits).toMatchObject([
      { sha: last },
      { sha: middle },
    ]);

    const { events } = await ci.json('audit');
    expect(events.filter(({ commits }) => commits?.length === 2)).toHaveLength(3);
    expect(
      events
        .filter(({ commits }) => !commits)
        .map(({ event, application }) => `${event} ${application}`)
        .reverse(),
    ).toEqual([dev, staging, production].flatMap(({ key }) => [`updated ${key}`, `deployed ${key}`]));
    expect((await commandLine({}, stack.moto.env).json('audit', '--stack', STACK)).events).toEqual(events);

    const blocked = await stack.during(ci.json('block', argo.image('shop:1.1.0'), '--reason', 'INC-7'));
    expect(blocked.message).toContain('3 run it');
    await stack.during(Promise.all([dev, staging, production].map((app) => app.deploys('shop:1.0.0'))));
    expect((await argo.repository.commits())[0].message).toMatch(/was blocked by token:ci at \S+ \(INC-7\)/);
    expect(await stack.during(ci.run('pin', dev.name, '1.0.O'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('The nearest are 1.0.0'),
    });
    expect((await stack.during(ci.json('unblock', argo.image('shop:1.1.0'), '--dry-run'))).changed).toBe(
      false,
    );

    // From the stack to `serve`, which goes on with it, and from there back.
    const [cluster, aws] = [argo.tagwire(), commandLine({}, stack.moto.env)];
    const file = join(cluster.folder, 'export.jsonl');
    writeFileSync(file, (await ci.run('export')).stdout);
    await cluster.run('import', file, '--state', '.tagwire');
    const server = await cluster.serve();
    expect((await cluster.json('pause', dev.name)).results).toMatchObject([{ reason: 'paused' }]);
    await server.stop('SIGTERM');
    writeFileSync(file, (await cluster.run('export')).stdout);
    expect((await aws.run('import', file, '--stack', STACK)).code).toBe(0);
    const { stderr: _, ...status } = await cluster.json('status');
    expect([status.blocks.length, await aws.json('status', '--stack', STACK)]).toEqual([
      1,
      { ...status, stderr: '' },
    ]);

    const calls = [...new Map(stack.recorder.calls.map((call) => [JSON.stringify(call), call])).values()];
    const verdicts = await Promise.all(calls.map((call) => isAllowed(stack.moto, call)));
    expect(calls.filter((_, index) => !verdicts[index])).toEqual([]);
  },
  400_000,
);
