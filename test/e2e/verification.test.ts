import { beforeAll, describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { judgeWait } from '../../lib/core/status/wait.ts';
import { healthBadge } from '../../lib/web/console/parts.ts';
import { range } from '../support/fleet.ts';
import { sceneWithPeople } from '../support/ordering.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { journalIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

describe.skipIf(lacks('docker-registry')).concurrent('a verification', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  /** A real Prometheus has only the real time, so here a stand-in gives what `metric.at` says of each moment. */
  async function stages(staging: object, production: object = {}, more = {}) {
    const metric = {
      at: (_time: number, _query: string): string | undefined => '0.002',
      isDown: false,
      alerts: [] as object[],
    };
    const prometheus = await startStandIn(({ url: { pathname, searchParams } }) => {
      if (metric.isDown) return { status: 503 };
      const value = metric.at(Number(searchParams.get('time')) * SECOND, searchParams.get('query')!);
      const vector = { resultType: 'vector', result: value ? [{ metric: {}, value: [0, value] }] : [] };
      return {
        json: { status: 'success', data: pathname.endsWith('alerts') ? { alerts: metric.alerts } : vector },
      };
    });
    const measured = { prometheus: { url: prometheus.url }, for: '5m' };
    const verifications = {
      errors: { ...measured, query: 'errors{version="{{ .Version }}"}', max: 0.01 },
      quiet: { ...measured, alerts: { severity: 'critical' } },
      e2e: { external: { timeout: '20m' } },
    };
    const scene = await sceneWithPeople(registry, {
      events: ['verify-needed', 'approval-needed'],
      settings: { verifications, ...more },
    });
    await scene.add('staging', 'shop:1.0.0', staging);
    await scene.add('production', 'shop:1.0.0', { 'promote-from': 'staging', ...production });
    const verdict = (result, body = {}) =>
      scene.post('ci', 'verdict staging', { version: '1.1.0', name: 'e2e', result, ...body });
    const versions = () => ['staging', 'production'].map(scene.version).join(' ');
    const told = (name) => scene.announced().filter((one) => one.includes(` ${name} `));
    const waitState = async () =>
      judgeWait([{ result: await scene.result('staging'), standing: 'written' }], false, [])[0].state;
    return { ...scene, metric, prometheus, verdict, versions, told, waitState };
  }

  it('runs beside the soak, asks once for each interval, and is the evidence of an approval', async () => {
    const scene = await stages({ verify: 'errors' }, { soak: '2m', approval: 'always' });
    await scene.release('shop:1.1.0');
    await scene.run(4 * MINUTE);
    expect((await scene.result('production')).message).toContain('has yet to pass errors there');
    expect([(await scene.result('staging')).live.verifications, await scene.waitState()]).toEqual([
      [{ name: 'errors', state: 'pending', detail: '0.002, at most 0.01' }],
      'waiting',
    ]);
    const [{ verifications }] = (await scene.get('ada', 'explain?application=staging')).results;
    expect(verifications).toMatchObject([
      {
        query: 'errors{version="1.1.0"}',
        values: expect.arrayContaining([expect.objectContaining({ value: '0.002' })]),
      },
    ]);
    await scene.run(2 * MINUTE);
    expect(scene.notices().at(-1)).toMatchObject({
      event: 'approval-needed',
      evidence: expect.stringContaining('where it passed errors (0.002, at most 0.01)'),
    });
    expect([scene.prometheus.requests.length, scene.waiting, await scene.waitState()]).toEqual([
      expect.toBeOneOf([10, 11]),
      [],
      'done',
    ]);
    expect((await journalIn(scene)).filter(({ event }) => event === 'verified')).toHaveLength(1);
  });

  it.each([
    ['two bad measurements', [4, 5], '1.1.0 1.1.0'],
    ['bad ones that are not in a row', [2, 3, 5, 6, 8, 9], '1.1.0 1.1.0'],
    ['bad ones at its end, and then a good one', [10, 11], '1.1.0 1.1.0'],
    ['three in a row, after the rollback period', [7, 8, 9], '1.0.0 1.0.0'],
    ['three in a row, of which only the first is in its time', [10, 11, 12], '1.0.0 1.0.0'],
  ])('with %s ends on %j', async (_, bad, versions) => {
    const scene = await stages({ verify: 'errors', rollback: '1m' });
    let count = 0;
    scene.metric.at = (_time, query) => (query.includes('1.1.0') && bad.includes(++count) ? '0.5' : '0');
    await scene.release('shop:1.1.0');
    await scene.run(10 * MINUTE);
    expect(scene.versions()).toBe(versions);
  });

  it('that fails without rollback is told once, withdraws the proof, and runs again at a retry', async () => {
    const scene = await stages({ verify: 'errors' });
    scene.metric.at = () => '0.5';
    await scene.release('shop:1.1.0');
    await scene.run(3 * MINUTE);
    scene.metric.at = () => '0';
    await scene.run(HOUR);
    await scene.sweep();
    expect(await scene.result('staging')).toMatchObject({
      reason: 'verification-failed',
      message: '1.1.0 was written, but the verification "errors" failed: 0.5, above 0.01.',
      live: { state: 'failed' },
    });
    expect([scene.versions(), (await scene.result('production')).message]).toEqual([
      '1.1.0 1.0.0',
      '1.1.0 failed in argocd/staging.',
    ]);
    await scene.act('retry', 'staging');
    await scene.run(7 * MINUTE);
    expect([scene.versions(), scene.told('staging')]).toEqual([
      '1.1.0 1.1.0',
      ['updated staging 1.1.0', 'failed staging 1.1.0', 'recovered staging 1.1.0'],
    ]);
  });

  it('goes back past a version that has failed one', async () => {
    const scene = await stages({ verify: 'errors' });
    scene.metric.at = (_, query) => (query.includes('1.0.0') ? '0' : '0.5');
    await scene.release('shop:1.1.0');
    await scene.run(3 * MINUTE);
    scene.fleet.annotate('staging', { rollback: '1m' });
    scene.fleet.set('staging', scene.image('shop:1.1.0'));
    await scene.release('shop:1.2.0');
    await scene.run(3 * MINUTE);
    expect(scene.versions()).toBe('1.0.0 1.0.0');
  });

  it.each([
    ['no series', (metric) => (metric.at = () => undefined), 'or vector(0)'],
    ['NaN', (metric) => (metric.at = () => 'NaN'), 'NaN'],
    ['no answer', (metric) => (metric.isDown = true), 'answered 503'],
  ])(
    'with %s holds the promotion, rolls nothing back, needs a person, and goes on by itself',
    async (_, spoil, cause) => {
      const scene = await stages({ verify: 'errors', rollback: '15m' });
      spoil(scene.metric);
      await scene.release('shop:1.1.0');
      await scene.run(3 * MINUTE);
      expect(await scene.result('staging')).toMatchObject({
        reason: 'verification-no-data',
        message: expect.stringContaining(cause),
        live: { state: 'healthy', verifications: [{ state: 'no-data' }] },
      });
      expect([(await scene.result('production')).reason, await scene.waitState()]).toEqual([
        'promotion-stalled',
        'hopeless',
      ]);
      await scene.run(2 * HOUR);
      expect([scene.versions(), scene.waiting]).toEqual(['1.1.0 1.0.0', []]);
      Object.assign(scene.metric, { at: () => '0', isDown: false });
      await scene.sweep();
      await scene.run(4 * MINUTE);
      expect(scene.versions()).toBe('1.1.0 1.0.0');
      await scene.run(2 * MINUTE);
      expect([scene.versions(), scene.told('staging')]).toEqual([
        '1.1.0 1.1.0',
        ['updated staging 1.1.0', 'failed staging 1.1.0', 'recovered staging 1.1.0'],
      ]);
    },
  );

  it.each([
    ['good', '0', '1.1.0 1.1.0'],
    ['bad', '0.5', '1.0.0 1.0.0'],
  ])('takes the %s measurements that it missed while tagwire was down', async (_, value, versions) => {
    const scene = await stages({ verify: 'errors', rollback: '1m' });
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    const stoppedAt = scene.clock.now();
    scene.metric.at = (time) => (time > stoppedAt && time < stoppedAt + 2 * MINUTE ? value : '0');
    scene.waiting.length = 0;
    scene.clock.advance(20 * MINUTE);
    await scene.sweep();
    await scene.run(10 * SECOND);
    expect(scene.versions()).toBe(versions);
  });

  it('that is named long after an update runs only for a downstream, by its last minutes, and rolls nothing back', async () => {
    const scene = await stages({ rollback: '15m' }, { pause: 'true' });
    await scene.deploy('shop:1.1.0');
    await scene.run(HOUR);
    scene.metric.at = () => '0.5';
    scene.fleet.annotate('staging', { verify: 'errors' });
    await scene.sweep();
    expect([scene.prometheus.requests, await scene.waitState()]).toEqual([[], 'done']);
    scene.fleet.annotate('production', { pause: 'none' });
    await scene.sweep();
    await scene.run(5 * MINUTE);
    expect([scene.version('staging'), (await scene.result('staging')).reason]).toEqual([
      '1.1.0',
      'verification-failed',
    ]);
  });

  it('of alerts passes over one from before the write, also when a restart of Prometheus has made it look new', async () => {
    const scene = await stages({ verify: 'quiet', rollback: '1m' });
    const alert = (alertname, state = 'firing') => ({
      labels: { alertname, severity: 'critical', namespace: 'staging' },
      state,
      activeAt: new Date(scene.clock.now()).toISOString(),
    });
    scene.metric.alerts = [alert('Old')];
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    scene.metric.alerts = [alert('Old'), alert('Brief', 'pending')];
    await scene.run(6 * MINUTE);
    expect(scene.versions()).toBe('1.1.0 1.1.0');
    await scene.release('shop:1.2.0');
    await scene.run(3 * MINUTE);
    scene.metric.alerts.push(alert('New'));
    await scene.run(MINUTE);
    expect(scene.notices().at(-1)).toMatchObject({
      event: 'rolled-back',
      message: expect.stringContaining('New began to fire'),
    });
  });

  it('of alerts watches for its whole time again after an outage, in which no rule could fire', async () => {
    const scene = await stages({ verify: 'quiet', rollback: '1m' });
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    scene.metric.isDown = true;
    await scene.run(6 * MINUTE);
    scene.metric.isDown = false;
    await scene.run(4 * MINUTE);
    expect(scene.versions()).toBe('1.1.0 1.0.0');
    await scene.run(2 * MINUTE);
    expect(scene.versions()).toBe('1.1.0 1.1.0');
  });

  it('keeps a version upstream when pushes come faster than it lasts', async () => {
    const scene = await stages({ verify: 'errors' });
    for (const minor of range(1, 12)) {
      await scene.release(`shop:1.${minor}.0`);
      await scene.run(MINUTE);
    }
    expect(scene.told('production')).toEqual(['updated production 1.2.0']);
  });

  it.each([
    ['a typo', { verify: 'errors', aproval: 'always' }, {}],
    [
      'no list',
      null,
      {
        environments: [{ name: 'staging', match: { namespaces: 'staging' }, require: { verify: 'errors' } }],
      },
    ],
  ])('is not got around by an upstream with %s', async (_, staging, settings) => {
    const scene = await stages(staging as any, {}, settings);
    scene.fleet.set('staging', scene.image('shop:1.1.0'));
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    await scene.sweep();
    expect(await scene.result('production')).toMatchObject({
      from: '1.0.0',
      reason: 'promotion-stalled',
      message: expect.stringContaining('cannot be verified'),
    });
  });

  describe('that is external', () => {
    it('is asked for once, takes a verdict only from who may and on the image that ran, and then promotes', async () => {
      const scene = await stages({ verify: 'e2e' });
      const digest = await scene.release('shop:1.1.0');
      await scene.run(MINUTE);
      await scene.sweep();
      expect(scene.notices().filter(({ event }) => event === 'verify-needed')).toMatchObject([
        {
          to: `1.1.0@${digest}`,
          message: expect.stringContaining(`tagwire verdict argocd/staging app=1.1.0@${digest} e2e pass`),
        },
      ]);
      expect(await scene.waitState()).toBe('done');
      const refused = [
        scene.post('ada', 'verdict staging', { version: '1.1.0', name: 'e2e', result: 'pass' }),
        scene.verdict('maybe'),
        scene.verdict('pass', { name: 'errors' }),
        scene.verdict('pass', { url: 'ftp://ci.test/1' }),
        scene.verdict('pass', { version: '1.2.0' }),
        scene.verdict('pass', { version: `1.1.0@sha256:${'0'.repeat(64)}` }),
      ];
      expect([(await Promise.all(refused)).map(({ status }) => status), scene.versions()]).toEqual([
        [403, 400, 400, 400, 409, 409],
        '1.1.0 1.0.0',
      ]);
      expect(
        (await scene.verdict('pass', { version: `1.1.0@${digest}`, url: 'https://ci.test/42' })).status,
      ).toBe(202);
      await scene.run(5 * SECOND);
      expect(scene.notices().at(-1)).toMatchObject({
        application: 'argocd/production',
        evidence: expect.stringContaining('e2e (said token:ci, https://ci.test/42)'),
      });
    });

    it.each([
      ['within the rollback period', 5, '1.0.0'],
      ['after it', 30, '1.1.0'],
    ])('withdraws the proof by a failure after a pass, %s', async (_, minutes, version) => {
      const scene = await stages({ verify: 'e2e', rollback: '10m' }, { approval: 'always' });
      await scene.deploy('shop:1.1.0');
      await scene.verdict('pass');
      await scene.run(minutes * MINUTE);
      await scene.verdict('fail', { reason: 'checkout is broken' });
      await scene.run(MINUTE);
      expect([
        (await scene.post('ada', 'approve production', { version: '1.1.0' })).status,
        (await scene.verdict('pass')).status,
      ]).toEqual([409, 409]);
      expect(scene.versions()).toBe(`${version} 1.0.0`);
      expect((await scene.result('staging')).message).toContain(
        version === '1.1.0' ? 'stays wherever it runs' : 'checkout is broken',
      );
    });

    it('is shown as open in the console, and a refused verdict says what runs', async () => {
      const scene = await stages({ verify: 'e2e' });
      const digest = await scene.release('shop:1.1.0');
      await scene.run(MINUTE);
      const refusal = await scene.verdict('pass', { version: `1.1.0@sha256:${'0'.repeat(64)}` });
      expect(JSON.stringify(refusal)).toContain(`argocd/staging (app) has 1.1.0@${digest}`);
      expect(JSON.stringify(await healthBadge((await scene.result('staging')).live))).toContain(
        'not yet verified',
      );
    });

    it('needs a person at its timeout, rolls nothing back, and still takes a late verdict', async () => {
      const scene = await stages({ verify: 'e2e', rollback: '1m' });
      await scene.release('shop:1.1.0');
      await scene.run(21 * MINUTE);
      expect(await scene.result('staging')).toMatchObject({
        reason: 'verification-no-data',
        message: expect.stringContaining('no verdict came within 20m'),
      });
      await scene.act('retry', 'staging');
      expect(scene.told('staging').filter((one) => one.startsWith('verify-needed'))).toHaveLength(2);
      await scene.run(21 * MINUTE);
      await scene.verdict('pass');
      await scene.run(5 * SECOND);
      expect(scene.versions()).toBe('1.1.0 1.1.0');
    });
  });

  it('is tried by doctor, which names a mistyped name and a query with no data', async () => {
    const scene = await stages({ verify: 'errors, e2e' });
    await scene.add('other', 'shop:1.0.0', { verify: 'erors' });
    scene.metric.at = () => undefined;
    const { argocd, registries, verifications } = scene.config;
    const { checks } = await commandLine({ argocd, registries, verifications }).json('doctor');
    expect(checks.filter(({ area }) => ['verification', 'application'].includes(area))).toMatchObject([
      { status: 'failed', message: expect.stringContaining('Did you mean "errors"?') },
      {
        subject: 'errors',
        status: 'warning',
        message: expect.stringContaining('no metric errors'),
        fix: expect.stringContaining('errors{version="1.0.0"}'),
      },
      { subject: 'e2e', status: 'ok' },
    ]);
  });
});
