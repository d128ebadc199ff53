import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { start, tempFolder } from './processes.ts';

/** Compiled, so that a cold start does not pay for Node's TypeScript loader. */
export function compileBootstrap() {
  const outfile = join(tempFolder('runtime'), 'bootstrap.mjs');
  buildSync({ entryPoints: [join(import.meta.dirname, 'stack-bootstrap.ts')], outfile, format: 'esm' });
  return outfile;
}

/** One sandbox of an unpacked function, with no program on its PATH. It takes one invocation at a time. */
export function startSandbox({
  task,
  handler,
  env = {},
  timeoutMs = 60_000,
  bootstrap = compileBootstrap(),
}) {
  const sandbox = start(process.execPath, [bootstrap], {
    cwd: task,
    env: { ...env, PATH: '', _HANDLER: handler, LAMBDA_TASK_ROOT: task, AWS_LAMBDA_FUNCTION_NAME: handler },
    stdio: ['pipe', 'pipe', 'pipe', 'ipc'],
  });
  /** `{answer}` or `{error}`. */
  async function invoke(event, remainingMs = timeoutMs) {
    sandbox.child.send({ event, timeoutMs: remainingMs }, () => {});
    const [outcome] = await Promise.race([once(sandbox.child, 'message'), sandbox.ended.then(() => [])]);
    if (!outcome) throw new Error(`${handler} ended:\n${sandbox.output.stderr.slice(-3000)}`);
    return outcome;
  }
  return { ...sandbox, invoke };
}

/** What API Gateway's HTTP API hands to a function. */
export function httpApiEvent(method, url, { headers = {}, body, ...rest } = {}) {
  const [rawPath, rawQueryString = ''] = url.split('?');
  const isBase64Encoded = Buffer.isBuffer(body);
  return {
    version: '2.0',
    routeKey: `${method} ${rawPath}`,
    rawPath,
    rawQueryString,
    headers: { host: 'abc123.execute-api.eu-west-1.amazonaws.com', ...headers },
    requestContext: {
      stage: '$default',
      requestId: 'r1',
      http: { method, path: rawPath, protocol: 'HTTP/1.1', sourceIp: '192.0.2.1' },
    },
    body: isBase64Encoded ? body.toString('base64') : body,
    isBase64Encoded,
    ...rest,
  };
}

export const SCHEDULE_EVENT = {
  version: '0',
  id: 'e1',
  'detail-type': 'Scheduled Event',
  source: 'aws.events',
  account: '123456789012',
  time: '2026-01-01T00:00:00Z',
  region: 'eu-west-1',
  resources: ['arn:aws:events:eu-west-1:123456789012:rule/schedule'],
  detail: {},
};

/** One record of an SQS event. A body that is not text is sent as JSON. */
export function sqsRecord(body, { messageId = randomUUID(), attributes = {}, ...rest } = {}) {
  return {
    messageId,
    receiptHandle: 'handle',
    body: typeof body === 'string' ? body : JSON.stringify(body),
    attributes: { ApproximateReceiveCount: '1', SentTimestamp: String(Date.now()), ...attributes },
    messageAttributes: {},
    eventSource: 'aws:sqs',
    awsRegion: 'eu-west-1',
    ...rest,
  };
}
