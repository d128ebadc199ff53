import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { generateKey } from 'openpgp';
import pLimit from 'p-limit';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { FUNCTIONS } from '../../infra/functions.ts';
import { openStackQueues, openStackStore } from '../../lib/runtime/aws/stack.ts';
import { manifestOf } from '../support/access.ts';
import { startBrowser } from '../support/browser.ts';
import { createAuthority } from '../support/certificates.ts';
import { startGitea } from '../support/gitea.ts';
import { base64, startKubernetes } from '../support/kubernetes.ts';
import { startMoto } from '../support/moto.ts';
import { eventually, freePort } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { startOffline } from '../support/serverless-offline.ts';
import { isAllowed, startCallRecorder } from '../support/stack-calls.ts';
import { deployToMoto, STACK } from '../support/stack-deployment.ts';
import { startOidcProvider } from '../support/oidc-provider.ts';
import { httpApiEvent, SCHEDULE_EVENT } from '../support/stack-lambda.ts';
import { copyCheckout, npm, writeConfig } from '../support/stack-package.ts';
import { emptyCluster } from '../support/stack-stand-in.ts';
import { startStandIn } from '../support/stand-in.ts';
import { lacks } from '../support/tools.ts';
import { ecrEvent } from '../support/webhook-samples.ts';
import { commandLine, watching } from '../support/world.ts';

const HOOK = 'webhook-secret-for-tests';
const TOKEN = 'status-token-for-tests';
const TOKENS = { sre: 'token-of-the-operators', other: 'token-of-another-team' };
const PORT = await freePort();
const SERVER = `http://127.0.0.1:${PORT}`;
const ECR = '123456789012.dkr.ecr.eu-west-1.amazonaws.com';
const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
const roleOf = (name) => `${STACK}-eu-west-1-${name}`;

