import { describe, expect } from 'vitest';
import { parse } from 'yaml';
import { examples, example } from '../support/manual.ts';
import { it, type ArgoScope } from '../support/argocd.ts';
import { eventually, freePort, succeed } from '../support/processes.ts';
import { commandLine } from '../support/world.ts';

/** The guides' names become the test's own, and their soak a short one. */
const localised = ({ id, image }: ArgoScope, text: string) =>
  text
    .replaceAll('registry.example.com/acme/shop', image('shop'))
    .replaceAll(/(?<= )(shop|cache)\b/g, `${id}-$1`)
    .replace('soak: 30m', 'soak: 2s');

/** Gives what runs a guide's next commands, one by one, as a person would type them. Each must succeed. */
function reader(argo: ArgoScope, page: string, cli, env = {}) {
  const lines = examples(`guides/${page}.md`, 'sh').flatMap((block) =>
    localised(argo, block).trim().split('\n'),
  );
  const programs = {
    async tagwire(args) {
      const { code, stdout, stderr } = await cli.run(...args);
      expect(code, `${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
      return stdout;
    },
    kubectl([, , name, , namespace, annotation]) {
      const [key, value] = annotation.split(/=(.*)/);
      return argo.cluster.patch('Application', `${namespace}/${name}`, {
        metadata: { annotations: { [key]: value } },
      });
    },
    docker: ([, reference]) => argo.push(reference.split('/').at(-1)),
    curl: (_, line) => succeed('sh', ['-c', line], { env }),
    // The test of the installed package covers this.
    npm: () => '',
  };
  return async (count = lines.length) => {
    let output;
    for (const line of lines.splice(0, count)) {
      const [program, ...args] = line.match(/"[^"]*"|\S+/g)!.map((word) => word.replaceAll('"', ''));
      output = await programs[program](args, line);
    }
    return output;
  };
}

/** Deploys an Application with the name and the annotations of a guide's example. */
async function deployExample(argo: ArgoScope, text: string, labels = {}) {
  const { name, annotations } = parse(localised(argo, text)).metadata;
  const short = name.replace(`${argo.id}-`, '');
  const { metadata, ...rest } = await argo.prepare(short, { labels });
  await argo.cluster.create({ ...rest, metadata: { ...metadata, annotations } });
  await argo.application(short).deploys('shop:1.0.0');
  return argo.application(short);
}

/** An Application, a deployment with the settings of the guide for CI, and a command line that knows only its address. */
async function deployment(argo: ArgoScope, can = ['view']) {
  const app = await argo.deploy('shop');
  const { access, webhooks } = parse(example('guides/ci.md', 'access:'));
  const [port, secrets] = [
    await freePort(),
    { CI_TOKEN: 'a-token-for-the-pipeline-of-a-test', WEBHOOK_SECRET: 'a-secret-for-tests' },
  ];
  const server = `http://127.0.0.1:${port}`;
  const settings = { server, webhooks, access: { ...access, grants: [{ ...access.grants[0], can }] } };
  await argo.tagwire({ ...settings, sweep: { interval: '1h' } }, secrets).serve(port);
  const env = { ...secrets, TAGWIRE_SERVER: server, TAGWIRE_TOKEN: secrets.CI_TOKEN };
  const cli = commandLine({}, env);
  await eventually(async () => (await cli.json('status')).results.length > 0, 'the first sweep');
  return { app, cli, env };
}

describe.concurrent('followed on a running Argo CD, the guide', () => {
  it('to a first update deploys it', async ({ argo }) => {
    const app = await argo.deploy('shop', { settings: { 'image-list': undefined } });
    await argo.push('shop:1.1.0');
    const next = reader(argo, 'first-update', argo.tagwire());
    expect(await next(2)).toMatch(/1\.0\.0 .*1\.1\.0/);
    await next();
    expect(await app.running()).toContain(argo.image('shop:1.1.0'));
  });

  it('to moving from Image Updater deploys an update under its annotations', async ({ argo }) => {
    const app = await deployExample(argo, example('guides/from-image-updater.md', 'metadata:'));
    await argo.push('shop:1.1.0');
    // What init would write takes in the Applications of every test, so it has tests of its own.
    const tagwire = argo.tagwire();
    const run = (...args) => tagwire.run(...(args[0] === 'init' ? ['init', '--help'] : args));
    await reader(argo, 'from-image-updater', { run })();
    await app.deploys('shop:1.1.0');
  });

  it('to ApplicationSets deploys an update that the ApplicationSet does not undo', async ({ argo }) => {
    const { metadata, spec } = await argo.prepare('shop');
    const { annotations } = parse(
      localised(argo, example('guides/applicationsets.md', 'metadata:')),
    ).metadata;
    const template = { metadata: { ...metadata, annotations }, spec };
    const generators = [{ list: { elements: [{ stage: 'only' }] } }];
    await argo.cluster.create({ kind: 'ApplicationSet', metadata, spec: { generators, template } });
    await Promise.all([argo.application('shop').deploys('shop:1.0.0'), argo.push('shop:1.1.0')]);
    await argo.tagwire().run('sweep');
    await argo.application('shop').deploys('shop:1.1.0');
  });

  it('to environments takes a version to production once it is approved', async ({ argo }) => {
    const text = example('guides/environments.md', 'metadata:');
    const [, staging, production] = await Promise.all(
      ['dev', 'staging', 'production'].map((env) =>
        deployExample(argo, text.replace('production', env), { env }),
      ),
    );
    // This Argo CD has one cluster, so production goes by its namespace.
    const environments = example('guides/environments.md', 'environments:').replace(
      'destinations: ["prod-*"]',
      'namespaces: ["*-production"]',
    );
    const tagwire = argo.tagwire(parse(localised(argo, environments)));
    const server = await tagwire.serve();
    await argo.push('shop:1.1.0');
    await staging.deploys('shop:1.1.0');
    await eventually(() => server.output.stderr.includes('awaiting-approval'), 'the request for approval');
    expect(await production.running()).toEqual([argo.image('shop:1.0.0')]);
    await reader(argo, 'environments', tagwire)();
    await production.deploys('shop:1.1.0');
  });

  it('to third-party charts deploys a patch release of a chart', async ({ argo }) => {
    const charts = await argo.charts('index');
    const source = await charts.publish('20.0.1', 'shop:1.0.0');
    await charts.publish('20.0.2', 'shop:1.1.0');
    const text = example('guides/charts.md', 'chart-list').replace('redis:', 'app:').replace('3d', '0s');
    const { metadata, spec } = await argo.prepare('cache');
    const { annotations } = parse(text).metadata;
    await argo.cluster.create({
      kind: 'Application',
      metadata: { ...metadata, annotations },
      spec: { ...spec, source },
    });
    await argo.application('cache').deploys('shop:1.0.0');
    const tagwire = argo.tagwire({ registries: [{ api_url: charts.repoURL }] });
    expect(await reader(argo, 'charts', tagwire)()).toContain('20.0.2');
    await tagwire.run('sweep');
    await argo.application('cache').deploys('shop:1.1.0');
  });

  it('to CI waits until the pushed version runs', async ({ argo }) => {
    const { app, cli, env } = await deployment(argo);
    await reader(argo, 'ci', cli, env)();
    expect(await app.running()).toContain(argo.image('shop:1.1.0'));
  });

  it('for whoever is on call rolls back, retries, blocks, unblocks, pins and unpins', async ({ argo }) => {
    const { app, cli, env } = await deployment(argo, ['view', 'operate']);
    await reader(argo, 'ci', cli, env)();
    const next = reader(argo, 'on-call', cli);
    expect(await next(1)).toContain('1.1.0');
    for (const version of ['1.0.0', '1.1.0', '1.0.0', '1.1.0', '1.0.1', '1.1.0']) {
      if (version === '1.0.1') await argo.push('shop:1.0.1');
      await next(1);
      await app.deploys(`shop:${version}`);
    }
    await next();
  });
});
