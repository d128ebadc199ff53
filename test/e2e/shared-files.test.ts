import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { Lexer } from 'yaml';
import { BRANCH_HEADS, targetsIn } from '../../lib/flows/store/partitions.ts';
import { range } from '../support/fleet.ts';
import { startGitServer } from '../support/git-server.ts';
import { tempFolder } from '../support/processes.ts';
import { isFetch, queuedStack } from '../support/queued-stack.ts';
import { startRegistry } from '../support/registry.ts';
import { CHART, oneFileOf, otherValues, sharedValues, sharingValues } from '../support/shared-files.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, renameSync: vi.fn(fs.renameSync) };
});

const lexing = vi.spyOn(Lexer.prototype, 'lex');
const parsesOf = (mark: string) => lexing.mock.calls.filter(([text]) => text.includes(mark)).length;
const IMAGE = 'registry.test/shop';
const COUNT = 40;

describe.skipIf(lacks('docker-registry', 'git'))('what Applications share', () => {
  let registry, git;
  beforeAll(async () => {
    [registry, git] = await Promise.all([startRegistry(), startGitServer()]);
    await Promise.all([registry.push('shop', ['1.0.0', '1.1.0']), registry.push('still', '1.0.0')]);
  });

  function stackOf(apps, options = {}) {
    const directory = tempFolder('apps');
    const file = join(directory, 'all.yaml');
    writeFileSync(file, `# the fleet\n${oneFileOf(apps)}`);
    const registries = [{ prefix: 'registry.test', api_url: registry.url }];
    return { ...queuedStack({ argocd: [{ directory }], registries }, options), file };
  }

  async function sweepValues(name: string, text: string, count: number) {
    const repository = await git.createRepository(`${name}.git`, { ...CHART, 'shared.yaml': text });
    const stack = stackOf(range(0, count).map((index) => sharingValues('app', index, IMAGE, repository.url)));
    await stack.sweep();
    return { repository, results: await stack.results() };
  }

  it.each([
    ['many', COUNT, '# many values\n'],
    ['large', 5, `# large values\n${otherValues(40_000)}`],
  ])('a values file is parsed once and verified once, for one commit: %s', async (name, count, rest) => {
    const textAt = (tag) => sharedValues(count, IMAGE, () => tag) + rest;
    const { repository } = await sweepValues(name, textAt('1.0.0'), count);
    expect(await repository.read('shared.yaml')).toBe(textAt('1.1.0'));
    expect(await repository.commits()).toHaveLength(2);
    expect(parsesOf(`# ${name} values`)).toBe(2);
  });

  it('an edit that fails its verification fails its own watch alone', async () => {
    // The tag would make another type of the new text.
    const textAt = (tag) => sharedValues(8, IMAGE, (index) => (index === 5 ? '!odd 1.0.0' : tag));
    const { repository, results } = await sweepValues('odd', textAt('1.0.0'), 8);
    expect(await repository.read('shared.yaml')).toBe(textAt('1.1.0'));
    const others = Object.values(results).filter(({ outcome }) => outcome !== 'updated');
    expect(others).toMatchObject([{ application: 'argocd/app-5', reason: 'invalid-target' }]);
  });

  it("a directory's file is written once, and parsed no more often for more Applications", async () => {
    const stack = stackOf(
      range(0, COUNT).map((index) => watching(`argocd/listed-${index}`, `${IMAGE}:1.0.0`)),
    );
    const before = readFileSync(stack.file, 'utf8');
    await stack.sweep();
    expect(readFileSync(stack.file, 'utf8')).toBe(
      before.replaceAll(/(kustomize:\s+images:\s+- \S+):1\.0\.0/g, '$1:1.1.0'),
    );
    expect(vi.mocked(renameSync).mock.calls.filter(([, to]) => String(to).endsWith('all.yaml'))).toHaveLength(
      1,
    );
    // To list it, to edit it, to verify that, and to read the result.
    expect(parsesOf('name: listed-0\n')).toBeLessThanOrEqual(4);
  });

  describe("somebody else's commit", () => {
    const kustomization = (tag) => `images:\n- name: registry.test/still\n  newTag: ${tag}\n`;
    const override = (tag) => `kustomize:\n  images:\n  - registry.test/still:${tag}\n`;

    async function swept(name: string, options = {}) {
      const files = range(0, COUNT).map((index) => [
        `app-${index}/kustomization.yaml`,
        kustomization('1.0.0'),
      ]);
      const repository = await git.createRepository(`${name}.git`, Object.fromEntries(files));
      const apps = range(0, COUNT).map((index) =>
        watching(`argocd/app-${index}`, 'registry.test/still:1.0.0', { repoURL: repository.url }),
      );
      const stack = stackOf(apps, options);
      await stack.sweep();
      /** Sweeps, and gives the Applications whose target is no longer taken to set 1.0.0 by its kustomization. */
      async function changed() {
        stack.forget();
        await stack.sweep();
        const [lane] = (await stack.store.list(BRANCH_HEADS)).keys();
        const cached = [...(await stack.store.list(targetsIn(lane))).values()];
        return cached
          .filter(
            ({ reading }) =>
              !reading.origin.endsWith('kustomization.yaml: images') || reading.versions[0].tag !== '1.0.0',
          )
          .map(({ application }) => application.replace('argocd/', ''));
      }
      const writesTo = (kind) =>
        stack.storeWrites.filter(({ name: partition }: any) => partition.startsWith(kind)).length;
      return { repository, stack, changed, writesTo };
    }

    it('to other files stores no target, and sends one watch to the lane', async () => {
      const { repository, stack, changed, writesTo } = await swept('elsewhere');
      await repository.commit({ 'docs/README.md': 'News\n' });
      expect(await changed()).toEqual([]);
      expect([writesTo('targets#'), writesTo('pending#'), writesTo('branch-heads')]).toEqual([0, 2, 1]);
      expect(stack.storeWrites.length).toBeLessThan(10);

      await changed();
      expect([stack.requests.filter(isFetch).length, writesTo('pending#')]).toEqual([0, 0]);
    });

    it('voids the targets whose files are changed, new, removed or renamed, also by a force push', async () => {
      const { repository, changed, writesTo } = await swept('changes');
      const first = await repository.head();
      await repository.commit({
        'app-11/kustomization.yaml': kustomization('2.0.0'),
        'app-12/.argocd-source.yaml': override('2.0.0'),
        'app-13/kustomization.yaml': null,
        'app-14/kustomization.yaml': null,
        'app-14/kustomization.yml': kustomization('2.0.0'),
      });
      expect(await changed()).toEqual(['app-11', 'app-12', 'app-13', 'app-14']);
      expect(writesTo('targets#')).toBeLessThanOrEqual(8);

      await repository.git('update-ref', 'refs/heads/main', first);
      expect(await changed()).toEqual([]);
    });

    it('voids a target that read its own repository by another way', async () => {
      const repository = await git.createRepository('other-way.git', CHART);
      const settings = { 'write-back-target': 'application:/apps.yaml' };
      const apps = range(0, 4).map((index) => {
        const options = { repoURL: repository.url, helm: true, settings };
        const app = watching(`argocd/app-${index}`, 'registry.test/still:1.0.0', options);
        app.spec.source.path = 'chart';
        return app;
      });
      await repository.commit({ 'apps.yaml': oneFileOf(apps) });
      const stack = stackOf(apps);
      await stack.sweep();
      await repository.commit({ 'chart/values.yaml': 'web: {image: "registry.test/still:1.0.0"}\n' });
      await stack.sweep();
      const [lane] = (await stack.store.list(BRANCH_HEADS)).keys();
      const cached = [...(await stack.store.list(targetsIn(lane))).values()];
      expect(cached.map(({ places }) => places.join())).toEqual(
        apps.map(() => expect.stringMatching(/web\.image$/)),
      );
    });

    it('is not taken for the old head after a crash before the new head is stored', async () => {
      let isDown = false;
      const failing = (store) => (partition, entries) =>
        isDown && partition === BRANCH_HEADS
          ? Promise.reject(new Error('down'))
          : store.put(partition, entries);
      const around = (run) =>
        run((ports) => ({ ...ports, store: { ...ports.store, put: failing(ports.store) } }));
      const { repository, stack, changed } = await swept('crash', { around });
      const first = await repository.head();
      await repository.commit({ 'app-11/kustomization.yaml': kustomization('2.0.0') });
      isDown = true;
      await stack.sweep();
      isDown = false;
      await repository.git('update-ref', 'refs/heads/main', first);
      expect(await changed()).toEqual([]);
    });
  });
});
