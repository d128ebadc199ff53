import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { ROOT } from './environment.ts';
import { freePort, startServer, tempFolder } from './processes.ts';

/** Serves one unpacked function through serverless-offline, with the routes that serverless.yml gives it. */
export async function startOffline(name: string, { task, env, port }) {
  const { provider, functions } = parse(readFileSync(join(ROOT, 'serverless.yml'), 'utf8'), {
    logLevel: 'error',
  });
  const { handler, timeout, events } = functions[name];
  // With the local environment, the function inherits the guard that keeps it on loopback.
  const options = {
    host: '127.0.0.1',
    httpPort: port,
    lambdaPort: await freePort(),
    location: task,
    localEnvironment: true,
    noTimeout: true,
  };
  const service = {
    service: 'tagwire',
    plugins: ['serverless-offline'],
    custom: { 'serverless-offline': options },
    provider: { name: 'aws', runtime: provider.runtime, region: 'eu-west-1' },
    functions: { [name]: { handler, timeout, events, environment: { ...env, LAMBDA_TASK_ROOT: task } } },
  };
  const cwd = tempFolder('offline');
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  writeFileSync(join(cwd, 'serverless.yml'), stringify(service));
  const args = [join(ROOT, 'node_modules/serverless/bin/serverless.js'), 'offline', 'start'];
  const isUp = () =>
    fetch(`http://127.0.0.1:${port}/api/openapi.json`).then(
      () => true,
      () => false,
    );
  return startServer(process.execPath, args, isUp, { cwd });
}
