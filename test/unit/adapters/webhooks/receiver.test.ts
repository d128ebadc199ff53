import { describe, expect, it } from 'vitest';
import { Fault } from '../../../../lib/core/model/fault.ts';
import { withLegacyWebhooks } from '../../../../lib/runtime/webhook-route.ts';
import { testConfig, testPlatform } from '../../../support/platform.ts';
import { SAMPLES } from '../../../support/webhook-samples.ts';
import { openWebhook, openWebhooks, SECRET } from '../../../support/webhooks.ts';

const { push } = SAMPLES.generic;

describe('routes', () => {
  it.each([
    [{ path: '/webhook/generic' }, 200],
    [{ path: '/webhook/generic/' }, 200],
    [{ path: '/webhook', query: { type: 'generic' } }, 200],
    [{ path: '/webhook', headers: { 'x-registry-type': 'generic' } }, 200],
    [{ path: '/webhook' }, 404],
    [{ path: '/webhook/harbor' }, 404],
    [{ path: '/webhook/constructor' }, 404],
    [{ path: '/elsewhere', query: { type: 'generic' } }, 404],
    [{ method: 'GET' }, 405],
    [{ method: 'OPTIONS' }, 405],
    [{ method: 'GET', path: '/healthz', secret: null }, 200],
  ])('%j is answered %i', async (request, status) => {
    expect((await openWebhook('generic').send(push, request)).status).toBe(status);
  });

  it('take a body of 1 MiB and no more', async () => {
    const body = JSON.stringify(push).padEnd(1024 * 1024);
    expect((await openWebhook('generic').send(body)).status).toBe(200);
    expect((await openWebhook('generic').send(`${body} `)).status).toBe(413);
  });

  it('answer 503 when the queue fails, and say why only in the log', async () => {
    const webhook = openWebhook('generic');
    webhook.queues.check = () => Promise.reject(new Error('the disk is full'));
    const answer = await webhook.send(push);
    expect(answer.status).toBe(503);
    expect(answer.body).not.toContain('disk');
    expect(webhook.platform.logs.join()).toContain('the disk is full');
  });
});

describe('an accepted push', () => {
  it("has one id in its message, its log line and the answer, and bears the webhook's name", async () => {
    const webhook = openWebhooks(testConfig({ webhooks: { ci: { type: 'generic', secret: 'env:SECRET' } } }));
    const answer = await webhook.request({
      path: '/webhook/ci',
      body: JSON.stringify(push),
      ...SAMPLES.generic.sign(SECRET),
    });
    const [id] = JSON.parse(answer.body).ids;
    expect(webhook.queued).toEqual([
      {
        v: 3,
        kind: 'push',
        id,
        at: expect.any(Number),
        attempt: 0,
        sender: 'ci',
        repository: 'registry.example.com/acme/shop',
        tag: '1.4.0',
      },
    ]);
    expect(webhook.platform.logs.map((line) => JSON.parse(line))).toMatchObject([{ id, sender: 'ci' }]);
  });

  it('is queued again when the same tag is pushed again at once', async () => {
    const webhook = openWebhook('generic');
    await Promise.all([webhook.send(push), webhook.send(push)]);
    expect(new Set(webhook.queued.map(({ id }) => id)).size).toBe(2);
  });

  it('makes few messages however many tags one event names', async () => {
    const webhook = openWebhook('quay.io');
    await webhook.send({
      ...SAMPLES['quay.io'].push,
      updated_tags: Array.from({ length: 5000 }, (_, index) => `v${index}`),
    });
    expect(webhook.queued).toHaveLength(10);
    expect(webhook.queued.at(-1).tag).toBe('v4999');
  });
});

describe('secrets', () => {
  const rotating = (env) =>
    openWebhook('docker.io', { secret: ['env:OLD', 'env:NEW'] }, { platform: testPlatform({ env }) });
  const statusOf = async (webhook, secret) =>
    (await webhook.send(SAMPLES['docker.io'].push, { secret })).status;

  it('may be two at once', async () => {
    const webhook = rotating({ OLD: 'the-old-one', NEW: 'the-new-one' });
    expect(
      await Promise.all(
        ['the-old-one', 'the-new-one', 'another-one'].map((secret) => statusOf(webhook, secret)),
      ),
    ).toEqual([200, 200, 401]);
  });

  it('still count when the other is gone', async () => {
    const webhook = rotating({ NEW: 'the-new-one' });
    expect([await statusOf(webhook, 'the-new-one'), await statusOf(webhook, '')]).toEqual([200, 401]);
  });

  it('that are unset or empty never open the webhook', async () => {
    const webhook = rotating({ OLD: ' ' });
    expect([await statusOf(webhook, ''), await statusOf(webhook, null)]).toEqual([503, 503]);
    expect(webhook.platform.logs.join()).toContain('Cannot read env:OLD');
  });

  it('that cannot be read for now have the sender come back', async () => {
    const secret = async (reference) => {
      if (reference === 'env:OLD') return 'the-old-one';
      throw new Fault('secret-unavailable', 'Throttled.', { retryable: true });
    };
    const webhook = openWebhook(
      'docker.io',
      { secret: ['env:OLD', 'env:NEW'] },
      { platform: { ...testPlatform(), secret } },
    );
    expect([await statusOf(webhook, 'the-old-one'), await statusOf(webhook, 'the-new-one')]).toEqual([
      200, 503,
    ]);
  });

  it('in a URL reach no log and no answer, right or wrong', async () => {
    const webhook = openWebhook('docker.io');
    const answers = [
      await webhook.send(SAMPLES['docker.io'].push),
      await webhook.send('{'),
      await webhook.send('{}', { secret: 'horse-of-another-stack' }),
      await webhook.send('{}', { path: '/webhook', query: { type: `docker.io?secret=${SECRET}` } }),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 400, 401, 404]);
    expect(JSON.stringify([answers, webhook.platform.logs])).not.toMatch(/horse|redacted/);
  });
});

