import { beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import edits from '../cases/edits.json' with { type: 'json' };
import renders from '../cases/renders.json' with { type: 'json' };
import { expectFilesOfCase } from '../support/cases.ts';
import { D1, application, inGit, patchFor, SHOP } from '../support/edits.ts';
import { startGitea } from '../support/gitea.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

describe.skipIf(lacks('kube-apiserver', 'gitea', 'docker-registry'))(
  'targets and resources, end to end',
  () => {
    let kube, registry, gitea;

    beforeAll(async () => {
      [kube, registry, gitea] = await Promise.all([startKubernetes(), startRegistry(), startGitea()]);
      await kube.configMap('argocd/argocd-cmd-params-cm', { 'application.namespaces': 'team-*' });
      const login = { url: gitea.url, username: gitea.user, password: gitea.password };
      await kube.secret('argocd/gitea', login, { argo: 'repo-creds' });
      await registry.pushEach('acme/shop', '1.0.0', '1.1.0', '2.0.0');
    });

    /** Creates the Applications, and gives a command line that sees only them. */
    async function deploy(group, apps) {
      for (const { metadata, spec, status } of apps) {
        const destination = { name: 'in-cluster', namespace: 'shop' };
        await kube.create({
          kind: 'Application',
          metadata: { ...metadata, labels: { group } },
          spec: { project: 'default', destination, ...spec },
          status,
        });
      }
      return commandLine({
        argocd: [{ kubeconfig: `file:${kube.kubeconfig}`, selector: `group=${group}` }],
        registries: [{ ...registry.entry, prefix: 'registry.example.com' }],
      });
    }

    const outcomes = ({ results }) =>
      Object.fromEntries(
        results.map(({ application: key, outcome, reason }) => [
          key,
          outcome === 'failed' ? reason : outcome,
        ]),
      );
    const annotate = (key, annotations) => kube.patch('Application', key, { metadata: { annotations } });

    it('gives every case of edits.json and renders.json its result in one commit, and commits nothing in a second sweep', async () => {
      const noCharts = await startStandIn(() => ({ status: 404 }));
      // Each case gets a folder, a name and an image of its own.
      const own = [...edits, ...renders].map((given, n) =>
        JSON.parse(
          JSON.stringify(given)
            .replaceAll('https://charts.example.com', noCharts.url)
            .replaceAll('acme/', `case${n}/`)
            .replaceAll('"app/', `"case${n}/`)
            .replaceAll(/shop(?=\.yaml)/g, `case${n}`),
        ),
      );
      const repository = await gitea.createRepository(
        'cases',
        Object.assign({}, ...own.map(({ files }) => files)),
      );
      await Promise.all(
        own
          .flatMap(({ tags }) => Object.entries<string[]>(tags))
          .map(([path, tags]) => registry.pushEach(path, ...tags)),
      );
      const apps = own.map(({ sourceType: type, annotations, live, namespace = 'argocd', source }, n) =>
        application({
          type,
          annotations,
          live,
          namespace,
          name: `case${n}`,
          source: { repoURL: repository.url, path: `case${n}`, ...source },
        }),
      );
      const cli = await deploy('cases', apps);

      const { results } = await cli.json('sweep');
      for (const [n, given] of own.entries()) {
        const { name, expect: expected } = given;
        const result = results.find(
          ({ application: key, alias }) => key.endsWith(`/case${n}`) && alias === 'app',
        );
        expect(result.outcome, `${name}: ${result.message}`).toBe(expected.outcome ?? 'updated');
        await expectFilesOfCase(given, repository.read);
      }
      expect(Object.values(outcomes(await cli.json('sweep')))).not.toContain('updated');
      expect(await repository.commits()).toHaveLength(2);
    });

    it('fails two Applications that disagree on a value, and makes one edit once they agree', async () => {
      const values = (tag) => `image:\n  name: ${SHOP}\n  tag: ${tag}\n`;
      const repository = await gitea.createRepository('shared', { 'app/values.yaml': values('1.0.0') });
      const sharing = (name, range) =>
        inGit('helmvalues', {
          name,
          type: 'Helm',
          source: { repoURL: repository.url },
          annotations: { 'image-list': `app=${SHOP}:${range}` },
        });
      const cli = await deploy('shared', [sharing('east', '1.x'), sharing('west', '*')]);

      const swept = await cli.json('sweep');
      expect(outcomes(swept)).toEqual({ 'argocd/east': 'target-conflict', 'argocd/west': 'target-conflict' });
      for (const { message } of swept.results)
        expect(message).toMatch(/argocd\/east.*argocd\/west|argocd\/west.*argocd\/east/);
      expect(await repository.commits()).toHaveLength(1);

      await annotate('argocd/west', { 'tagwire/image-list': `app=${SHOP}:1.x` });
      expect((await cli.json('sweep')).code).toBe(0);
      expect(await repository.read('app/values.yaml')).toBe(values('1.1.0'));
      expect(await repository.commits()).toHaveLength(2);
    });

    it('namesakes get an override file each, and carried parameters follow even while paused', async () => {
      const repository = await gitea.createRepository('overrides', { 'app/Chart.yaml': 'name: web\n' });
      const helm = (replicas) => ({ parameters: [{ name: 'replicas', value: replicas }] });
      const web = (namespace) =>
        inGit(undefined, { name: 'web', namespace, source: { repoURL: repository.url, helm: helm('3') } });
      const cli = await deploy('overrides', [web('argocd'), web('team-a')]);
      const valuesIn = async (name) =>
        parse(await repository.read(`app/.argocd-source-${name}.yaml`)).helm.parameters.map(
          ({ value }) => value,
        );

      expect(outcomes(await cli.json('sweep'))).toEqual({ 'argocd/web': 'updated', 'team-a/web': 'updated' });
      await annotate('team-a/web', { 'tagwire/pause': 'true' });
      await kube.patch('Application', 'team-a/web', { spec: { source: { helm: helm('5') } } });
      expect(outcomes(await cli.json('sweep'))).toEqual({
        'argocd/web': 'unchanged',
        'team-a/web': 'skipped',
      });
      expect(await valuesIn('web')).toEqual(['3', '2.0.0']);
      expect(await valuesIn('team-a_web')).toEqual(['5', '2.0.0']);
    });

    it('writes a ref source, a dry source and an Application’s manifest, and refuses a symlink', async () => {
      const texts = (tag) => ({
        'envs/prod.yaml': `image: {name: ${SHOP}, tag: ${tag}}\n`,
        'dry/pod.json': `{"kind": "Pod", "spec": {"containers": [{"image": "${SHOP}:${tag}"}]}}`,
        'apps/child.yaml': `kind: Application\nmetadata: {name: child}\nspec:\n  source:\n    helm:\n      values: |\n        image:\n          tag: ${tag}\n`,
      });
      const repository = await gitea.createRepository('sources', {
        ...texts('1.0.0'),
        'app/values.yaml': { mode: '120000', content: '../envs/prod.yaml' },
      });
      const home = { repoURL: repository.url, targetRevision: 'main' };
      const chart = { repoURL: 'file:///charts', chart: 'web', targetRevision: '1.3.1' };
      const sources = [
        { ...chart, helm: { valueFiles: ['$values/envs/prod.yaml'] } },
        { ...home, ref: 'values' },
      ];
      const sourceHydrator = {
        drySource: { ...home, path: 'dry' },
        syncSource: { targetBranch: 'out', path: 'shop' },
      };
      const cli = await deploy('sources', [
        inGit('helmvalues:/envs/prod.yaml', { name: 'ref', spec: { sources } }),
        inGit(undefined, { name: 'dry', spec: { sourceHydrator } }),
        inGit('application:apps/child.yaml', {
          name: 'child',
          spec: { source: chart },
          annotations: { 'git-repository': repository.url },
        }),
        inGit('helmvalues', { name: 'link', type: 'Helm', source: home }),
        application({ name: 'plugin', type: 'Plugin' }),
      ]);

      expect(outcomes(await cli.json('sweep'))).toEqual({
        'argocd/ref': 'updated',
        'argocd/dry': 'updated',
        'argocd/child': 'updated',
        'argocd/link': 'invalid-target',
        'argocd/plugin': 'skipped',
      });
      for (const [path, text] of Object.entries(texts('2.0.0')))
        expect(await repository.read(path)).toBe(text);
    });

    it('sets a plugin’s variable with force-update, though no pod runs the image', async () => {
      const env = [{ name: 'URL', value: '${ARGOCD_APP_NAME}' }];
      const idle = (name, more) =>
        application({
          name,
          live: [],
          source: { plugin: { env } },
          annotations: { 'tagwire/app.plugin.image-tag': 'TAG', ...more },
        });
      const cli = await deploy('plugins', [idle('idle', {}), idle('forced', { 'app.force-update': 'true' })]);
      expect(outcomes(await cli.json('sweep'))).toEqual({
        'argocd/idle': 'skipped',
        'argocd/forced': 'updated',
      });
      expect((await kube.get('Application', 'argocd/forced')).spec.source.plugin.env).toEqual([
        ...env,
        { name: 'TAG', value: '2.0.0' },
      ]);
    });

    it.each([
      ['list', { kustomize: { images: [`${SHOP}:1.0.0`] } }],
      ['block', { kustomize: { namePrefix: 'a-' } }],
      ['source', {}],
    ])('guards the %s against another writer, and lets a status write through', async (name, source) => {
      await deploy('guards', [application({ name, type: 'Kustomize', source })]);
      const key = `argocd/${name}`;
      const first = patchFor(await kube.get('Application', key), `1.1.0@${D1}`);
      await kube.patch('Application', key, { spec: { source: { kustomize: { images: ['redis:7'] } } } });
      await expect(kube.patch('Application', key, first)).rejects.toThrow(/answered 422/);

      const second = patchFor(await kube.get('Application', key), '1.1.0');
      await kube.patch('Application', key, { status: { health: { status: 'Progressing' } } });
      expect((await kube.patch('Application', key, second)).spec.source.kustomize.images).toEqual([
        'redis:7',
        `${SHOP}:1.1.0`,
      ]);
    });

    it('moves an Application through an ImageUpdater resource, and keeps its status true', async () => {
      const bare = (name) => {
        const app = application({ name, type: 'Helm' });
        return { ...app, metadata: { name, namespace: 'team-b' } };
      };
      const cli = await deploy('resource', [bare('shop-eu'), bare('shop-us'), bare('other')]);
      const images = [{ alias: 'app', imageName: `${SHOP}:1.x`, manifestTargets: { helm: { spec: 'ref' } } }];
      const resource = (name, namePattern) => ({
        kind: 'ImageUpdater',
        metadata: { namespace: 'team-b', name },
        spec: { applicationRefs: [{ namePattern, images }] },
      });
      const stored = () => kube.get('ImageUpdater', 'team-b/shops');
      const condition = ({ status }, type) => status.conditions.find((found) => found.type === type);
      await kube.create(resource('shops', 'shop-*'));

      expect(outcomes(await cli.json('sweep'))).toEqual({
        'team-b/shop-eu': 'updated',
        'team-b/shop-us': 'updated',
      });
      expect((await kube.get('Application', 'team-b/shop-eu')).spec.source.helm.parameters).toEqual([
        { name: 'ref', value: `${SHOP}:1.1.0`, forceString: true },
      ]);
      const first = await stored();
      expect(first.status).toMatchObject({
        observedGeneration: 1,
        applicationsMatched: 2,
        imagesManaged: 2,
        lastCheckedAt: expect.any(String),
        lastUpdatedAt: expect.any(String),
        recentUpdates: [{ alias: 'app', image: SHOP, newVersion: '1.1.0', applicationsUpdated: 2 }],
      });
      expect(condition(first, 'Ready').status).toBe('True');
      await cli.json('sweep');
      expect(await stored()).toEqual(first);

      await kube.create(resource('rival', 'shop-us'));
      expect(outcomes(await cli.json('sweep'))).toEqual({
        'team-b/shop-eu': 'unchanged',
        'team-b/shop-us': 'claimed-twice',
      });
      expect(condition(await stored(), 'Error')).toMatchObject({
        status: 'True',
        message: expect.stringContaining('team-b/rival'),
      });

      await kube.delete('ImageUpdater', 'team-b/rival');
      await cli.json('sweep');
      expect(condition(await stored(), 'Error').status).toBe('False');
    });
  },
);
