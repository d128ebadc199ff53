import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { startKubernetes } from '../support/kubernetes.ts';
import { example } from '../support/manual.ts';
import { startMoto } from '../support/moto.ts';
import { run, succeed, tempFolder } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { copyCheckout, copySources, npm, serverless, serverless4 } from '../support/stack-package.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

const OLDEST_NODE = '20.19.0';

/** npm may leave loopback, for the package registry and through the machine's own proxy. */
const INSTALLING = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /_proxy$/i.test(name))),
  NODE_OPTIONS: '',
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
};

/** Gives the folder, and what npm warned of. */
async function install(spec, env = {}, manifest = {}) {
  const folder = tempFolder('installed');
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, ...manifest }));
  const { code, stderr } = await run('npm', ['install', spec], {
    cwd: folder,
    env: { ...INSTALLING, ...env },
  });
  expect(code, stderr).toBe(0);
  return { folder, warnings: stderr };
}

/** A PATH with that Node first, and none of the checkout's programs. */
function pathWith(bin) {
  const others = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  return { PATH: [bin, ...others].join(delimiter) };
}

async function packed() {
  const checkout = copyCheckout();
  const manifest = () => readFileSync(join(checkout, 'package.json'), 'utf8');
  const before = manifest();
  await npm(checkout, ['pack']);
  expect(manifest()).toBe(before);
  return join(
    checkout,
    readdirSync(checkout).find((name) => name.endsWith('.tgz')),
  );
}

async function committed() {
  const cwd = copySources();
  const identity = [
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
  ];
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    [...identity, 'commit', '-qm', 'Test'],
  ])
    await succeed('git', args, { cwd });
  return `git+${pathToFileURL(cwd).href}`;
}

describe.skipIf(lacks('kube-apiserver', 'docker-registry', 'git', 'moto_server', 'cfn-lint'))(
  'the package, installed outside the checkout',
  () => {
    let kube, registry, oldest, tarball, fromPack, warnings;
    const tagwire = (cwd, args, env = oldest) =>
      run(join(cwd, 'node_modules/.bin/tagwire'), args, { cwd, env });

    async function expectSweepToUpdate(cwd, name, env) {
      const image = `${registry.host}/acme/shop`;
      await kube.create(watching(`argocd/${name}`, `${image}:1.0.0`));
      const config = join(tempFolder(), 'tagwire.yaml');
      writeFileSync(
        config,
        stringify({ argocd: { kubeconfig: `file:${kube.kubeconfig}` }, registries: [registry.entry] }),
      );
      expect(await tagwire(cwd, ['sweep', '--config', config], env)).toMatchObject({ code: 0, stderr: '' });
      expect((await kube.get('Application', `argocd/${name}`)).spec.source.kustomize.images).toEqual([
        `${image}:1.1.0`,
      ]);
    }

    beforeAll(async () => {
      const node = await install(`node@${OLDEST_NODE}`, {}, { allowScripts: { node: true } });
      oldest = pathWith(join(node.folder, 'node_modules/node/bin'));
      expect(await succeed('node', ['--version'], { env: oldest })).toBe(`v${OLDEST_NODE}\n`);
      tarball = await packed();
      ({ folder: fromPack, warnings } = await install(tarball, oldest));
      [kube, registry] = await Promise.all([startKubernetes(), startRegistry()]);
      await registry.push('acme/shop', '1.1.0');
    });

    it('installs with no warning on the oldest Node and on this one, in at most 60 MB', async () => {
      expect([warnings, (await install(tarball)).warnings]).toEqual(['', '']);
      expect(Number.parseInt(await succeed('du', ['-sk', fromPack])) * 1024).toBeLessThan(60e6);
    });

    it('carries its licence, and the notices of each bundle', () => {
      const notices = ['cli', 'infra', 'functions/write'].map((one) => `dist/${one}/THIRD-PARTY-NOTICES.txt`);
      const missing = ['LICENSE', ...notices].filter(
        (one) => !existsSync(join(fromPack, 'node_modules/tagwire', one)),
      );
      expect(missing).toEqual([]);
    });

    it('updates an Application from npm pack, on the oldest Node and on this one', async () => {
      await expectSweepToUpdate(fromPack, 'on-oldest', oldest);
      await expectSweepToUpdate(fromPack, 'on-current', pathWith(join(process.execPath, '..')));
    });

    it('updates an Application from a git URL, installed and run with the oldest Node', async () => {
      await expectSweepToUpdate((await install(await committed(), oldest)).folder, 'from-git', oldest);
    });

    it('is not tested with an old Node by mistake, when the install left Node 24 out', async () => {
      const cwd = copySources();
      mkdirSync(join(cwd, 'node_modules/vitest'), { recursive: true });
      expect(
        await run('npm', ['test'], { cwd, env: { ...oldest, npm_config_update_notifier: 'false' } }),
      ).toMatchObject({ code: 1, stderr: expect.stringContaining('Run npm ci, without --ignore-scripts') });
    });

    it('has no lazy part that fails to load on the oldest Node', async () => {
      const folder = join(fromPack, 'node_modules/tagwire/dist/cli');
      const parts = readdirSync(folder).filter((name) => name !== 'tagwire.js' && name.endsWith('js'));
      const imports = parts.map((name) => `await import('./${name}');`).join('');
      expect(parts.length).toBeGreaterThan(20);
      expect(
        await run('node', ['--input-type=module', '-e', imports], { cwd: folder, env: oldest }),
      ).toMatchObject({ code: 0, stderr: '' });
    });

    it('leaves, from init, a folder that serverless deploy takes', async () => {
      const cwd = tempFolder('deploy');
      const env = { ...oldest, KUBECONFIG: kube.kubeconfig };
      await succeed(join(fromPack, 'node_modules/.bin/tagwire'), ['init'], { cwd, env });
      expect(existsSync(join(cwd, 'rbac'))).toBe(true);

      writeFileSync(join(cwd, 'tagwire.yaml'), example('guides/aws.md', '# tagwire.yaml'));
      const { code, stdout, stderr } = await serverless(cwd, ['deploy'], (await startMoto()).env);
      expect(code, stdout + stderr).toBe(0);
      expect(stdout).toMatch(/webhook generic: https:\/\/\S+\/webhook\/generic$/m);
      expect(await succeed('node', ['-p', "typeof require('./tagwire-plugin.cjs')"], { cwd, env })).toBe(
        'function\n',
      );
      expect(await serverless4(cwd)).toMatchObject({ built: [], warnings: [] });
    });
  },
);
