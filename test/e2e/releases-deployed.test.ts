import { describe, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { grantApplicationSet } from '../support/application-sets.ts';
import { it } from '../support/argocd.ts';
import { SOURCES } from '../support/argocd-sources.ts';
import { example } from '../support/manual.ts';
import { eventually } from '../support/processes.ts';
import { serving } from '../support/releases.ts';

const TAGWIRE_TOKEN = 'a-token-that-may-approve-and-operate';
const access = {
  tokens: { ada: 'env:TAGWIRE_TOKEN' },
  grants: [{ who: 'token:ada', can: ['approve', 'operate'] }],
};

/** The annotations of an example in a guide, without their `tagwire/`. */
const settingsIn = (guide: string, start: string) =>
  Object.fromEntries(
    Object.entries(parse(example(`guides/${guide}.md`, start))).map(([key, value]) => [
      key.replace('tagwire/', ''),
      value as string,
    ]),
  );

describe.concurrent('on the running Argo CD', () => {
  it('a new variable and the image that needs it reach production in one sync, and go back in one', async ({
    argo,
  }) => {
    const { files } = SOURCES.helm(argo.image('shop'), '1.0.0', {});
    const withVariable = files['templates/app.yaml'].replace(
      /( +)image:/,
      '$1env: [{name: CURRENCY, value: EUR}]\n$1image:',
    );
    const chart = Object.fromEntries(
      Object.entries({ ...files, 'staging.yaml': '', 'production.yaml': '' }).map(([path, text]) => [
        `chart/${path}`,
        text,
      ]),
    );
    const stage = (name, settings) =>
      argo.deploy(name, {
        kind: 'helm',
        files: chart,
        source: { path: 'chart', helm: { valueFiles: [`${name}.yaml`] } },
        settings,
      });
    const guided = settingsIn('configuration', 'tagwire/promote-from');
    const staging = await stage('staging', { 'write-back-method': 'git' });
    const production = await stage('production', {
      ...guided,
      'image-list': `app=${argo.image('shop')}`,
      'promote-from': staging.name,
      soak: '12s',
    });
    const revision = async () => (await production.read()).spec.source.targetRevision;
    const syncs = async () =>
      (await production.read()).status.history.map(({ revision: commit, source }) => [
        commit,
        source.helm.parameters?.find(({ name }) => name === 'image.tag')?.value,
      ]);
    const variables = async () =>
      (await production.pods()).flatMap(({ spec }) => spec.containers[0].env ?? []).map(({ name }) => name);
    const running = (await production.read()).status.sync.revision;
    const { cli, server, until } = await serving(
      argo,
      { access, sweep: { interval: '5s' } },
      { TAGWIRE_TOKEN },
    );
    await until(production, ({ live }) => live.state === 'healthy', 'revision');
    await eventually(async () => (await revision()) === running, 'the source to be held');

    // Another team's commit is nothing new, and production's own values have nothing to prove.
    await argo.repository.commit({ 'other/app.yaml': 'a: b\n' });
    await staging.refresh();
    const own = await argo.repository.commit({ 'chart/production.yaml': 'size: large\n' });
    await staging.refresh();
    await eventually(async () => (await revision()) !== running, "production's own change");
    expect(await revision()).toBe(own);
    await until(production, ({ release }) => release.state === 'done', 'revision');

    const before = (await syncs()).length;
    await argo.repository.commit({ 'chart/templates/app.yaml': withVariable });
    await argo.push('shop:1.1.0');
    await production.deploys('shop:1.1.0');
    const promoted = await revision();
    expect((await syncs()).slice(before)).toEqual([[promoted, '1.1.0']]);
    expect(await variables()).toEqual(['CURRENCY']);
    await until(production, ({ release }) => release.state === 'done', 'revision');

    // The two last moved at different times now, and the old image still gets the revision that it ran with.
    const later = await argo.repository.commit({ 'chart/production.yaml': 'size: larger\n' });
    await staging.refresh();
    await until(
      production,
      ({ release, live }) => release.state === 'done' && live.versions.includes(later),
      'revision',
    );
    const beforeRollback = (await syncs()).length;
    const { message } = await cli.json('rollback', production.name, 'app', '--server', server.url);
    expect(message).toContain('revision will be as when that version last ran here');
    await production.deploys('shop:1.0.0');
    expect((await syncs()).slice(beforeRollback)).toEqual([[own, '1.0.0']]);
    expect(await variables()).toEqual([]);
    expect((await cli.run('explain', production.name)).stdout).toMatch(
      /revision[^]*Release\s+Its combination of revision and versions/,
    );
  });

  it('members whose manifests are in git are held there, and those of one order share a commit', async ({
    argo,
  }) => {
    const services = ['cart', 'shop'];
    const manifests = {};
    for (const service of services) {
      await argo.deploy(`${service}-staging`, { image: `${service}:1.0.0`, kind: 'helm' });
      const prepared = await argo.prepare(service, {
        image: `${service}:1.0.0`,
        kind: 'helm',
        source: { path: `${service}-staging` },
        settings: {
          'promote-from': `${argo.id}-${service}-staging`,
          'promote-revision': 'true',
          release: argo.id,
          approval: 'minor',
          'revision.approval': 'none',
          'write-back-method': 'git',
          'write-back-target': `application:/apps/${service}.yaml`,
        },
      });
      manifests[`apps/${service}.yaml`] = stringify(prepared);
    }
    await argo.create('parent', {
      files: manifests,
      source: { path: 'apps' },
      settings: { 'image-list': undefined },
    });
    const apps = services.map((service) => argo.application(service));
    const parent = argo.application('parent');
    for (const [index, app] of apps.entries()) await app.deploys(`${services[index]}:1.0.0`);
    const { cli, server, until } = await serving(
      argo,
      { access, sweep: { interval: '5s' } },
      { TAGWIRE_TOKEN },
    );
    const heldAt = async (app) => (await parent.refresh(), (await app.read()).spec.source.targetRevision);
    for (const app of apps)
      await eventually(async () => /^[\da-f]{40}$/.test(await heldAt(app)), 'the source to be held');

    const before = (await argo.repository.commits()).length;
    await Promise.all(services.map((service) => argo.push(`${service}:1.1.0`)));
    const asksForBoth = ({ reason, release }) =>
      reason === 'awaiting-approval' && release.members.filter(({ to }) => to === '1.1.0').length === 2;
    const { release } = await until(apps[0], asksForBoth);
    await cli.json('approve', apps[0].name, release.id, '--server', server.url);
    for (const [index, app] of apps.entries()) {
      await eventually(
        async () => (
          await parent.refresh(),
          (await app.running()).includes(argo.image(`${services[index]}:1.1.0`))
        ),
        'the release',
        120_000,
      );
    }
    expect((await argo.repository.commits()).length).toBe(before + 1);
  });

  it("a generator's file takes the revision and the image in one commit", async ({ argo }) => {
    const { url: repoURL } = argo.repository;
    const file = 'stages/production.yaml';
    const { metadata, spec } = await argo.prepare('generated', {
      kind: 'helm',
      files: { [file]: '# Moved by tagwire.\nrevision: main\ntag: 1.0.0\n' },
      source: {
        path: 'staging',
        targetRevision: '{{revision}}',
        helm: { parameters: [{ name: 'image.tag', value: '{{tag}}' }] },
      },
      settings: {
        'promote-from': `${argo.id}-staging`,
        'promote-revision': 'true',
        soak: '12s',
        'write-back-method': 'git',
        'app.write-back-target': `yaml:/${file}#tag`,
        'revision.write-back-target': `yaml:/${file}#revision`,
      },
    });
    const staging = await argo.deploy('staging', { kind: 'helm' });
    const generators = [{ git: { repoURL, revision: 'main', files: [{ path: file }] } }];
    await argo.cluster.create({
      kind: 'ApplicationSet',
      metadata,
      spec: { generators, template: { metadata, spec } },
    });
    await grantApplicationSet(argo, metadata.name);
    const production = argo.application('generated');
    await production.deploys('shop:1.0.0');
    const { until } = await serving(argo, { sweep: { interval: '5s' } });
    const heldAt = async () => (await production.read()).spec.source.targetRevision;
    await eventually(async () => /^[\da-f]{40}$/.test(await heldAt()), 'the source to be held');
    await until(production, ({ live }) => live.state === 'healthy', 'revision');

    const template = await argo.repository.read('staging/templates/app.yaml');
    const changed = await argo.repository.commit({
      'staging/templates/app.yaml': template.replace(
        /( +)image:/,
        '$1env: [{name: CURRENCY, value: EUR}]\n$1image:',
      ),
    });
    const before = (await argo.repository.commits()).length;
    await staging.refresh();
    await argo.push('shop:1.1.0');
    await production.deploys('shop:1.1.0');
    expect((await production.pods())[0].spec.containers[0].env).toEqual([{ name: 'CURRENCY', value: 'EUR' }]);
    expect(await argo.repository.read(file)).toBe(`# Moved by tagwire.\nrevision: ${changed}\ntag: 1.1.0\n`);
    expect(await argo.repository.commits()).toHaveLength(before + 1);
  });

  it('a release goes on after serve is killed between two members', async ({ argo }) => {
    const member = async (name: string, order: string) => {
      const image = `${name}:1.0.0`;
      const staging = await argo.deploy(`${name}-staging`, { image });
      const settings = {
        'promote-from': staging.name,
        approval: 'always',
        release: 'checkout',
        'release-order': order,
      };
      return argo.deploy(name, { image, settings });
    };
    const [db, api] = await Promise.all([member('db', '0'), member('api', '1')]);
    const tagwire = await serving(argo, { access }, { TAGWIRE_TOKEN });
    const { cli, server, until } = tagwire;
    for (const name of ['db', 'api']) await argo.push(`${name}:1.1.0`);
    const { release } = await until(
      api,
      (result) =>
        result?.reason === 'awaiting-approval' && result.release.members.every(({ to }) => to === '1.1.0'),
    );
    // Staging's pods are ready by then, and stay so.
    await argo.stall('db:1.1.0');
    await cli.json('approve', api.name, release.id, '--server', server.url);
    await db.becomes('Progressing');
    await server.stop('SIGKILL');

    await argo.heal('db:1.1.0');
    await db.deploys('db:1.1.0');
    expect(await api.running()).toEqual([argo.image('api:1.0.0')]);
    await tagwire.restart({ access });
    await api.deploys('api:1.1.0');
    await until(api, (result) => result.release.state === 'done');
  });

  it('three services of an ApplicationSet go in order after one approval, and a failure of the second takes back the first', async ({
    argo,
  }) => {
    const services = ['db', 'api', 'web'];
    let prepared;
    for (const service of services) {
      await argo.create(`${service}-staging`, { image: `${service}:1.0.0`, labels: { env: 'staging' } });
      prepared = await argo.prepare(service, { image: `${service}:1.0.0` });
    }
    const { template, generators } = parse(
      example('guides/releases.md', 'kind: ApplicationSet').replaceAll(
        'registry.example.com/acme',
        argo.image('').slice(0, -1),
      ),
    ).spec;
    const name = `${argo.id}-{{ .service }}`;
    await argo.cluster.create({
      kind: 'ApplicationSet',
      metadata: { namespace: 'argocd', name: argo.id, labels: argo.labels },
      spec: {
        goTemplate: true,
        generators,
        template: {
          metadata: { ...template.metadata, name, labels: { ...argo.labels, ...template.metadata.labels } },
          spec: {
            ...prepared.spec,
            source: { ...prepared.spec.source, path: '{{ .service }}' },
            destination: { ...prepared.spec.destination, namespace: `${name}-production` },
          },
        },
      },
    });
    await grantApplicationSet(argo, argo.id);
    const apps = services.map((service) => argo.application(service));
    for (const service of services)
      for (const one of [service, `${service}-staging`])
        await argo.application(one).deploys(`${service}:1.0.0`);
    const { environments } = parse(
      example('guides/releases.md', 'environments:').replace('soak: 30m', 'soak: 10s'),
    );
    const { cli, server, until, notices } = await serving(argo, { access, environments }, { TAGWIRE_TOKEN });
    const moves = () =>
      notices()
        .filter(
          ({ event, environment }) =>
            environment === 'production' && ['updated', 'rolled-back'].includes(event),
        )
        .map(({ application, to }) => `${application.split('-').at(-1)} ${to}`);

    async function approve(tag: string, before = async () => {}) {
      for (const service of services) await argo.push(`${service}:${tag}`);
      const { release } = await until(
        apps[2],
        (result) =>
          result?.reason === 'awaiting-approval' && result.release.members.every(({ to }) => to === tag),
      );
      await before();
      expect((await cli.json('changes', apps[0].name, '--server', server.url)).others).toHaveLength(2);
      expect((await cli.json('approve', apps[1].name, release.id, '--server', server.url)).changed).toBe(
        true,
      );
    }
    await approve('1.1.0');
    expect(
      (await cli.json('wait', argo.image('web:1.1.0'), '--app', apps[2].name, '--server', server.url))
        .outcome,
    ).toBe('healthy');
    expect(moves()).toEqual(['db 1.1.0', 'api 1.1.0', 'web 1.1.0']);

    // Staging's pods are ready by then, and stay so.
    await approve('1.2.0', () => argo.crash('api:1.2.0'));
    await eventually(() => moves().length === 7, 'the release to be taken back');
    expect(moves().slice(3)).toEqual(['db 1.2.0', 'api 1.2.0', 'api 1.1.0', 'db 1.1.0']);
    for (const [index, app] of apps.entries()) await app.deploys(`${services[index]}:1.1.0`);
    await eventually(
      async () =>
        (await cli.run('status')).stdout.includes(
          `has failed, and was taken back: argocd/${apps[1].name} has failed`,
        ),
      'the status to name the cause',
    );
  });
});
