import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { startGateway } from '../support/gateway.ts';
import { startGitServer } from '../support/git-server.ts';
import { startRegistry } from '../support/registry.ts';
import { lacks } from '../support/tools.ts';
import { inProcess, watching } from '../support/world.ts';

const OVERRIDE = 'shop/.argocd-source-shop.yaml';

describe.skipIf(lacks('docker-registry', 'git'))('what follows an update', () => {
  let registry, gateway, git, repository, fleet, tagwire, name, image;
  let count = 0;
  beforeAll(async () => {
    [registry, git] = await Promise.all([startRegistry(), startGitServer()]);
    gateway = await startGateway(registry.url);
  });
  beforeEach(async () => {
    gateway.intercept = undefined;
    name = `image-${++count}`;
    image = `registry.test/${name}`;
    repository = await git.createRepository(`${name}.git`);
    fleet = folderFleet();
    const registries = [{ prefix: 'registry.test', api_url: gateway.url }];
    tagwire = inProcess({ argocd: fleet.argocd, registries });
  });

  /** Writes an Application that goes back to git, as Argo CD shows it while its pods run `version`. */
  function show(app, version, settings = {}, { health = 'Healthy', helm = false } = {}) {
    const manifest = watching(`argocd/${app}`, `${image}:1.0.0`, { repoURL: repository.url, settings, helm });
    const status = {
      ...manifest.status,
      summary: { images: [`${image}:${version}`] },
      health: { status: health },
    };
    writeFileSync(join(fleet.argocd[0].directory, `${app}.yaml`), stringify({ ...manifest, status }));
  }
  const sweep = async () => (await tagwire.sweep())[0];

  describe('a rollback', () => {
    const aside = { rollback: '15m', 'git-branch': 'main:updates' };
    const merge = async () => repository.commit({ [OVERRIDE]: await repository.read(OVERRIDE, 'updates') });

    it('follows a merge, although the Application is Degraded by the time that the merge is seen', async () => {
      await registry.pushEach(name, '1.0.0', '1.1.0');
      show('shop', '1.0.0', aside);
      await sweep();
      await merge();
      show('shop', '1.1.0', aside, { health: 'Degraded' });
      expect(await sweep()).toMatchObject({ reason: 'rolled-back', to: '1.0.0' });
    });

    it('does not follow a merge into an Application that turned Degraded while the version waited', async () => {
      await registry.pushEach(name, '1.0.0', '1.1.0');
      show('shop', '1.0.0', aside);
      await sweep();
      show('shop', '1.0.0', aside, { health: 'Degraded' });
      await sweep();
      await merge();
      show('shop', '1.1.0', aside, { health: 'Degraded' });
      await sweep();
      expect((await sweep()).reason).toBe('up-to-date');
    });

    it('needs no registry, even after somebody else has committed', async () => {
      await registry.pushEach(name, '1.0.0', '1.1.0');
      show('shop', '1.0.0', { rollback: '15m' });
      await sweep();
      await repository.commit({ 'note.md': 'Unrelated\n' });
      show('shop', '1.1.0', { rollback: '15m' }, { health: 'Degraded' });
      gateway.intercept = () => ({ status: 503 });
      expect(await sweep()).toMatchObject({ reason: 'rolled-back', to: '1.0.0' });
    });

    it.each([
      ['takes back a shared value if the others roll back too', { rollback: '15m' }, '1.0.0', 'reverted'],
      ['is a conflict with a sharer that has no rollback', {}, '1.1.0', 'target-conflict'],
    ])('%s', async (_, theirs, tag, reason) => {
      await registry.pushEach(name, '1.0.0', '1.1.0');
      await repository.commit({ 'values.yaml': `image:\n  name: ${image}\n  tag: 1.0.0\n` });
      const shared = { 'write-back-target': 'helmvalues:/values.yaml' };
      show('east', '1.0.0', { ...shared, rollback: '15m' }, { helm: true });
      show('west', '1.0.0', { ...shared, ...theirs }, { helm: true });
      await sweep();
      show('east', '1.1.0', { ...shared, rollback: '15m' }, { helm: true, health: 'Degraded' });
      await sweep();
      expect(await repository.read('values.yaml')).toContain(`tag: ${tag}`);
      expect(await tagwire.sweep()).toMatchObject([{ reason }, { reason }]);
    });
  });

  describe('a hold', () => {
    it('follows a revert to another tag of the same pinned image', async () => {
      await registry.push(name, '1.0.0', { build: 'one' });
      show('shop', '1.0.0', { 'pin-digest': 'true' });
      await sweep();
      const before = await repository.read(OVERRIDE);
      await registry.push(name, '1.1.0', { build: 'one' });
      expect((await sweep()).outcome).toBe('updated');
      await repository.commit({ [OVERRIDE]: before });
      expect((await sweep()).reason).toBe('reverted');
    });

    it('stays when pin-digest is turned on', async () => {
      await registry.pushEach(name, '1.0.0', '1.1.0');
      show('shop', '1.0.0');
      await sweep();
      await repository.commit({ [OVERRIDE]: null });
      show('shop', '1.0.0', { 'pin-digest': 'true' });
      expect((await sweep()).reason).toBe('reverted');
    });
  });

  describe('a build that is deleted from the registry after it was written', () => {
    const settings = { 'update-strategy': 'newest-build' };
    const build = (tag, minutes) =>
      registry.push(name, tag, { created: new Date(tagwire.clock.now() + minutes * MINUTE).toISOString() });
    async function writeAndDelete() {
      await Promise.all([build('first', -30), build('second', -20)]);
      const digest = await build('third', -10);
      show('shop', 'first', settings);
      expect((await sweep()).to).toBe('third');
      await registry.remove(name, digest);
      tagwire.clock.advance(DAY);
    }

    it('gives way to a later build, but to an earlier one only with allow-downgrade', async () => {
      await writeAndDelete();
      expect((await sweep()).reason).toBe('version-gone');
      show('shop', 'third', { ...settings, 'allow-downgrade': 'true' });
      expect(await tagwire.sweep({ dryRun: true })).toMatchObject([{ to: 'second' }]);
      show('shop', 'third', settings);
      await build('fourth', 0);
      expect((await sweep()).to).toBe('fourth');
    });

    it('still holds the builds below it, once it is reverted', async () => {
      await writeAndDelete();
      await repository.commit({ [OVERRIDE]: null });
      expect((await sweep()).reason).toBe('reverted');
    });
  });
});
