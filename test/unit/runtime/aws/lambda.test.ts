import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { PAUSES } from '../../../../lib/flows/store/partitions.ts';
import { flowHandler } from '../../../../lib/runtime/aws/flow-handler.ts';
import { overHttpApi } from '../../../../lib/runtime/aws/http-api.ts';
import { handlerOf } from '../../../../lib/runtime/aws/lambda.ts';
import {
  loadPackagedConfig,
  parsedPathOf,
  parsedTextOf,
} from '../../../../lib/runtime/aws/packaged-config.ts';
import { loginWith } from '../../../support/git-client.ts';
import { testConfig, testPlatform } from '../../../support/platform.ts';
import { eventually, tempFolder } from '../../../support/processes.ts';
import { httpApiEvent } from '../../../support/stack-lambda.ts';
import { batchAnswer } from '../../../support/stack-stand-in.ts';
import { startStandIn } from '../../../support/stand-in.ts';

const context = { awsRequestId: 'r1', getRemainingTimeInMillis: () => 60_000 };

function configFile(text) {
  const file = join(tempFolder(), 'tagwire.yaml');
  writeFileSync(file, text);
  return file;
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});

describe('the HTTP API', () => {
  it('hands a route the raw bytes, the query and the cookies', async () => {
    const route = vi.fn(async () => ({ status: 200, body: 'OK' }));
    const body = Buffer.from([0xff, 0, 0xfe]);
    const answer = await overHttpApi(route)(
      httpApiEvent('POST', '/webhook?secret=a%2Cb', { body, cookies: ['a=1', 'b=2'] }),
    );
    const [[request]] = route.mock.calls;
    expect(request).toMatchObject({
      method: 'POST',
      path: '/webhook',
      body,
      headers: { cookie: 'a=1; b=2' },
    });
    expect(request.query.get('secret')).toBe('a,b');
    expect(answer).toMatchObject({ statusCode: 200, body: 'OK', isBase64Encoded: false });
  });

  it('returns bytes in base64, and a cookie where API Gateway expects it', async () => {
    const route = async () => ({
      status: 303,
      headers: { 'set-cookie': 's=1; HttpOnly', location: '/' },
      body: Buffer.from('hi'),
    });
    expect(await overHttpApi(route)(httpApiEvent('GET', '/'))).toEqual({
      statusCode: 303,
      headers: { location: '/' },
      cookies: ['s=1; HttpOnly'],
      body: 'aGk=',
      isBase64Encoded: true,
    });
  });
});

it('a handler that fails gives Lambda an error with no secret in it', async () => {
  const platform = testPlatform();
  platform.redactor.conceal('hunter2-hunter2');
  const handler = handlerOf({ platform, logContext: {}, timeLimit: {} }, () =>
    Promise.reject(new Error('Refused hunter2-hunter2.', { cause: 'hunter2-hunter2' })),
  );
  const error = await handler({}, context).catch((thrown) => thrown);
  expect(error.message).toBe('Refused [redacted].');
  expect(inspect(error) + platform.logs.join()).not.toContain('hunter2');
});

