import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { guardedEnv } from './environment.ts';

const cleanups: (() => unknown)[] = [];
const running = new Set<import('node:child_process').ChildProcess>();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** Runs when the test file ends, last in first out. */
export function onCleanUp(action: () => unknown) {
  cleanups.push(action);
}

export async function cleanUp() {
  for (const action of cleanups.splice(0).reverse()) await action();
}

export function tempFolder(name = 'test') {
  const folder = mkdtempSync(join(tmpdir(), `tagwire-${name}-`));
  onCleanUp(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/**
 * Above 10080, the last port that `fetch` and browsers refuse, and below the range that the kernel gives to
 * outgoing connections, which could take it before the server does.
 */
export async function freePort(): Promise<number> {
  const port = 11_000 + Math.floor(Math.random() * 21_000);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}

/** Polls until the probe gives something truthy without throwing, and returns that. */
export async function eventually<T>(
  probe: () => T | Promise<T>,
  what = 'the condition',
  timeoutMs = 120_000,
) {
  const deadline = Date.now() + timeoutMs;
  let cause;
  while (Date.now() < deadline) {
    try {
      const value = await probe();
      if (value) return value;
      cause = undefined;
    } catch (error) {
      cause = error;
    }
    await sleep(100);
  }
  throw new Error(`Gave up waiting for ${what}`, { cause });
}

/** Starts a guarded child that ends with the test file. Options are spawn's; `env` adds to the environment. */
export function start(command: string, args: string[], { env = {}, input = '', ...options }: any = {}) {
  const child = spawn(command, args, { ...options, env: guardedEnv(env) });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(input);
  running.add(child);
  const ended = once(child, 'close').then(([code]) => {
    running.delete(child);
    return { code, ...output };
  });
  const stop = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return ended;
  };
  onCleanUp(stop);
  return { child, output, ended, stop };
}

/** Runs a program to its end: `{code, stdout, stderr}`. */
export function run(command: string, args: string[], options = {}) {
  return start(command, args, options).ended;
}

/** Runs a program that must succeed, and returns its output. */
export async function succeed(command: string, args: string[], options = {}) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Starts a server and waits until `ready` says so. If it ends first, fails with its output. */
export async function startServer(command: string, args: string[], ready: () => unknown, options = {}) {
  const server = start(command, args, options);
  await eventually(() => !running.has(server.child) || ready(), `${command} to start`);
  if (running.has(server.child)) return server;
  throw new Error(
    `${command} ended at start:\n${(server.output.stdout + server.output.stderr).slice(-3000)}`,
  );
}