describe("Image Updater's variables", () => {
  it.each([
    ['docker.io', 'DOCKER'],
    ['ghcr.io', 'GHCR'],
    ['harbor', 'HARBOR'],
    ['quay.io', 'QUAY'],
    ['acr', 'ACR'],
    ['aliyun-acr', 'ALIYUN_ACR'],
    ['cloudevents', 'CLOUDEVENTS'],
  ])('open %s at its old URL', async (type, name) => {
    const env = { [`${name}_WEBHOOK_SECRET`]: SECRET };
    const webhook = openWebhooks(withLegacyWebhooks(testConfig(), env), testPlatform({ env }));
    const body = JSON.stringify(SAMPLES[type].push);
    const { headers, query } = SAMPLES[type].sign(SECRET, body);
    await webhook.request({ body, headers, query: { ...query, type } });
    expect(webhook.images()).toEqual([`${SAMPLES[type].repository}:1.4.0`]);
  });

  it('yield to the file, and open nothing when empty', () => {
    const config = testConfig({ webhooks: { harbor: { secret: 'env:OURS' } } });
    const { webhooks } = withLegacyWebhooks(config, {
      HARBOR_WEBHOOK_SECRET: 'theirs',
      QUAY_WEBHOOK_SECRET: '',
    });
    expect(webhooks).toEqual(config.webhooks);
  });
});

describe('host and rewrite', () => {
  it.each([
    [{ host: 'Pull.Example.com' }, ['pull.example.com/docker-local/acme/shop']],
    [
      { host: ['a.example.com', 'b.example.com/mirror/'] },
      ['a.example.com/docker-local/acme/shop', 'b.example.com/mirror/docker-local/acme/shop'],
    ],
    [{ rewrite: { from: 'docker-local/', to: 'docker/' } }, ['jfrog.example.com/docker/acme/shop']],
    [{ host: 'docker.example.com', rewrite: { from: 'docker-local' } }, ['docker.example.com/acme/shop']],
    [{ rewrite: { to: 'proxy' } }, ['jfrog.example.com/proxy/docker-local/acme/shop']],
    [{ rewrite: { from: 'docker-local/acme/shop', to: 'shop' } }, ['jfrog.example.com/shop']],
    [{ rewrite: { from: 'docker', to: 'other' } }, ['jfrog.example.com/docker-local/acme/shop']],
    [
      {
        rewrite: [
          { from: 'helm' },
          { from: 'docker-local/acme', to: 'first' },
          { from: 'docker-local', to: 'second' },
        ],
      },
      ['jfrog.example.com/first/shop'],
    ],
  ])('%j gives %j', async (settings, repositories) => {
    const webhook = openWebhook('artifactory', settings);
    await webhook.send(SAMPLES.artifactory.push);
    expect(webhook.queued.map(({ repository }) => repository)).toEqual(repositories);
  });
});

describe('a wrong configuration', () => {
  const secret = 'env:SECRET';
  it.each([
    [{ harbour: { secret } }, /webhooks\.harbour: is no known type\. Did you mean "harbor"/],
    [{ lab: { type: 'destribution', secret } }, /webhooks\.lab\.type: .*Did you mean "distribution"/],
    [{ generic: {} }, /webhooks\.generic\.secret: is missing/],
    [{ generic: { secret: [] } }, /webhooks\.generic\.secret: is missing/],
    [{ generic: { secret: 'hunter2' } }, /webhooks\.generic\.secret\[0\]: must refer to the secret/],
    [{ pubsub: {} }, /is missing.*or "oidc"/],
    [{ generic: { secret, oidc: { serviceAccount: 'a', audience: 'b' } } }, /oidc: is for type pubsub only/],
    [{ nexus: { secret } }, /webhooks\.nexus\.host: is missing/],
    [{ generic: { secret, host: 'https://r.example.com' } }, /host\[0\]: .*no https/],
    [
      { generic: { secret, rewrite: { from: '^(.*)$' } } },
      /rewrite\[0\]\.from: must be the start of an image path/,
    ],
    [{ 'my hook': { type: 'generic', secret } }, /is part of a URL/],
  ])('%j is named with its fix', (webhooks, message) => {
    expect(() => testConfig({ webhooks })).toThrow(message);
  });
});
