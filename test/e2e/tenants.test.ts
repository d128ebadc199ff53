import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { needsOf } from '../../cli/init/grants.ts';
import { diagnose } from '../../cli/doctor/doctor.ts';
import { inspectionContext } from '../../lib/runtime/inspection-context.ts';
import { instancesFor } from '../support/access.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { startGitServer } from '../support/git-server.ts';
import { projectOf, secretOf, startKubernetesStandIn } from '../support/kubernetes-stand-in.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';
import { kubeconfigOf, OPEN_PROJECT } from '../support/kubernetes.ts';
import { inProcess, watching } from '../support/world.ts';

const IMAGE = 'registry.test/shop:1.0.0';
const OWN_FILE = 'shop/.argocd-source-shop.yaml';
const TENANT = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: 'shop' }] };

describe.skipIf(lacks('docker-registry', 'git'))('tenants that share a git login', () => {
  let registry, git, repository, fleet, settings;
  let count = 0;
  beforeAll(async () => {
    [registry, git] = await Promise.all([startRegistry(), startGitServer()]);
    await registry.pushEach('shop', '1.0.0', '1.1.0', '2.0.0');
  });
  beforeEach(async () => {
    git.intercept = undefined;
    repository = await git.createRepository(`deploy-${++count}.git`, {
      'shop/kustomization.yaml': 'resources: []\n',
    });
    fleet = fleetWithTenants();
    settings = { argocd: fleet.argocd, registries: [{ prefix: 'registry.test', api_url: registry.url }] };
  });

  function fleetWithTenants() {
    const made = folderFleet();
    for (const name of ['tenant', 'other']) {
      writeFileSync(
        join(made.argocd[0].directory, `project-${name}.yaml`),
        stringify({ kind: 'AppProject', metadata: { name }, spec: TENANT }),
      );
    }
    return made;
  }
  const addShop = (annotations = {}, more = {}, to = fleet) =>
    to.add('shop', IMAGE, {
      project: 'tenant',
      repoURL: repository.url,
      constraint: '1.x',
      settings: annotations,
      ...more,
    });
  const makeBranch = (branch) => repository.commit({ note: branch }, { branch });
  const refs = () => repository.git('for-each-ref');
  const allowing = (entry) => ({ allow: [{ projects: ['tenant'], ...entry }] });
  const refused = (words) => [{ reason: 'not-permitted', message: expect.stringContaining(words) }];

  describe('branches', () => {
    it.each([
      ['production', 'production'],
      ['main:production', 'production'],
      ['production:fresh', 'fresh'],
    ])('git-branch %s needs allow, in a dry run too', async (branches, written) => {
      await makeBranch('production');
      addShop({ 'git-branch': branches });
      const [tagwire, before] = [inProcess(settings), await refs()];
      for (const more of [{ dryRun: true }, {}, allowing({ paths: ['**'] })]) {
        expect(await tagwire.sweep(more)).toMatchObject(refused('branches: ["production"]'));
      }
      expect(await refs()).toBe(before);
      expect(await tagwire.sweep({ dryRun: true, ...allowing({ branches: ['*'] }) })).toMatchObject([
        { outcome: 'would-update' },
      ]);
      await tagwire.sweep(allowing({ branches: ['prod*'] }));
      expect(await repository.read(OWN_FILE, written)).toContain('1.1.0');
    });

    it('takes the name of the default branch for the HEAD that the source tracks', async () => {
      addShop(
        { 'git-branch': 'main' },
        { source: { repoURL: repository.url, path: 'shop', targetRevision: 'HEAD' } },
      );
      expect(await inProcess(settings).sweep()).toMatchObject([{ outcome: 'updated' }]);
    });

    it('keeps a branch that it made, also under a person’s commit, and keeps other projects off it', async () => {
      addShop({ 'git-branch': ':updates' });
      await inProcess(settings).sweep();
      await makeBranch('updates');
      addShop({ 'git-branch': ':updates' }, { constraint: '2.x', project: 'other' });
      expect(await inProcess(settings).sweep()).toMatchObject(refused('the branch updates'));
      addShop({ 'git-branch': ':updates' }, { constraint: '2.x' });
      await inProcess(settings).sweep();
      expect(await repository.read(OWN_FILE, 'updates')).toContain('2.0.0');

      await repository.commit({ note: 'cut' }, { branch: 'production', from: 'updates' });
      addShop({ 'git-branch': ':production' });
      expect(await inProcess(settings).sweep()).toMatchObject(refused('the branch production'));
    });

    it.each([
      ['v1.0.0', 'a tag has that name'],
      ['{{"v1.0.0"}}', 'a tag has that name'],
      ['tagwire', 'would block'],
      ['tagwire/update-0123456789abcdef/x', 'would block'],
    ])('never makes the branch %s, whoever asks', async (name, why) => {
      await repository.git('tag', 'v1.0.0', 'main');
      addShop({ 'git-branch': `main:${name}` }, { project: 'default' });
      for (const dryRun of [true, false])
        expect(await inProcess(settings).sweep({ dryRun })).toMatchObject(refused(why));
      expect(await repository.branches()).toEqual(['main']);
    });

    it('are named by doctor, and init writes the entry that permits them', async () => {
      await Promise.all(['release', 'production'].map(makeBranch));
      addShop({ 'git-branch': 'release:production' });
      const { config, platform, open } = instancesFor(settings);
      const failed = (await diagnose(config, platform, [])).filter(({ status }) => status === 'failed');
      expect(failed).toMatchObject(
        ['release', 'production'].map((name) => ({
          subject: 'argocd/shop',
          message: expect.stringContaining(`branches: ["${name}"]`),
        })),
      );
      const { grants } = await needsOf(inspectionContext(config, platform), open());
      expect(grants).toEqual([{ projects: ['tenant'], branches: ['release', 'production'] }]);
      expect(await inProcess(settings).sweep({ allow: grants })).toMatchObject([{ outcome: 'updated' }]);
    });
  });

  describe('another team’s file', () => {
    const SECRET = 'hunter2-hunter2';
    const values = (path) => ({
      'write-back-target': `helmvalues:/${path}`,
      'helm.image-tag': 'db.password',
    });

    it.each([
      ['a value', `db:\n  password: ${SECRET}\n`, values('bank/values.yaml')],
      ['a value that is no tag', `db:\n  password: "${SECRET} !"\n`, values('bank/values.yaml')],
      ['broken YAML', `db: *${SECRET}\n`, values('bank/values.yaml')],
      ['broken YAML in its own folder', `db: *${SECRET}\n`, values('shop/values.yaml')],
      ['a broken kustomization', `images: *${SECRET}\n`, { 'write-back-target': 'kustomization:/bank' }],
      ['a broken manifest', `kind: *${SECRET}\n`, { 'write-back-target': 'application:/bank/values.yaml' }],
    ])('shows nothing of %s', async (_, text, annotations) => {
      await repository.commit({
        'bank/values.yaml': text,
        'shop/values.yaml': text,
        'bank/kustomization.yaml': text,
      });
      addShop(annotations, { helm: annotations['write-back-target'].startsWith('helm') });
      const tagwire = inProcess(settings);
      const results = await tagwire.sweep();
      expect(results).toMatchObject(refused('with a shared git login'));
      expect(JSON.stringify([results, tagwire.platform.logs])).not.toContain(SECRET);
    });

    it('is no longer read from the cache once its permission is withdrawn', async () => {
      await repository.commit({ 'shop/values.yaml': 'db:\n  password: 1.1.0\n' });
      addShop(values('shop/values.yaml'), { helm: true });
      const tagwire = inProcess(settings);
      expect(await tagwire.sweep(allowing({ paths: ['shop/*'] }))).toMatchObject([
        { reason: 'up-to-date', from: '1.1.0' },
      ]);
      expect(await tagwire.sweep()).toMatchObject([{ reason: 'not-permitted', from: '1.0.0' }]);
    });
  });

  describe('with two instances on one repository', () => {
    let dev;
    beforeEach(() => {
      dev = fleetWithTenants();
      settings.argocd = [
        { name: 'prod', ...fleet.argocd[0] },
        { name: 'dev', ...dev.argocd[0] },
      ];
    });
    const byInstance = (results) =>
      Object.fromEntries(results.map(({ instance, reason }) => [instance, reason]));

    it('refuses a tenant the override file that the other’s Application reads, and lets that one go on', async () => {
      const tagwire = inProcess(settings);
      addShop();
      await tagwire.sweep();
      addShop({}, { constraint: '2.x' }, dev);
      expect(byInstance(await tagwire.sweep())).toEqual({ prod: 'up-to-date', dev: 'not-permitted' });
      expect(await repository.read(OWN_FILE)).toContain('1.1.0');
    });

    it('refuses it also when that Application is not watched, but not on another branch', async () => {
      addShop({ 'image-list': undefined });
      addShop({}, {}, dev);
      expect(await inProcess(settings).sweep()).toMatchObject(refused('instance prod reads'));
      await makeBranch('dev');
      addShop({}, { source: { repoURL: repository.url, path: 'shop', targetRevision: 'dev' } }, dev);
      expect(await inProcess(settings).sweep()).toMatchObject([{ outcome: 'updated' }]);
    });

    it('writes no override file of a tenant while the other instance cannot tell whether it reads it', async () => {
      const down = await startStandIn(() => ({ status: 503 }));
      settings.argocd[0] = { name: 'prod', api: { url: down.url, token: 'env:TOKEN' } };
      addShop({}, {}, dev);
      const results = await inProcess(settings, { env: { TOKEN: 'api-token' } }).sweep();
      expect(results.find(({ instance }) => instance === 'dev')).toMatchObject({
        reason: 'cluster-unreachable',
        message: expect.stringContaining('instance prod did not tell'),
      });
      expect(await repository.commits()).toHaveLength(1);
    });

    it.each([
      [{ paths: ['dev/**'] }, {}, 'writable.paths'],
      [{ branches: ['dev'] }, {}, 'writable.branches'],
      [{ branches: ['main'] }, { 'git-branch': ':fresh' }, 'writable.branches'],
    ])('holds even a trusted Application to the bounds %j', async (writable, annotations, words) => {
      settings.argocd[1].writable = writable;
      addShop(annotations, { project: 'default' }, dev);
      expect(await inProcess(settings).sweep()).toMatchObject(refused(words));
      settings.argocd[1].writable = { paths: ['shop/**'], branches: ['main', 'fresh'] };
      expect(await inProcess(settings).sweep()).toMatchObject([{ outcome: 'updated' }]);
    });
  });

  it('gives a login that cannot push no say in a shared value', async () => {
    await repository.commit({ 'values.yaml': 'image:\n  tag: 1.0.0\n' });
    const sharing = (key, constraint, method, project) =>
      watching(key, IMAGE, {
        repoURL: repository.url,
        helm: true,
        constraint,
        project,
        settings: { 'write-back-target': 'helmvalues:/values.yaml', 'write-back-method': method },
      });
    const hub = await startKubernetesStandIn([
      projectOf('default', OPEN_PROJECT),
      projectOf('tenant', { ...TENANT, sourceNamespaces: ['team-a'] }),
      secretOf('team-a/own', { username: 'reader', password: 'read-only-token' }),
      sharing('argocd/shop', '1.x', 'git', 'default'),
      sharing('team-a/narrow', '1.0.x', 'git:secret:own', 'tenant'),
    ]);
    const tagwire = inProcess(
      { ...settings, argocd: { kubeconfig: 'env:HUB', applicationNamespaces: ['team-a'] } },
      { env: { HUB: kubeconfigOf({ server: hub.url }, { token: 'hub-token' }) } },
    );
    const reasons = async () =>
      Object.fromEntries((await tagwire.sweep()).map(({ application, reason }) => [application, reason]));
    expect(await reasons()).toEqual({ 'argocd/shop': 'target-conflict', 'team-a/narrow': 'target-conflict' });

    git.intercept = ({ url, headers }) =>
      headers.authorization && url.href.includes('receive-pack') ? { status: 403 } : undefined;
    expect(await reasons()).toEqual({ 'argocd/shop': 'newer-version', 'team-a/narrow': 'git-refused' });
    expect(await reasons()).toEqual({ 'argocd/shop': 'up-to-date', 'team-a/narrow': 'git-refused' });
    expect(await repository.read('values.yaml')).toContain('tag: 1.1.0');
  });
});