describe.skipIf(lacks('moto_server', 'cfn-lint', 'kube-apiserver', 'gitea', 'docker-registry'))(
  'the packaged functions, deployed to moto',
  () => {
    let moto, kube, registry, gitea, repository, overSsh, recorder, stack, image, folder, provider, eks;
    let notifying = true;
    const sourceOf = async (key) => (await kube.get('Application', key)).spec.source;
    const shopImages = async () => (await sourceOf('team-a/shop')).kustomize.images;
    const logOf = async (name) => (await stack.sandbox(name)).output.stderr;

    /** API Gateway's part, one request at a time. */
    function startGateway() {
      const inTurn = pLimit(1);
      return startStandIn(async ({ method, url, headers, body }) => {
        if (!notifying) return {};
        const event = httpApiEvent(method, url.pathname, { headers, body });
        const { answer } = await inTurn(() => stack.invoke('webhook', event));
        return { status: answer.statusCode, body: answer.body };
      });
    }

    async function createApplications() {
      image = `${registry.host}/acme/shop`;
      const files = { 'cart/kustomization.yaml': 'resources: []\n' };
      [repository, overSsh] = [
        await gitea.createRepository('deploy', files),
        await gitea.createRepository('other', files),
      ];
      await kube.secret(
        'argocd/deploy',
        { url: repository.url, username: gitea.user, password: gitea.password },
        { argo: 'repository' },
      );
      await kube.secret(
        'argocd/other',
        { url: overSsh.sshUrl, sshPrivateKey: await gitea.addSshKey() },
        { argo: 'repository' },
      );
      await kube.configMap('argocd/argocd-cmd-params-cm', { 'application.namespaces': 'team-*' });
      await kube.create(watching('argocd/shop', `${image}:1.0.0`, { helm: true }));
      await kube.create(watching('team-a/shop', `${image}:1.0.0`));
      await kube.create(watching('argocd/cart', `${image}:1.0.0`, { repoURL: repository.url }));
      await kube.create(watching('team-a/cart', `${image}:1.0.0`, { repoURL: overSsh.sshUrl }));
      await kube.create(watching('argocd/on-ecr', `${ECR}/acme/ecr:1.0.0`));
      await registry.push('acme/ecr', '1.0.0');
    }

    async function configure() {
      const { privateKey } = await generateKey({ userIDs: [{ email: 'tagwire@example.com' }] });
      const secrets = {
        kubeconfig: readFileSync(kube.kubeconfig, 'utf8'),
        hooks: JSON.stringify({ lab: HOOK }),
        status: TOKEN,
        access: JSON.stringify({ ...TOKENS, oidc: provider.clientSecret }),
        signing: privateKey,
      };
      for (const [name, value] of Object.entries(secrets)) await moto.createSecret(`tagwire/${name}`, value);
      const { TopicArn } = await new SNSClient(moto.client).send(new CreateTopicCommand({ Name: 'deploys' }));
      writeFileSync(join(folder, 'ca.pem'), kube.ca);
      writeConfig(folder, {
        argocd: [
          { name: 'main', kubeconfig: 'secretsmanager:tagwire/kubeconfig' },
          { name: 'on-eks', eks: { name: 'production' } },
        ],
        registries: [
          { ...registry.entry, ca_file: 'ca.pem' },
          { prefix: ECR, api_url: registry.url, credentials: 'ecr' },
        ],
        git: {
          email: 'tagwire@example.com',
          knownHosts: gitea.knownHosts,
          signing: { method: 'openpgp', key: 'secretsmanager:tagwire/signing' },
        },
        webhooks: { lab: { type: 'distribution', secret: 'secretsmanager:tagwire/hooks#lab' } },
        clusters: { register: true, discover: [{ kind: 'cluster-api', namespaces: ['fleet'] }] },
        notifications: [{ type: 'sns', topicArn: TopicArn }],
        status: { token: 'secretsmanager:tagwire/status' },
        server: SERVER,
        access: {
          tokens: { sre: 'secretsmanager:tagwire/access#sre', other: 'secretsmanager:tagwire/access#other' },
          oidc: { ...provider.settings, clientSecret: 'secretsmanager:tagwire/access#oidc' },
          grants: [
            { who: ['token:sre', 'group:shop'], can: ['operate', 'approve', 'override', 'verify'] },
            { who: 'token:other', can: ['operate', 'approve'], applications: 'team-b/*' },
          ],
        },
        verifications: { e2e: { external: {} } },
        aws: { alarmEmails: 'ops@example.com', ecrAccounts: '444455556666' },
      });
    }

    beforeAll(async () => {
      const [gateway, authority] = [await startGateway(), await createAuthority()];
      folder = copyCheckout();
      provider = await startOidcProvider(SERVER);
      const notify = { url: `${gateway.url}/webhook/lab`, secret: HOOK };
      [moto, kube, registry, gitea] = await Promise.all([
        startMoto(),
        startKubernetes(),
        startRegistry({ notify }),
        startGitea(),
        npm(folder, ['run', 'build']),
      ]);
      eks = await startStandIn(emptyCluster, await authority.issue());
      recorder = await startCallRecorder(moto, {
        name: 'production',
        endpoint: eks.url,
        certificateAuthority: { data: base64(authority.ca) },
      });
      await configure();
      stack = await deployToMoto(folder, moto, recorder.url);
      await createApplications();
    });

    it('are deployed with their addresses printed', () => {
      expect(stack.printed).toMatch(/webhook lab: https:\/\/\S+\/webhook\/lab$/m);
      expect(stack.printed).toMatch(/status page: https:/);
      expect(stack.printed).toContain(`role/${roleOf('cluster-access')}`);
    });

    it("update two Applications and land signed commits over HTTP and SSH, on the registry's own notification", async () => {
      await registry.push('acme/shop', '1.1.0');
      const accepted = await eventually(async () =>
        (await logOf('webhook')).split('\n').find((line) => line.includes('"1.1.0"')),
      );
      await stack.drain();

      expect((await sourceOf('argocd/shop')).helm.parameters).toContainEqual({
        name: 'image.tag',
        value: '1.1.0',
        forceString: true,
      });
      expect(await shopImages()).toEqual([`${image}:1.1.0`]);
      expect(await repository.read('cart/.argocd-source-cart.yaml')).toContain(`${image}:1.1.0`);
      expect(await overSsh.read('cart/.argocd-source-team-a_cart.yaml')).toContain(`${image}:1.1.0`);
      expect(await repository.git('cat-file', 'commit', 'main')).toContain('BEGIN PGP SIGNATURE');

      const head = await repository.head();
      expect((await logOf('write')).split('\n').find((line) => line.includes(head))).toContain(
        JSON.parse(accepted).id,
      );
      expect((await stack.sandbox('write')).output.stdout).toContain('"PushToWrite"');
    });

    it('write nothing in a sweep after that, and count it as a success', async () => {
      const state = () =>
        Promise.all([kube.list('Application'), kube.list('Event'), repository.head(), overSsh.head()]);
      const before = await state();
      expect(await stack.invoke('sweep', SCHEDULE_EVENT)).not.toHaveProperty('error');
      await stack.drain();
      expect(await state()).toEqual(before);
      await eventually(async () =>
        (await stack.sandbox('sweep')).output.stdout.includes('"SweepsSucceeded":1'),
      );
    });

    it('repair a lost event in the next sweep', async () => {
      notifying = false;
      await registry.push('acme/shop', '1.2.0');
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
      expect(await shopImages()).toEqual([`${image}:1.2.0`]);
      expect(await repository.commits()).toHaveLength(3);
    });

    it('follow a push to ECR from its event', async () => {
      await registry.push('acme/ecr', '2.0.0');
      await stack.invoke(
        'ecr-event',
        ecrEvent({ 'repository-name': 'acme/ecr', 'image-tag': '2.0.0' }, { account: '123456789012' }),
      );
      await stack.drain();
      expect((await sourceOf('argocd/on-ecr')).kustomize.images).toEqual([`${ECR}/acme/ecr:2.0.0`]);
    });

    it('hand their work back when the deadline is near, and finish it later', async () => {
      vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
      await registry.push('acme/shop', '1.3.0');
      const push = {
        v: 1,
        kind: 'push',
        id: 'late',
        at: Date.now(),
        attempt: 0,
        sender: 'lab',
        repository: image,
      };
      await (await openStackQueues(STACK)).check([push]);
      const [checks, writes] = ['check', 'write'].map((name) =>
        stack.mappings.find(({ FunctionArn }) => FunctionArn.endsWith(name)),
      );

      await eventually(() => stack.deliver(checks, 1000), 'the push');
      expect(await stack.deliver(writes)).toBe(0);
      // Messages that follow earlier writes come due meanwhile, so only a wake shows that the push was checked.
      await eventually(async () => {
        await stack.deliver(checks);
        return stack.deliver(writes, 1000);
      }, 'the push to come round again');
      expect(await shopImages()).toEqual([`${image}:1.2.0`]);

      await eventually(async () => {
        await stack.drain();
        return (await shopImages())[0] === `${image}:1.3.0` && (await repository.commits()).length === 4;
      }, 'the rest to be done');
    });

    it('dead-letter a message that they cannot read', async () => {
      await stack.sqs.send(
        new SendMessageCommand({ QueueUrl: stack.queueUrl('checks'), MessageBody: '{"v":2}' }),
      );
      const dead = await eventually(async () => {
        await stack.drain();
        return (await stack.receive('checks-dead'))[0];
      }, 'a dead letter');
      expect(dead.Body).toBe('{"v":2}');
    });

    it('follow a rollout through the checks queue, and roll it back when it fails', async () => {
      notifying = true;
      const [key, name] = ['argocd/followed', `${registry.host}/acme/followed`];
      await registry.push('acme/followed', '1.0.0');
      await kube.create(watching(key, `${name}:1.0.0`, { settings: { rollback: '1m' } }));
      const showAsSynced = async (status) => {
        const [source, time] = [await sourceOf(key), new Date().toISOString()];
        const health = { status, lastTransitionTime: time };
        const sync = { status: 'Synced', comparedTo: { source, destination: {} } };
        await kube.patch('Application', key, {
          status: { health, sync, reconciledAt: time, summary: { images: source.kustomize.images } },
        });
      };
      const writes = (tag) =>
        eventually(
          async () => (await stack.drain(), (await sourceOf(key)).kustomize.images[0].endsWith(tag)),
          `${tag} to be written`,
        );
      await showAsSynced('Healthy');
      await registry.push('acme/followed', '1.1.0');
      await writes('1.1.0');
      await showAsSynced('Degraded');
      await writes('1.0.0');
      await eventually(
        async () => (await stack.sandbox('write')).output.stdout.includes('"Rollbacks":1'),
        'the metric',
      );
      await kube.delete('Application', key);
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
    });

    it('promote a version at the end of its soak, once a person has approved it', async () => {
      const [staging, production, name] = [
        'argocd/staging',
        'argocd/production',
        `${registry.host}/acme/promoted`,
      ];
      const settings = { 'promote-from': 'staging', soak: '3s', approval: 'minor' };
      const { metadata, status, ...upstream } = watching(staging, `${name}:1.1.0`);
      const health = { status: 'Healthy', lastTransitionTime: new Date().toISOString() };
      await kube.create({
        ...upstream,
        metadata: { ...metadata, annotations: {} },
        status: { ...status, health },
      });
      await kube.create(watching(production, `${name}:1.0.0`, { settings }));
      await registry.push('acme/promoted', '1.1.0');

      await eventually(async () => {
        await stack.drain();
        return (await logOf('check')).includes('awaiting-approval');
      }, 'the request');
      expect(
        (await commandLine({}, moto.env).run('approve', production, '1.1.0', '--stack', STACK)).code,
      ).toBe(0);
      await stack.drain();
      expect((await sourceOf(production)).kustomize.images).toEqual([`${name}:1.1.0`]);
      for (const key of [staging, production]) await kube.delete('Application', key);
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
    });

    it('carry out what a command stores with --stack, from a machine with no cluster login', async () => {
      const cli = commandLine({ registries: [registry.entry] }, { ...moto.env, TAGWIRE_ACTOR: 'sre' });
      const order = (...args) => cli.json(...args, '--stack', STACK);
      const writes = (tag) =>
        eventually(
          async () => (await stack.drain(), (await shopImages())[0] === `${image}:${tag}`),
          `${tag} to be written`,
        );

      let mistyped;
      void cli.run('pin', 'team-a/shop', '1.2.O', '--stack', STACK).then((ended) => (mistyped = ended));
      // The command waits for the answer of a check, which nothing but this runs.
      expect(await eventually(async () => (await stack.drain(), mistyped), 'the refusal')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('The nearest are 1.2.0'),
      });
      await order('pause', '--all');
      expect(await order('pin', 'team-a/shop', '1.2.0', '--reason', 'hotfix')).toMatchObject({
        code: 0,
        changed: true,
      });
      await writes('1.2.0');
      await order('unpin', 'team-a/shop');
      await order('resume', '--all');
      await writes('1.3.0');
      await order('rollback', 'team-a/shop');
      await eventually(
        async () => (await stack.drain(), (await shopImages())[0] !== `${image}:1.3.0`),
        'the rollback',
      );
      expect((await order('retry', 'team-a/shop')).lifted).toMatchObject([
        { application: 'team-a/shop', version: '1.3.0' },
      ]);
      await writes('1.3.0');
      expect((await order('status', 'team-a/shop')).history).toContainEqual(
        expect.objectContaining({ reason: 'pinned', actor: 'sre', note: 'hotfix' }),
      );
    });

    it('let a person sign in by OIDC, approve, pin and roll back in the console, and nobody else', async () => {
      const [key, name] = ['argocd/guarded', `${registry.host}/acme/guarded`];
      const ask = async (method, url, options = {}) =>
        (await stack.invoke('status', httpApiEvent(method, url, options))).answer;
      const cookiesOf = (answer) => answer.cookies.map((cookie) => cookie.split(';')[0]);
      const writes = (tag) =>
        eventually(
          async () => (await stack.drain(), (await sourceOf(key)).kustomize.images[0] === `${name}:${tag}`),
          `${tag} to be written`,
        );
      notifying = false;
      for (const tag of ['1.0.0', '1.0.1', '1.1.0']) await registry.push('acme/guarded', tag);
      await kube.create(watching(key, `${name}:1.0.0`, { settings: { approval: 'always' } }));
      expect((await ask('POST', '/api/sweep', { headers: bearer(TOKENS.sre) })).statusCode).toBe(202);

      const begun = await ask('GET', '/login');
      const back = await provider.signIn(begun.headers.location, 'release@example.com');
      const cookies = cookiesOf(await ask('GET', `/callback${back.search}`, { cookies: cookiesOf(begun) }));
      const link = await eventually(async () => {
        await stack.drain();
        return /href="\.(\/act\?action=approve[^"]+1\.1\.0[^"]+)"/.exec(
          (await ask('GET', '/approvals', { cookies })).body,
        )?.[1];
      }, 'the request');
      async function submit(url, fields = {}) {
        const form = (await ask('GET', url, { cookies })).body;
        const hidden = [...form.matchAll(/type="hidden" name="(\w+)" value="([^"]+)"/g)].map((found) =>
          found.slice(1),
        );
        const body = new URLSearchParams([
          ...hidden,
          ...Object.entries({ ...fields, reason: 'release day' }),
        ]).toString();
        expect((await ask('POST', url, { cookies, body })).statusCode).toBe(303);
      }

      const refusals: number[] = [];
      for (const headers of [{}, bearer(TOKEN), bearer(TOKENS.other)])
        refusals.push(
          (await ask('POST', `/api/applications/${key}/approve`, { headers, body: '{"version":"1.1.0"}' }))
            .statusCode,
        );
      expect(refusals).toEqual([401, 403, 404]);
      await submit(link.replaceAll('&amp;', '&'));
      await writes('1.1.0');
      await submit(`/act?action=pin&name=${key}`, { other: '1.0.1' });
      await writes('1.0.1');
      await submit(`/act?action=rollback&name=${key}`);
      await writes('1.0.0');
      for (const action of ['pause', 'retry', 'resume'])
        expect(
          (await ask('POST', `/api/applications/${key}/${action}`, { headers: bearer(TOKENS.sre) }))
            .statusCode,
        ).toBe(202);
      expect(await logOf('status')).toMatch(/"action":"rollback".*"actor":"release@example.com"/);

      await stack.drain();
      await kube.delete('Application', key);
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
    });

    it.skipIf(lacks('chromium'))('serve a browser through the routes of API Gateway', async () => {
      const [keys, name] = [['argocd/shown-eu', 'argocd/shown-us'], `${registry.host}/acme/shown`];
      const deployed = await stack.unpacked('status');
      const [browser, offline] = await Promise.all([
        startBrowser(),
        startOffline('status', { ...deployed, port: PORT }),
      ]);
      notifying = false;
      await registry.pushEach('acme/shown', '1.0.0', '1.1.0');
      for (const key of keys)
        await kube.create(watching(key, `${name}:1.0.0`, { settings: { approval: 'always' } }));
      const sweep = () => stack.invoke('sweep', SCHEDULE_EVENT).then(() => stack.drain());
      await sweep();

      const context = await browser.newContext();
      context.setDefaultTimeout(120_000);
      const [page, lateTab] = [await context.newPage(), await context.newPage()];
      /** A preview waits for a check, so the queues are delivered meanwhile. */
      async function openForm(tab, label) {
        await tab.goto(`${SERVER}/approvals?q=shown`);
        await tab.getByRole('link', { name: label }).click({ noWaitAfter: true });
        await eventually(async () => (await stack.drain(), tab.url().includes('/answer')), 'the form');
        await tab.getByLabel('Reason').fill('release day');
      }
      await page.goto(`${SERVER}/approvals?q=shown`);
      await page.getByRole('link', { name: 'Sign in with 127.0.0.1' }).click();
      await page.getByLabel('Address').fill('release@example.com');
      await page.keyboard.press('Enter');
      await page.waitForURL(`${SERVER}/approvals?q=shown`);
      await openForm(lateTab, 'Reject…');
      await openForm(page, 'Approve in 2…');
      await page.keyboard.press('Enter');
      await page.getByText('Approved in 2 of 2 Applications').waitFor();
      for (const key of keys)
        await eventually(
          async () => (await stack.drain(), (await sourceOf(key)).kustomize.images[0] === `${name}:1.1.0`),
        );
      await lateTab.keyboard.press('Enter');
      await lateTab.getByText('Rejected in 0 of 2 Applications').waitFor();

      const status = { summary: { images: [`${name}:1.1.0`] }, health: { status: 'Degraded' } };
      await kube.patch('Application', keys[0], { status });
      await sweep();
      await page.goto(`${SERVER}/application?name=${keys[0]}`);
      expect(await page.locator('.watch').innerText()).toMatch(
        /1\.1\.0 is not healthy[^]*Degraded[^]*Roll back to 1\.0\.0/,
      );
      await page.goto(`${SERVER}/activity?person=release`);
      const csv = await page.request.get(
        `${SERVER}/${await page.getByRole('link', { name: 'CSV' }).getAttribute('href')}`,
      );
      expect(await csv.text()).toMatch(/argocd\/shown-us,approved,.*release day/);

      await page.goto(`${SERVER}/account`);
      const [, token] = /TAGWIRE_TOKEN=(\S+)/.exec((await page.locator('pre').textContent())!)!;
      const asPerson = async () =>
        (await fetch(`${SERVER}/api/audit?limit=1`, { headers: bearer(token) })).status;
      expect(await asPerson()).toBe(200);
      await page.getByRole('button', { name: 'Sign out' }).click();
      await page.getByText('You have signed out').waitFor();
      expect(await asPerson()).toBe(401);

      await Promise.all([
        browser.close(),
        offline.stop(),
        ...keys.map((key) => kube.delete('Application', key)),
      ]);
      await sweep();
    });

    it('promote on a verdict from a token', async () => {
      const name = `${registry.host}/acme/tested`;
      for (const tag of ['1.0.0', '1.1.0']) await registry.push('acme/tested', tag);
      await kube.create(watching('argocd/tested', `${name}:1.1.0`, { settings: { verify: 'e2e' } }));
      await kube.create(
        watching('argocd/after-test', `${name}:1.0.0`, { settings: { 'promote-from': 'tested' } }),
      );
      const ask = async (method, url, body?) =>
        (await stack.invoke('status', httpApiEvent(method, url, { headers: bearer(TOKENS.sre), body })))
          .answer;
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await eventually(
        async () => (
          await stack.drain(),
          (await ask('GET', '/api/status?application=after-test')).body.includes('has yet to pass e2e')
        ),
        'the wait',
      );
      const verdict = JSON.stringify({ version: '1.1.0', name: 'e2e', result: 'pass' });
      expect((await ask('POST', '/api/applications/argocd/tested/verdict', verdict)).statusCode).toBe(202);
      await eventually(
        async () => (
          await stack.drain(),
          (await sourceOf('argocd/after-test')).kustomize.images[0] === `${name}:1.1.0`
        ),
        'the promotion',
      );

      for (const key of ['argocd/tested', 'argocd/after-test']) await kube.delete('Application', key);
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
    });

    it('register a cluster that they discover', async () => {
      const labels = { 'cluster.x-k8s.io/cluster-name': 'edge' };
      const value = kube.kubeconfigFor().replace('127.0.0.1', 'localhost');
      await kube.secret('fleet/edge-kubeconfig', { value }, { type: 'cluster.x-k8s.io/secret', labels });
      expect(await stack.invoke('clusters', SCHEDULE_EVENT)).not.toHaveProperty('error');
      const types = (await kube.list('Secret', 'argocd')).map(
        ({ metadata }) => metadata.labels['argocd.argoproj.io/secret-type'],
      );
      expect(types).toContain('cluster');
    });

    it('show the same status on the page and to the command line', async () => {
      const get = async (headers) =>
        (await stack.invoke('status', httpApiEvent('GET', '/api/status', { headers }))).answer;
      expect((await get({})).statusCode).toBe(401);
      const { results, senders } = JSON.parse((await get(bearer(TOKEN))).body);
      expect(results).toHaveLength(5);
      expect(Object.keys(senders).sort()).toEqual(['ecr-event', 'lab']);
      expect((await commandLine({}, moto.env).json('status', '--stack', STACK)).results).toEqual(results);
      await expect(openStackStore('tagwire-prod')).rejects.toThrow(/tagwire-prod.*AWS_REGION/);
    });

    it("update a chart from an index with Argo CD's secret, and one from ECR on its event", async () => {
      const body = 'entries:\n  web:\n  - version: 1.1.0\n    urls: [web.tgz]\n';
      const index = await startStandIn(({ headers }) =>
        headers.authorization === `Basic ${base64('me:index-password')}`
          ? { headers: { etag: '"1"' }, body }
          : { status: 401 },
      );
      await kube.secret(
        'argocd/index',
        { url: index.url, username: 'me', password: 'index-password' },
        { argo: 'repository' },
      );
      for (const [name, repoURL] of Object.entries({ indexed: index.url, pushed: `${ECR}/charts` })) {
        const source = { repoURL, chart: 'web', targetRevision: '1.0.0' };
        await kube.create(
          manifestOf(`argocd/${name}`, { annotations: { 'tagwire/chart-list': 'web' }, source }),
        );
      }
      await registry.push('charts/web', '1.2.0', { isChart: true });
      await stack.invoke(
        'ecr-event',
        ecrEvent({ 'repository-name': 'charts/web', 'image-tag': '1.2.0' }, { account: '123456789012' }),
      );
      await stack.drain();
      expect((await sourceOf('argocd/pushed')).targetRevision).toBe('1.2.0');

      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
      expect((await sourceOf('argocd/indexed')).targetRevision).toBe('1.1.0');
      const listings = index.requests.filter(({ url }) => url.pathname === '/index.yaml');
      expect(listings.map(({ headers }) => headers['if-none-match'])).toContain('"1"');
    });

    it('look up a destination that is an EKS ARN, for its pull secret', async () => {
      const server = 'arn:aws:eks:eu-west-1:123456789012:cluster/spoke';
      await kube.secret('argocd/spoke', { name: 'spoke', server }, { argo: 'cluster' });
      const app = watching('argocd/on-spoke', `${image}:1.0.0`, {
        settings: { 'pull-secret': 'pullsecret:shop/regcred' },
      });
      await kube.create({ ...app, spec: { ...app.spec, destination: { server, namespace: 'shop' } } });
      await stack.invoke('sweep', SCHEDULE_EVENT);
      await stack.drain();
      await Promise.all([
        kube.delete('Application', 'argocd/on-spoke'),
        kube.delete('Secret', 'argocd/spoke'),
      ]);

      expect(recorder.calls.find(({ resource }) => resource === server)).toMatchObject({
        role: roleOf('cluster-access'),
      });
      expect(eks.requests.map(({ url }) => url.pathname)).toContain(
        '/api/v1/namespaces/shop/secrets/regcred',
      );
    });

    it('fail the invocation of a sweep that cannot list', async () => {
      const refused = {
        SecretId: 'tagwire/kubeconfig',
        SecretString: kube.kubeconfigFor({ token: 'no-longer-valid' }),
      };
      await new SecretsManagerClient(moto.client).send(new PutSecretValueCommand(refused));
      const sweep = await stack.coldStart('sweep');
      expect((await sweep.invoke(SCHEDULE_EVENT)).error).toContain('Cannot sweep the instance "main"');
      expect((await sweep.stop()).stdout).not.toContain('SweepsSucceeded');
    });

    it('made no AWS call that their roles do not allow', async () => {
      const calls = [...new Map(recorder.calls.map((call) => [JSON.stringify(call), call])).values()];
      const verdicts = await Promise.all(calls.map((call) => isAllowed(moto, call)));
      expect(calls.filter((_, index) => !verdicts[index])).toEqual([]);

      expect(new Set(calls.map(({ role }) => role))).toEqual(
        new Set([...FUNCTIONS, 'cluster-access'].map(roleOf)),
      );
      expect(calls.map(({ action }) => action)).toEqual(
        expect.arrayContaining([
          'sqs:SendMessage',
          'dynamodb:BatchWriteItem',
          'sns:Publish',
          'ecr:GetAuthorizationToken',
          'eks:DescribeCluster',
        ]),
      );
    });

    it('could not make the calls of one another', async () => {
      const callOf = (name, pattern) =>
        recorder.calls.find(
          ({ role, action, resource, partitions }) =>
            role === roleOf(name) && pattern.test(`${action} ${resource} ${partitions}`),
        );
      const borrowed = [
        ['webhook', callOf('check', /kubeconfig/)],
        ['webhook', callOf('check', /writes\.fifo/)],
        ['check', callOf('write', /signing/)],
        ['status', callOf('check', /BatchWriteItem.*pending#/)],
        ['status', callOf('write', /(BatchWriteItem|PutItem).*statuses/)],
        ['status', callOf('check', /writes\.fifo/)],
        ['status', callOf('check', /kubeconfig/)],
      ];
      for (const [name, call] of borrowed)
        expect(await isAllowed(moto, { ...call, role: roleOf(name) }), call.resource).toBe(false);
    });
  },
);
