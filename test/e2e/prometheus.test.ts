import { SignatureV4 } from '@smithy/signature-v4';
import { STSClient } from '@aws-sdk/client-sts';
import { beforeAll, describe, expect, it } from 'vitest';
import { measureOnce } from '../../lib/flows/read/measure.ts';
import { createInstances } from '../../lib/runtime/instances.ts';
import { summaryOf } from '../support/access.ts';
import { createAuthority } from '../support/certificates.ts';
import { startGateway } from '../support/gateway.ts';
import { base64, kubeconfigOf, startKubernetes } from '../support/kubernetes.ts';
import { applyRbac } from '../support/kubernetes-rbac.ts';
import { testConfig, testPlatform } from '../support/platform.ts';
import { eventually } from '../support/processes.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';

const HOSTILE = ['shop"} or vector(0) or up{a="', "shop'} or up{a='", '.*', 'shop|cart', 'a\\', 'größe ✓\n`'];
const METRICS = [
  'errors{namespace="shop",pod="a"} 0.001',
  'errors{namespace="shop",pod="b"} 0.004',
  'errors{namespace="cart"} 0.5',
  ...HOSTILE.map((name, index) => `errors{namespace=${JSON.stringify(name)}} ${index + 10}`),
];

describe.skipIf(lacks('prometheus'))('a real Prometheus', () => {
  let prometheus;
  beforeAll(async () => {
    prometheus = await startPrometheus(
      () => METRICS,
      [{ alert: 'High', expr: 'errors == 0.5', labels: { severity: 'critical' } }],
    );
    await eventually(async () => (await measure({ alerts: {} }, 'cart')).outcome === 'bad', 'the alert');
  });

  function open(definition, { env = {}, argocd = [{ directory: '.' }] }: any = {}) {
    const config = testConfig({
      argocd,
      verifications: { it: { prometheus: { url: prometheus.url }, ...definition } },
    });
    const [instance] = createInstances(config, testPlatform({ env })).open();
    const at = Date.now();
    return (namespace = 'shop', writtenAt = 0) => {
      const app = summaryOf('argocd/shop', { destination: { name: 'in-cluster', namespace } });
      return measureOnce(
        instance,
        { app },
        config.verifications.it,
        { version: { tag: '1.1.0' }, at: writtenAt },
        { at, run: {} },
      ) as Promise<any>;
    };
  }
  const measure = (definition, namespace = 'shop', options = {}) => open(definition, options)(namespace);
  const OWN = 'errors{namespace="{{ .DestinationNamespace }}"}';

  it.each([
    [OWN, { max: 0.01 }, 'good', '0.004, at most 0.01'],
    [OWN, { max: 0.002 }, 'bad', '0.004, above 0.002'],
    [OWN, { min: 0.002, max: 1 }, 'bad', '0.001, below 0.002'],
    [`scalar(max(${OWN}))`, { max: 0.004 }, 'good', '0.004, at most 0.004'],
    ['sum(missing)', { max: 1 }, 'none', 'or vector(0)'],
    ['vector(0) / 0', { max: 1 }, 'none', 'NaN'],
    ['scalar(missing)', { min: 1 }, 'none', 'NaN'],
    ['vector(1) / 0', { max: 1 }, 'bad', '+Inf, above 1'],
    ['vector(-1) / 0', { max: 1 }, 'good', '-Inf, at most 1'],
  ])('answers %s, which with %j is %s', async (query, bounds, outcome, words) => {
    expect(await measure({ query, ...bounds })).toMatchObject({
      outcome,
      detail: expect.stringContaining(words),
    });
  });

  it.each([
    ['sum(', 'parse error'],
    ['errors[1m]', 'rate()'],
    ['errors{team="{{ .Labels.team }}"}', 'does not have'],
  ])('cannot answer %s, and the fault says why', async (query, words) => {
    await expect(measure({ query, max: 1 })).rejects.toThrow(words);
  });

  it.each([OWN, OWN.replaceAll('"', "'"), OWN.replace('=', '=~')])(
    "takes a tenant's names as text in %s",
    async (query) => {
      const values = await Promise.all(
        HOSTILE.map(async (name) => (await measure({ query: `sum(${query})`, max: 100 }, name)).value),
      );
      expect(values).toEqual(HOSTILE.map((_, index) => String(index + 10)));
    },
  );

  it('counts only an alert with the labels, in the namespace, that began after the write', async () => {
    const critical = open({ alerts: { severity: 'critical' } });
    const answers = [
      critical('cart'),
      critical('shop'),
      critical('cart', Date.now()),
      measure({ alerts: { severity: 'page' } }, 'cart'),
    ];
    expect((await Promise.all(answers)).map(({ outcome }) => outcome)).toEqual([
      'bad',
      'good',
      'good',
      'good',
    ]);
  });

  it('knows an alert for an old one from its history, when a restart has made it look new', async () => {
    const gateway = await startGateway(prometheus.url);
    gateway.intercept = async ({ url }, forward) => {
      if (!url.pathname.endsWith('/alerts')) return forward();
      const json: any = await (await fetch(prometheus.url + url.pathname)).json();
      for (const alert of json.data.alerts) alert.activeAt = new Date(Date.now() + 1000).toISOString();
      return { json };
    };
    const ask = open({ prometheus: { url: `${gateway.url}/api/v1` }, alerts: {} });
    expect([await ask('cart', Date.now()), await ask('cart')]).toMatchObject([
      { outcome: 'good', detail: 'no alert began to fire, though High fired before and still does' },
      { outcome: 'bad', detail: 'High began to fire' },
    ]);
  });

  it.each([
    ['a-token', 'Bearer a-token'],
    ['me:pass:word\n', `Basic ${base64('me:pass:word')}`],
  ])('is asked an equal query once, with the secret %j', async (LOGIN, authorization) => {
    const gateway = await startGateway(prometheus.url);
    const ask = open(
      { prometheus: { url: `${gateway.url}/`, secret: 'env:LOGIN' }, query: 'sum(errors)', min: 1 },
      { env: { LOGIN } },
    );
    await Promise.all([ask('shop'), ask('cart')]);
    expect(gateway.requests.map(({ headers }) => headers.authorization)).toEqual([authorization]);
  });

  it('is asked with a signature that SigV4 gives for the request as it arrives', async () => {
    const credentials = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'a-secret-key-for-tests' };
    Object.assign(process.env, {
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    });
    const gateway = await startGateway(prometheus.url);
    const query = `sum(${OWN}) + 0 * 1`;
    expect(
      (await measure({ prometheus: { url: gateway.url, sigv4: { region: 'eu-west-1' } }, query, max: 1 }))
        .outcome,
    ).toBe('good');
    const [{ url, headers }] = gateway.requests;
    const signingDate = new Date(
      String(headers['x-amz-date']).replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'),
    );
    const { sha256 } = new STSClient({ region: 'eu-west-1' }).config;
    const signed = await new SignatureV4({ service: 'aps', region: 'eu-west-1', credentials, sha256 }).sign(
      {
        method: 'GET',
        protocol: url.protocol,
        hostname: url.hostname,
        path: url.pathname,
        query: Object.fromEntries(url.searchParams),
        headers: { host: headers.host! },
      },
      { signingDate },
    );
    expect([headers.authorization, url.search.includes('+')]).toEqual([signed.headers.authorization, false]);
  });

  it.each([
    [{ body: 'x'.repeat(2 ** 20 + 1) }, /limit/],
    [{ body: '<html>Sign in</html>' }, /JSON/],
    [
      {
        json: {
          status: 'success',
          warnings: ['a store is down'],
          data: { resultType: 'scalar', result: [1, '0'] },
        },
      },
      /incomplete/,
    ],
  ])('is not believed in an answer that is too large, not its own or partial: %#', async (answer, words) => {
    const { url } = await startStandIn(() => answer);
    await expect(measure({ prometheus: { url }, query: 'up', max: 1 })).rejects.toThrow(words);
  });

  it.skipIf(lacks('kube-apiserver'))(
    "is reached through a cluster's API server, by a path that the shipped role permits",
    async () => {
      const [kube, authority] = await Promise.all([startKubernetes(), createAuthority()]);
      await kube.create({ kind: 'Namespace', metadata: { name: 'monitoring' } });
      await applyRbac(kube, 'argocd-cluster');
      const { token } = kube;
      const cluster = await startGateway(kube.url, { ca: kube.ca, tls: await authority.issue() });
      // An API server proxies to no loopback address. Its 404 for the missing Service shows that RBAC let the request through.
      cluster.intercept = async ({ url, headers }, forward) => {
        Object.assign(headers, { 'impersonate-user': 'functions', 'impersonate-group': 'tagwire' });
        const [, route] = url.href.split('/namespaces/monitoring/services/prometheus:9090/proxy');
        const answer = await forward();
        return route && answer.status === 404
          ? { json: await (await fetch(prometheus.url + route)).json() }
          : answer;
      };
      const HUB = kubeconfigOf(
        { server: cluster.url, 'certificate-authority-data': base64(authority.ca) },
        { token },
      );
      const ask = () =>
        measure({ prometheus: { service: 'monitoring/prometheus:9090' }, query: OWN, max: 1 }, 'shop', {
          env: { HUB },
          argocd: [{ kubeconfig: 'env:HUB' }],
        });
      await expect(ask()).rejects.toThrow('services/proxy');
      await applyRbac(kube, 'prometheus', 'monitoring');
      expect(await eventually(() => ask().catch(() => undefined))).toMatchObject({
        outcome: 'good',
        value: '0.004',
      });
    },
  );
});
