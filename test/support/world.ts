import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { resultOfReport } from '../../lib/core/status/result.ts';
import { OneShot } from '../../lib/runtime/local/one-shot.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { manifestOf, UNREACHABLE_REPOSITORY } from './access.ts';
import { ROOT } from './environment.ts';
import { testClock, testConfig, testPlatform } from './platform.ts';
import { eventually, run, start, tempFolder } from './processes.ts';

const CLI = process.env.TAGWIRE_TEST_CLI ?? join(ROOT, 'cli/tagwire.ts');

/**
 * An Application that runs `image` (`name:tag`) and watches it as `app`. `settings` are annotations without
 * their `tagwire/`. With `repoURL` it is written back to git; `helm` makes it a Helm one, else it is Kustomize.
 */
export function watching(
  key: string,
  image: string,
  { settings = {}, repoURL, helm, constraint, ...spec }: any = {},
) {
  const [name, tag] = [image.slice(0, image.lastIndexOf(':')), image.slice(image.lastIndexOf(':') + 1)];
  const all = {
    'image-list': `app=${name}${constraint ? `:${constraint}` : ''}`,
    ...(repoURL && { 'write-back-method': 'git' }),
    ...settings,
  };
  const annotations = Object.fromEntries(
    Object.entries(all).map(([setting, value]) => [`tagwire/${setting}`, value]),
  );
  const parameters = [{ name: 'image.tag', value: tag, forceString: true }];
  const set = helm ? { helm: { parameters } } : { kustomize: { images: [image] } };
  const source = {
    repoURL: repoURL ?? UNREACHABLE_REPOSITORY,
    path: key.split('/')[1],
    targetRevision: 'main',
    ...(!repoURL && set),
  };
  const status = {
    sourceType: helm ? 'Helm' : 'Kustomize',
    summary: { images: [image] },
    health: { status: 'Healthy' },
  };
  return { ...manifestOf(key, { annotations, source, ...spec }), status };
}

/** The real command line, with a configuration and a state of its own in a new folder. */
export function commandLine(settings: object, env = {}) {
  const folder = tempFolder('cli');
  const configure = (changed: object) => writeFileSync(join(folder, 'tagwire.yaml'), stringify(changed));
  configure(settings);
  const options = { cwd: folder, env };
  const tagwire = (...args: string[]) => run(process.execPath, [CLI, ...args], options);

  return {
    folder,
    configure,
    run: tagwire,
    /** Leaves a command running. */
    start: (...args: string[]) => start(process.execPath, [CLI, ...args], options),
    /** Runs a command with `--json`: what it printed, with `code` and `stderr` added. */
    async json(...args: string[]) {
      const { code, stdout, stderr } = await tagwire(...args, '--json');
      if (!stdout) throw new Error(`tagwire ${args.join(' ')} exited with ${code}:\n${stderr}`);
      return { ...JSON.parse(stdout), code, stderr };
    },
    async serve(port = 0) {
      const server = start(process.execPath, [CLI, 'serve', '--port', String(port)], options);
      const listening = () => /"url":"([^"]+)"/.exec(server.output.stderr)?.[1] ?? server.child.exitCode;
      const url = await eventually(listening, 'serve to listen');
      if (typeof url !== 'string') throw new Error(`serve ended at start:\n${server.output.stderr}`);
      const logs = () =>
        server.output.stderr
          .split('\n')
          .filter((line) => line.endsWith('}'))
          .map((line) => JSON.parse(line));
      return { ...server, url, logs };
    },
  };
}

/** The flows in this process, on a clock and a store that the test holds. Each sweep starts cold, but for the store. */
export function inProcess(
  settings: object,
  { env = {}, clock = testClock(), store = undefined as any } = {},
) {
  const held = store ?? createMemoryStore(clock);
  const platform = testPlatform({ env, clock });
  const services = (more = {}) => createServices(testConfig({ ...settings, ...more }), platform);
  return {
    clock,
    platform,
    store: held,
    services,
    /** The results. `more` overrides top-level settings. */
    async sweep(more = {}) {
      return (await new OneShot(services(more), held, clock).sweep()).map(resultOfReport);
    },
  };
}
