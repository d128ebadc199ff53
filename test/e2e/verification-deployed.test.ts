import { describe, expect } from 'vitest';
import { parse } from 'yaml';
import { it } from '../support/argocd.ts';
import { example } from '../support/manual.ts';
import { eventually, freePort } from '../support/processes.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { isHealthyOn, serving } from '../support/releases.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

const GUIDE = 'guides/verification.md';
const RULES = [
  {
    alert: 'Errors',
    expr: 'rate(http_requests_total{code="500"}[3s]) > 0.5',
    labels: { severity: 'critical' },
  },
];

async function stages(argo, verify: string, production = {}) {
  return Promise.all([
    argo.deploy('staging', { settings: { verify, rollback: '1s' } }),
    argo.deploy('production', { settings: { 'promote-from': `${argo.id}-staging`, ...production } }),
  ]);
}

describe.skipIf(lacks('prometheus')).concurrent('with a real Prometheus and the running Argo CD', () => {
  it.for(['errors', 'quiet'])(
    'a version that is Healthy but fails "%s" is rolled back in staging, and a good one reaches production',
    async (name, { argo }) => {
      const [staging, production] = await stages(argo, name);
      let [requests, errors, running] = [0, 0, ''];
      const series = (code) => `http_requests_total{namespace="${argo.id}-staging",code="${code}"}`;
      const { url } = await startPrometheus(() => {
        staging.running().then(
          (images) => (running = images.join()),
          () => {},
        );
        requests += 10;
        if (running.includes(':1.1.0')) errors += 5;
        return [`${series(200)} ${requests}`, `${series(500)} ${errors}`];
      }, RULES);
      // The guide's definitions, with this Prometheus and shorter times.
      const written = parse(example(GUIDE, `  ${name}:`).replaceAll('[2m]', '[4s]')).verifications[name];
      const verifications = { [name]: { ...written, prometheus: { url }, for: '12s', interval: '2s' } };
      const tagwire = await serving(argo, { verifications });

      await argo.push('shop:1.1.0');
      await eventually(() => tagwire.announced().includes('rolled-back 1.0.0'), 'the rollback');
      expect(tagwire.notices().at(-1).message).toMatch(
        name === 'errors' ? /"errors" failed: 0\.\d+, above 0\.01/ : /"quiet" failed: Errors began to fire/,
      );
      await staging.deploys('shop:1.0.0');
      await eventually(
        async () => (await (await fetch(`${url}/api/v1/alerts`)).json()).data.alerts.length === 0,
      );

      await argo.push('shop:1.2.0');
      await production.deploys('shop:1.2.0');
      const promoted = await eventually(() =>
        tagwire.notices().find(({ application }) => application === production.key),
      );
      expect(promoted).toMatchObject({
        to: '1.2.0',
        evidence: expect.stringContaining(`where it passed ${name} (`),
      });
      // On a busy machine a scrape can miss the query's few seconds.
      await eventually(async () => {
        const { checks } = await tagwire.cli.json('doctor');
        return checks.some(
          ({ area, subject, status }) => area === 'verification' && subject === name && status === 'ok',
        );
      }, 'doctor to accept the verification');
    },
  );

  it('a pull request says what the version has passed', async ({ argo }) => {
    const [staging] = await stages(argo, 'e2e', { 'write-back-method': 'git', 'pull-request': 'gitea' });
    const { verifications } = parse(example(GUIDE, '  e2e:'));
    const cli = argo.tagwire({ verifications }, { TAGWIRE_ACTOR: 'qa' });
    await argo.push('shop:1.1.0');
    await cli.json('sweep');
    await eventually(
      async () => (await cli.json('sweep')).results.some(isHealthyOn('1.1.0')),
      'staging to be healthy',
    );
    expect(await argo.repository.api('GET', '/pulls')).toEqual([]);

    expect(await cli.run('verdict', staging.name, '1.1.0', 'e2e', 'pass')).toMatchObject({ code: 0 });
    await cli.json('sweep');
    expect(await argo.repository.api('GET', '/pulls')).toMatchObject([
      { body: expect.stringMatching(/where it passed e2e \(said .*qa/) },
    ]);
  });

  it("the guide's pipeline promotes with a verdict from its token", async ({ argo }) => {
    const [staging, production] = await stages(argo, 'e2e', { 'write-back-method': 'git' });
    const [port, CI_TOKEN] = [await freePort(), 'a-token-for-the-pipeline-of-a-test'];
    const settings = parse(example(GUIDE, '  e2e:'));
    await argo.tagwire({ ...settings, sweep: { interval: '1h' } }, { CI_TOKEN }).serve(port);
    const ci = commandLine({}, { TAGWIRE_SERVER: `http://127.0.0.1:${port}`, TAGWIRE_TOKEN: CI_TOKEN });
    await eventually(async () => (await ci.json('status')).results.length > 1, 'the first sweep');
    await argo.push('shop:1.1.0');
    const script = example(GUIDE, 'tagwire verdict')
      .replace('registry.example.com/acme/shop', argo.image('shop'))
      .replaceAll('shop-staging', staging.name);
    const [wait, verdict] = script
      .split('\n')
      .filter((line) => line.startsWith('tagwire'))
      .map((line) => line.split(' ').slice(1));
    expect((await ci.run(...wait)).code).toBe(0);
    expect(await production.running()).toEqual([argo.image('shop:1.0.0')]);
    expect((await ci.run('pin', staging.name, '1.0.0')).stderr).toContain('may not pin');
    expect(await ci.run(...verdict)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('1.1.0 has passed e2e'),
    });
    await production.deploys('shop:1.1.0');
    expect((await argo.repository.commits())[0].message).toContain('where it passed e2e (said token:');
  });
});
