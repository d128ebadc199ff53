import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect } from 'vitest';
import { relayNotifications, sharedServers } from '../support/argocd-shared.ts';
import { it } from '../support/argocd.ts';
import { startMoto } from '../support/moto.ts';
import { isAllowed, startCallRecorder } from '../support/stack-calls.ts';
import { deployToMoto, STACK } from '../support/stack-deployment.ts';
import { httpApiEvent } from '../support/stack-lambda.ts';
import { copyCheckout, npm, writeConfig } from '../support/stack-package.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

const TOKEN = 'status-token-for-tests';

/** The packaged functions on moto, for one test's Applications, behind a stand-in for API Gateway. */
async function deployed(argo) {
  const [folder, { kubeconfig, webhookSecret }] = [copyCheckout(), await sharedServers()];
  const [moto] = await Promise.all([startMoto(), npm(folder, ['run', 'build'])]);
  const secrets = {
    kubeconfig: readFileSync(kubeconfig.replace('file:', ''), 'utf8'),
    hook: webhookSecret,
    status: TOKEN,
  };
  for (const [name, value] of Object.entries(secrets)) await moto.createSecret(`tagwire/${name}`, value);
  writeConfig(folder, {
    argocd: [{ ...argo.instances.kubernetes, kubeconfig: 'secretsmanager:tagwire/kubeconfig' }],
    registries: [argo.registry.entry],
    webhooks: { distribution: { secret: 'secretsmanager:tagwire/hook' } },
    status: { token: 'secretsmanager:tagwire/status' },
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
  'on the packaged functions, one push goes through dev, staging and production with no sweep',
  async ({ argo }) => {
    const [stack, dev, staging, production] = await Promise.all([
      deployed(argo),
      argo.deploy('dev', { settings: { 'min-age': '3s' } }),
      argo.deploy('staging', {
        kind: 'helm',
        settings: { 'promote-from': `${argo.id}-dev`, 'write-back-method': 'git' },
      }),
      argo.deploy('production', { settings: { 'promote-from': `${argo.id}-staging`, soak: '8s' } }),
    ]);
    const ci = commandLine({}, { TAGWIRE_SERVER: stack.url, TAGWIRE_TOKEN: TOKEN });

    await argo.push('shop:1.1.0');
    await stack.during(dev.deploys('shop:1.1.0'));
    const waited = await stack.during(ci.json('wait', argo.image('shop:1.1.0'), '--app', production.name));
    expect(waited).toMatchObject({ code: 0, outcome: 'healthy' });
    for (const app of [dev, staging, production])
      expect(await app.running()).toEqual([argo.image('shop:1.1.0')]);

    const { events } = await ci.json('audit');
    expect(events.map(({ event, application }) => `${event} ${application}`).reverse()).toEqual(
      [dev, staging, production].flatMap(({ key }) => [`updated ${key}`, `deployed ${key}`]),
    );
    expect((await commandLine({}, stack.moto.env).json('audit', '--stack', STACK)).events).toEqual(events);

    const calls = [...new Map(stack.recorder.calls.map((call) => [JSON.stringify(call), call])).values()];
    const verdicts = await Promise.all(calls.map((call) => isAllowed(stack.moto, call)));
    expect(calls.filter((_, index) => !verdicts[index])).toEqual([]);
  },
  400_000,
);
