import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { startClusterWithPods } from '../support/kubelet.ts';
import { base64 } from '../support/kubernetes.ts';
import { serving } from '../support/releases.ts';

const SERVICES = ['shop', 'cart', 'search'];

it('one ApplicationSet goes through dev, staging and two production clusters with only its image lists', async ({
  argo,
}) => {
  const [eu, us] = await Promise.all([startClusterWithPods(), startClusterWithPods()]);
  for (const [name, { url: server, token, ca }] of Object.entries({ eu, us })) {
    const config = JSON.stringify({ bearerToken: token, tlsClientConfig: { caData: base64(ca) } });
    await argo.cluster.secret(
      `argocd/${argo.id}-${name}`,
      { name: `${argo.id}-prod-${name}`, server, config },
      { argo: 'cluster' },
    );
  }
  let prepared;
  // Each has its own folder, since Argo CD edits a kustomization in place while it renders an override.
  for (const service of SERVICES)
    for (const place of ['dev', 'staging', 'eu', 'us'])
      prepared = await argo.prepare(`${service}-${place}`, { image: `${service}:1.0.0` });
  // Each is named by its server, which the environment knows only by its name.
  const { server: home } = prepared.spec.destination;
  const places = Object.entries({ dev: home, staging: home, eu: eu.url, us: us.url }).map(
    ([place, server]) => ({ place, server }),
  );
  const lists = [SERVICES.map((service) => ({ service })), places].map((elements) => ({
    list: { elements },
  }));
  const name = `${argo.id}-{{service}}-{{place}}`;
  await argo.cluster.create({
    kind: 'ApplicationSet',
    metadata: { namespace: 'argocd', name: argo.id, labels: argo.labels },
    spec: {
      generators: [{ matrix: { generators: lists } }],
      template: {
        metadata: {
          name,
          labels: { ...argo.labels, env: '{{place}}' },
          annotations: { 'tagwire/image-list': `app=${argo.image('{{service}}')}` },
        },
        spec: {
          ...prepared.spec,
          source: { ...prepared.spec.source, path: '{{service}}-{{place}}' },
          destination: { server: '{{server}}', namespace: name },
        },
      },
    },
  });
  const appsOf = (service) =>
    places.map(({ place }) => argo.application(`${service}-${place}`, { destination: { eu, us }[place] }));
  const allDeploy = async (service, tag) => {
    for (const app of appsOf(service)) await app.deploys(`${service}:${tag}`);
  };
  for (const service of SERVICES) await allDeploy(service, '1.0.0');

  const environments = (soak, more = {}) => {
    const defaults = { 'write-back-method': 'git', ...more };
    return [
      { name: 'dev', match: { labels: { env: 'dev' } }, defaults },
      { name: 'staging', match: { labels: { env: 'staging' } }, after: 'dev', defaults },
      {
        name: 'production',
        match: { destinations: [`${argo.id}-prod-*`] },
        after: 'staging',
        defaults,
        require: { soak, rollback: '15m' },
      },
    ];
  };
  const updates = (service) =>
    tagwire
      .notices()
      .filter(({ event, application }) => event === 'updated' && application.includes(`-${service}-`));
  const tagwire = await serving(argo, { environments: environments('5s') });
  await Promise.all(SERVICES.map((service) => argo.push(`${service}:1.1.0`)));
  for (const service of SERVICES) {
    await allDeploy(service, '1.1.0');
    expect(updates(service).map(({ environment }) => environment)).toEqual([
      'dev',
      'staging',
      'production',
      'production',
    ]);
  }

  // A push comes as soon as staging has had the one before, and they never stop.
  await tagwire.restart({
    environments: environments('60s', { 'update-strategy': 'newest-build', 'allow-tags': 'regexp:^main-' }),
  });

  const promoted = () =>
    updates('shop').filter(({ environment, to }) => environment === 'production' && to !== '1.1.0');
  const reasons = new Set();
  for (let build = 1; promoted().length < 2 && build < 20; build++) {
    await argo.push(`shop:main-${(0xfa1e_000 - build * 4099).toString(16)}`, {
      created: new Date().toISOString(),
    });
    await sleep(15_000);
    for (const app of appsOf('shop').slice(0, 2))
      await tagwire.until(app, ({ live }) => live.state === 'healthy');
    reasons.add((await tagwire.result(appsOf('shop')[1])).reason);
  }
  expect(reasons).toContain('kept-for-soak');
  expect(promoted().map(({ evidence }) => /staging for \d+m/.test(evidence))).toEqual([true, true]);
  for (const app of appsOf('shop').slice(2)) await app.deploys(`shop:${promoted()[0].to}`);
}, 900_000);
