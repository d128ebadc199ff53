import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, describe, expect, it } from 'vitest';
import { CLI_BUNDLE, functionBundle } from '../../../../infra/bundles.ts';
import { ROOT } from '../../../support/environment.ts';
import { run, succeed, tempFolder } from '../../../support/processes.ts';
import { startStandIn } from '../../../support/stand-in.ts';

/** The source files in a function's bundle, and those of them that a cold start loads. */
async function contentsOf(name) {
  const { metafile, outputFiles } = await build({
    ...functionBundle(name),
    absWorkingDir: ROOT,
    write: false,
    metafile: true,
  });
  const { outputs } = metafile;
  const loaded = new Set([`dist/functions/${name}/${name}.mjs`]);
  for (const file of loaded) {
    for (const { path, kind, external } of outputs[file].imports)
      if (kind === 'import-statement' && !external) loaded.add(path);
  }
  const sourcesOf = (files) =>
    [...files].flatMap((file) =>
      Object.entries(outputs[file].inputs)
        .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
        .map(([path]) => path),
    );
  const eagerCode = outputFiles
    .filter(({ path }) => loaded.has(relative(ROOT, path)))
    .map(({ text }) => text);
  return { all: sourcesOf(Object.keys(outputs)), eager: sourcesOf(loaded), eagerCode };
}

const matching = (paths, text) => paths.filter((path) => path.includes(text));

describe.each(['webhook', 'ecr-event'])('the bundle of %s', (name) => {
  let contents;
  beforeAll(async () => {
    contents = await contentsOf(name);
  });

  it('holds no Kubernetes, git, Google, registry or store code', () => {
    const packages = [
      '@kubernetes/',
      '@google-cloud/',
      'node_modules/google-',
      '/ssh2/',
      '/openpgp/',
      'client-dynamodb/',
      'client-ecr/',
    ];
    const folders = ['argocd', 'clusters', 'cloud', 'git', 'forges', 'registry'].map(
      (folder) => `lib/adapters/${folder}/`,
    );
    expect([...packages, ...folders].flatMap((part) => matching(contents.all, part))).toEqual([]);
  });

  it('starts with the SQS client, and without the YAML parser or the token verifier', () => {
    expect(matching(contents.eager, '/client-sqs/')).not.toEqual([]);
    expect([
      ...matching(contents.eager, 'node_modules/yaml/'),
      ...matching(contents.eager, '/jose/'),
    ]).toEqual([]);
  });
});

describe.each(['check', 'write'])('the bundle of %s', (name) => {
  it('holds the cloud SDKs, SSH and signing, and loads them only when they are used', async () => {
    const { all, eager } = await contentsOf(name);
    const lazy = [
      'client-ecr/',
      'client-eks/',
      'client-sts/',
      'client-sns/',
      'client-secrets-manager/',
      '@google-cloud/',
      'google-auth-library/',
      '@kubernetes/',
      '/ssh2/',
      'signing/openpgp.ts',
      '/jose/',
    ];
    expect(lazy.filter((part) => matching(all, part).length === 0)).toEqual([]);
    expect(lazy.filter((part) => matching(eager, part).length > 0)).toEqual([]);
    expect(matching(all, 'client-node/dist/gen/models/')).toEqual([]);
  });

  it('starts from ASCII alone, since one wider character doubles the memory that its file takes', async () => {
    const { eagerCode } = await contentsOf(name);
    expect(eagerCode).not.toEqual([]);
    expect(eagerCode.join('').match(/.{0,20}\P{ASCII}/gu)).toBeNull();
  });
});

it.each(['sweep', 'check', 'write', 'status'])(
  'the bundle of %s holds nothing of the local database',
  async (name) => {
    const { all } = await contentsOf(name);
    expect(matching(all, 'adapters/store/dynamodb.ts')).toHaveLength(1);
    expect([...matching(all, 'libsql'), ...matching(all, 'adapters/store/sqlite.ts')]).toEqual([]);
  },
);

/** Bundles a program as a function is bundled, and runs it where no node_modules is in reach. */
async function outputOf(contents) {
  const outdir = tempFolder();
  const stdin = { contents, resolveDir: ROOT };
  await build({ ...functionBundle('check'), absWorkingDir: ROOT, entryPoints: [], stdin, outdir });
  return succeed(process.execPath, [join(outdir, 'stdin.mjs')]);
}

describe('once bundled', () => {
  it('a CommonJS package that is imported lazily keeps its named exports', async () => {
    const program =
      "const ssh = await import('ssh2'); console.log(typeof ssh.Client, typeof ssh.default.Client);";
    expect(await outputOf(program)).toBe('function function\n');
  });

  it("the command line keeps the AWS SDK's warning about Node 20 out of its logs", async () => {
    const contents = `
      import { SQSClient } from '@aws-sdk/client-sqs';
      Object.defineProperty(process, 'version', { value: 'v20.19.0' });
      console.log(typeof new SQSClient().send);`;
    const outdir = tempFolder();
    const stdin = { contents, resolveDir: ROOT };
    await build({ ...CLI_BUNDLE, entryPoints: [], stdin, outdir, outExtension: { '.js': '.mjs' } });
    const output = await run(process.execPath, [join(outdir, 'stdin.mjs')]);
    expect(output).toMatchObject({ stdout: 'function\n', stderr: '' });
  });

  it("Google's client still finds its protocol definitions", async () => {
    const versions = [{ createTime: '1970-01-01T00:00:07Z', relatedTags: [{ name: 'tags/1.4.0' }] }];
    const { url } = await startStandIn(() => ({ json: { versions } }));
    const program = `
      const { artifactPushTimes } = await import('./lib/adapters/cloud/artifact-registry.ts');
      const { http } = (await import('./lib/runtime/platform.ts')).createPlatform({ directory: '.' });
      const times = await artifactPushTimes({ host: 'gcr.io', path: 'acme/shop' }, 'token', http, '${url}');
      console.log(JSON.stringify([...times]));`;
    expect(await outputOf(program)).toBe('[["1.4.0",7000]]\n');
  });
});