describe('a handler of flows', () => {
  function open(handle) {
    vi.stubEnv('TAGWIRE_CONFIG', configFile(''));
    vi.stubEnv('TAGWIRE_TABLE', 'store');
    vi.stubEnv('TAGWIRE_STACK', 'tagwire-test');
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    const log = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    return {
      handler: flowHandler(handle),
      logged: () => log.mock.calls.map(([line]) => JSON.parse(line)),
      published: () => write.mock.calls.map(([line]) => JSON.parse(line)),
    };
  }

  it("gives them Lambda's deadline, less a margin", async () => {
    vi.setSystemTime(1_000_000);
    const handler = await open(async (_, { begin }) => begin().deadline).handler;
    expect(await handler({}, context)).toBe(1_057_000);
  });

  it('cancels their requests in time to wrap up', async () => {
    const server = await startStandIn(() => 'hang');
    const { handler } = open((_, { begin }) => begin().git.head(`${server.url}/a.git`, 'main', loginWith()));
    const short = { ...context, getRemainingTimeInMillis: () => 6200 };
    await expect((await handler)({}, short)).rejects.toThrow('did not finish in time');
  });

  it.each([
    ['the store', ({ store }) => store.list(PAUSES)],
    ['a queue', ({ queues }) => queues.wake(['lane'])],
  ])('cancels a call of %s before Lambda ends the invocation, and none of the next', async (_, call) => {
    let hangs = true;
    const server = await startStandIn(({ body }) =>
      hangs ? 'hang' : { json: batchAnswer({ Entries: [], ...JSON.parse(body.toString()) }) },
    );
    vi.stubEnv('AWS_ENDPOINT_URL', server.url);
    vi.stubEnv('TAGWIRE_WRITES_QUEUE_URL', `${server.url}/1/writes`);
    const handler = await open((_event, { begin }) => call(begin()).then(() => 'done')).handler;
    const short = { ...context, getRemainingTimeInMillis: () => 1500 };
    await expect(handler({}, short)).rejects.toThrow('did not finish in time');
    await eventually(() => server.connections.size === 0, 'the connection to close', 5000);
    hangs = false;
    expect(await handler({}, context)).toBe('done');
  });

  it('cancels what outlives an invocation, and nothing of the next', async () => {
    const signals = [];
    const handler = await open(async (_, { begin }) => {
      signals.push(begin().signal);
      return signals.map(({ aborted }) => aborted);
    }).handler;
    expect(await handler({}, context)).toEqual([false]);
    expect(await handler({}, context)).toEqual([true, false]);
  });

  it("puts each invocation's request id on its lines", async () => {
    const { handler, logged } = open(async (_, { begin }) => {
      begin().log.info('Working', { id: 'push' });
      throw new Error('It failed.');
    });
    for (const awsRequestId of ['r1', 'r2'])
      await (await handler)({}, { ...context, awsRequestId }).catch(() => {});
    expect(logged()).toMatchObject(
      ['r1', 'r2'].flatMap((requestId) => [
        { requestId, message: 'Working', id: 'push' },
        { requestId, message: 'It failed.' },
      ]),
    );
  });

  it('publishes one line of metrics for each invocation, also a failed one', async () => {
    const { handler, published } = open(async ({ fails }, { begin }) => {
      const { metrics } = begin();
      for (let count = 0; count < 500; count++) metrics.outcome(fails ? 'failed' : 'unchanged');
      metrics.registryRequest();
      if (fails) throw new Error('It failed.');
      [120, 340].forEach((ms) => metrics.pushToWrite(ms));
      metrics.sweepSucceeded();
    });
    await (
      await handler
    )({}, context);
    await expect((await handler)({ fails: true }, context)).rejects.toThrow('It failed.');
    const _aws = expect.objectContaining({
      CloudWatchMetrics: [expect.objectContaining({ Namespace: 'tagwire', Dimensions: [['service']] })],
    });
    const common = { _aws, service: 'tagwire-test', RegistryRequests: 1 };
    expect(published()).toEqual([
      { ...common, Unchanged: 500, PushToWrite: [120, 340], SweepsSucceeded: 1 },
      { ...common, Failed: 500 },
    ]);
  });
});

it('the parsed configuration is used until the file is edited', async () => {
  const file = configFile('dryRun: false');
  const packaged = testConfig({
    sweep: { interval: '7m' },
    webhooks: { generic: { secret: 'secretsmanager:a' } },
  });
  writeFileSync(parsedPathOf(file), parsedTextOf(file, packaged));
  expect((await loadPackagedConfig(file)).config).toEqual(packaged);
  writeFileSync(file, 'dryRun: true');
  expect((await loadPackagedConfig(file)).config).toEqual(testConfig({ dryRun: true }));
});
