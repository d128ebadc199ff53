import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { dockerConfig, requiringLogin } from '../support/access.ts';
import { startGateway } from '../support/gateway.ts';
import { startGitea } from '../support/gitea.ts';
import { applyRbac, tagwireKubeconfig } from '../support/kubernetes-rbac.ts';
import { OPEN_PROJECT, startKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { freePort } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { lacks } from '../support/tools.ts';
import { commandLine, watching } from '../support/world.ts';

const LOGIN = 'bot:registry-password';

describe.skipIf(lacks('kube-apiserver', 'etcd', 'docker-registry', 'gitea', 'git', 'openssl'))(
  'from nothing to a working set-up',
  () => {
    let hub: Kubernetes;
    let gateway, gitea, repository;

    beforeAll(async () => {
      const registry = await startRegistry();
      [hub, gitea] = await Promise.all([
        startKubernetes(),
        startGitea(),
        registry.pushEach('shop', '1.0.0', '1.1.0'),
      ]);
      gateway = await startGateway(registry.url);
      gateway.intercept = requiringLogin(LOGIN);
      const image = `${gateway.host}/shop:1.0.0`;
      repository = await gitea.createRepository('deploy', {
        'values/values.yaml': `image:\n  name: ${gateway.host}/shop\n  tag: 1.0.0\n`,
      });

      const entry = {
        name: 'Ours',
        prefix: gateway.host,
        api_url: gateway.url,
        credentials: 'pullsecret:argocd/regcred',
        ping: 'yes',
      };
      await hub.configMap('updater/argocd-image-updater-config', {
        'registries.conf': stringify({ registries: [entry] }),
        'git.user': 'Updater',
        interval: '2m',
      });
      await hub.configMap('argocd/argocd-cmd-params-cm', { 'application.namespaces': 'team-a' });
      await hub.secret('argocd/regcred', { ...dockerConfig({ [gateway.host]: LOGIN }), login: LOGIN });
      await hub.secret(
        'argocd/repo',
        { url: repository.url, username: gitea.user, password: gitea.password },
        { argo: 'repository' },
      );
      await hub.project('tenant', { ...OPEN_PROJECT, destinations: [{ server: '*', namespace: 'shop' }] });
      await hub.create(watching('argocd/plain', image, {}));
      await hub.create(
        watching('argocd/variable', image, { settings: { 'pull-secret': 'env:REGISTRY_LOGIN' } }),
      );
      const settings = { 'pull-secret': 'secret:argocd/regcred#login', 'write-back-target': 'helmvalues' };
      await hub.create(
        watching('team-a/values', image, {
          settings,
          project: 'tenant',
          repoURL: repository.url,
          helm: true,
        }),
      );
    });

    function emptyFolder(env = { KUBECONFIG: hub.kubeconfig, REGISTRY_LOGIN: LOGIN }) {
      const cli = commandLine({}, env);
      const file = join(cli.folder, 'tagwire.yaml');
      rmSync(file);
      return { ...cli, file, written: () => parse(readFileSync(file, 'utf8')) };
    }

    describe('init', () => {
      it("imports Image Updater's settings, and writes the allow entries with which every Application moves", async () => {
        const cli = emptyFolder();
        const { code, stdout } = await cli.run('init');
        expect([code, stdout]).toEqual([
          0,
          expect.stringMatching(/3 images to watch[^]*Needs a hand:[^]*env:REGISTRY_LOGIN must exist/),
        ]);
        expect(cli.written()).toEqual({
          argocd: [
            { name: 'main', namespace: 'argocd', kubeconfig: `file:${hub.kubeconfig}`, context: 'test' },
          ],
          registries: [
            {
              name: 'Ours',
              prefix: gateway.host,
              api_url: gateway.url,
              credentials: 'pullsecret:argocd/regcred',
              ping: 'yes',
            },
          ],
          git: { user: 'Updater' },
          sweep: { interval: '2m' },
          allow: [
            { projects: ['default'], references: ['env:REGISTRY_LOGIN'], hosts: [gateway.host] },
            { projects: ['tenant'], references: ['secret:argocd/regcred#login'], hosts: [gateway.host] },
            { projects: ['tenant'], paths: ['values/values.yaml'] },
          ],
        });
        expect(
          ['serverless.yml', 'rbac/argocd-cluster.yaml'].filter(
            (name) => !existsSync(join(cli.folder, name)),
          ),
        ).toEqual([]);
        expect((await cli.json('sweep', '--dry-run')).results.map(({ outcome }) => outcome)).toEqual(
          Array(3).fill('would-update'),
        );
      });

      it('for a cluster, writes a configuration that a pod can use, and tells how to install the chart', async () => {
        const cli = emptyFolder();
        const { code, stdout } = await cli.run('init', '--for', 'cluster');
        expect([code, cli.written().argocd]).toEqual([0, [{ name: 'main', namespace: 'argocd' }]]);
        expect(existsSync(join(/helm upgrade --install tagwire (\S+)/.exec(stdout)![1], 'Chart.yaml'))).toBe(
          true,
        );
        expect(stdout).not.toMatch(/serverless|Lambda cannot/);
        expect(existsSync(join(cli.folder, 'serverless.yml'))).toBe(false);
      });

      it('overwrites nothing', async () => {
        const cli = emptyFolder();
        writeFileSync(join(cli.folder, 'package.json'), 'mine');
        await cli.run('init');
        writeFileSync(cli.file, 'edited');
        expect(await cli.run('init')).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('overwrites nothing'),
        });
        expect(
          [cli.file, join(cli.folder, 'package.json')].map((path) => readFileSync(path, 'utf8')),
        ).toEqual(['edited', 'mine']);
      });

      it('leaves a start when there is no kubeconfig', async () => {
        const cli = emptyFolder({});
        expect(await cli.json('init')).toMatchObject({
          code: 0,
          imported: false,
          notes: [expect.stringContaining('There is no kubeconfig')],
        });
        expect(cli.written()).toEqual({ argocd: [{ name: 'main', namespace: 'argocd' }] });
      });

      it('leaves nothing after a mistyped context', async () => {
        const cli = emptyFolder();
        expect(await cli.run('init', '--context', 'tset')).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('"test"'),
        });
        expect(existsSync(cli.file)).toBe(false);
      });
    });

    describe('doctor', () => {
      const problemsOf = ({ checks }) =>
        checks
          .filter(({ status }) => status !== 'ok')
          .map(({ status, area, subject }) => `${status} ${area} ${subject}`);
      async function doctorWith(env = {}, entry = {}) {
        const settings = {
          argocd: { kubeconfig: await tagwireKubeconfig(hub) },
          registries: [
            {
              prefix: gateway.host,
              api_url: gateway.url,
              credentials: 'pullsecret:argocd/regcred',
              ...entry,
            },
          ],
          allow: [{ projects: '*', references: '*', hosts: '*' }],
          webhooks: { generic: { secret: 'env:HOOK' } },
        };
        return commandLine(settings, { REGISTRY_LOGIN: LOGIN, HOOK: 'a-long-enough-webhook-secret', ...env });
      }

      it('names each right that is missing, and the manifest that grants it', async () => {
        const cli = await doctorWith();
        const withNone = await cli.json('doctor');
        expect([withNone.code, problemsOf(withNone)]).toEqual([
          1,
          expect.arrayContaining([
            'failed instance main',
            'failed rbac patch applications',
            'warning rbac create events',
          ]),
        ]);
        expect(withNone.checks.find(({ subject }) => subject === 'list appprojects')).toMatchObject({
          message: 'Denied in argocd.',
          fix: 'Apply rbac/argocd-cluster.yaml.',
        });
      });

      it('names the manifest for other namespaces when only that for Argo CD’s own is applied, as a sweep does', async () => {
        await applyRbac(hub, 'argocd-cluster');
        const cli = commandLine({
          argocd: { kubeconfig: await tagwireKubeconfig(hub), applicationNamespaces: ['team-*'] },
        });
        const [doctor, sweep] = await Promise.all([cli.json('doctor'), cli.json('sweep', '--dry-run')]);
        const message = expect.stringContaining('rbac/any-namespace.yaml');
        expect(doctor.checks).toContainEqual(
          expect.objectContaining({ area: 'rbac', status: 'failed', message }),
        );
        expect(sweep.results).toContainEqual(
          expect.objectContaining({ application: 'team-*/*', reason: 'cluster-refused', message }),
        );
      });

      it('passes a sound set-up with the shipped RBAC, and changes nothing', async () => {
        for (const name of ['argocd-cluster', 'any-namespace', 'workloads']) await applyRbac(hub, name);
        const state = async () => [
          await repository.head(),
          await repository.branches(),
          await hub.list('Application'),
          await hub.list('Event', 'argocd'),
        ];
        const before = await state();
        const cli = await doctorWith();
        const answer = await cli.json('doctor');
        expect([answer.code, problemsOf(answer)]).toEqual([0, []]);
        expect(new Set(answer.checks.map(({ area }) => area))).toEqual(
          new Set(['secret', 'instance', 'rbac', 'cluster', 'registry', 'git']),
        );
        expect((await cli.run('doctor')).stdout).toMatch(
          /^ok +git +\S+deploy.git +Can be pushed to: Argo CD's secret argocd\/repo/m,
        );
        expect(await state()).toEqual(before);
      });

      it('finds every broken login, secret and destination at once, each with a fix and without its value', async () => {
        const { sha1: readOnly } = await gitea.api('POST', `/users/${gitea.user}/tokens`, {
          name: 'reader',
          scopes: ['read:repository'],
        });
        await hub.secret(
          'argocd/repo',
          { url: repository.url, username: gitea.user, password: readOnly },
          { argo: 'repository' },
        );
        await hub.secret(
          'argocd/down',
          { name: 'down', server: `https://127.0.0.1:${await freePort()}` },
          { argo: 'cluster' },
        );
        await hub.patch('Application', 'argocd/plain', {
          spec: { destination: { server: null, name: 'down' } },
        });
        await hub.create(
          watching('argocd/typo', `${gateway.host}/shop:1.0.0`, { settings: { 'update-strategy': 'semvr' } }),
        );

        const cli = await doctorWith(
          { REGISTRY_LOGIN: 'bot:wrong-password', HOOK: '' },
          { credentials: 'pullsecret:argocd/gone' },
        );
        const answer = await cli.json('doctor');
        expect([answer.code, problemsOf(answer)]).toEqual([
          1,
          [
            'failed secret webhooks.generic.secret',
            'failed application argocd/typo (app)',
            'failed cluster down',
            `failed registry ${gateway.host}`,
            `failed registry ${gateway.host}/shop`,
            `failed registry ${gateway.host}/shop`,
            `failed git ${repository.url}`,
          ],
        ]);
        const { stdout, stderr } = await cli.run('doctor');
        expect(stdout.match(/^ {2}Fix: \w/gm)).toHaveLength(7);
        expect(`${stdout}${stderr}${JSON.stringify(answer)}`).not.toMatch(
          new RegExp(`wrong-password|registry-password|${readOnly}`),
        );
      });
    });
  },
);
