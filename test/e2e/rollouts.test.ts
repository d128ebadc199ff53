import { beforeAll, describe, expect, it } from 'vitest';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { createSigner } from '../support/cosign.ts';
import { startGateway } from '../support/gateway.ts';
import { startGitea } from '../support/gitea.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { startMoto } from '../support/moto.ts';
import { testClock } from '../support/platform.ts';
import { tempFolder } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { giveOrderTo } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { commandLine, inProcess, watching } from '../support/world.ts';

// A Monday, 10:00 in Berlin.
const START = Date.parse('2027-01-04T09:00:00Z');

describe.skipIf(lacks('kube-apiserver', 'gitea', 'docker-registry', 'moto_server', 'cosign'))(
  'rollouts',
  () => {
    let kube, registry, gateway, gitea, repository, moto, signer, stranger;
    let count = 0;

    beforeAll(async () => {
      [kube, registry, gitea, moto] = await Promise.all([
        startKubernetes(),
        startRegistry(),
        startGitea(),
        startMoto(),
      ]);
      [gateway, signer, stranger] = await Promise.all([
        startGateway(registry.url),
        createSigner(),
        createSigner(),
      ]);
      repository = await gitea.createRepository('deploy');
      const login = { url: repository.url, username: gitea.user, password: gitea.password };
      await kube.secret('argocd/deploy', login, { argo: 'repository' });
      await kube.secret('argocd/cosign', { 'cosign.pub': signer.publicKey, junk: 'not a key' });
    });

    /** A new Application on 1.0.0, with an image, a clock and a store of its own. */
    async function scene(storeKind, method, settings = {}, { more = {}, ...spec }: any = {}) {
      const name = `app-${++count}`;
      const [key, image, file] = [
        `argocd/${name}`,
        `registry.test/${name}`,
        `${name}/.argocd-source-${name}.yaml`,
      ];
      const repoURL = method === 'git' ? repository.url : undefined;
      const manifest = watching(key, `${image}:1.0.0`, { settings, repoURL, labels: { name }, ...spec });
      await kube.create(manifest);
      await registry.push(name, '1.0.0');

      const [clock, state] = [testClock(START), tempFolder('state')];
      const store =
        storeKind === 'DynamoDB'
          ? await moto.createStore(clock)
          : createLocalStore(new StateFolder(state), clock);
      const receiver = await startStandIn(() => ({ body: 'ok' }));
      const config = {
        argocd: [{ kubeconfig: `file:${kube.kubeconfig}`, selector: `name=${name}` }],
        registries: [{ prefix: 'registry.test', api_url: gateway.url }],
        notifications: [{ type: 'slack', url: 'env:SLACK' }],
        ...more,
      };
      const tagwire = inProcess(config, { clock, store, env: { SLACK: receiver.url } });
      const setStatus = (tag, status) =>
        kube.patch('Application', key, {
          status: {
            summary: { images: [`${image}:${tag}`] },
            health: { status, lastTransitionTime: new Date(clock.now()).toISOString() },
          },
        });
      const text = async () =>
        repoURL
          ? await repository.read(file)
          : (await kube.get('Application', key)).spec.source.kustomize.images[0];

      return {
        name,
        key,
        clock,
        state,
        config,
        setStatus,
        receiver,
        push: (tag, options?) => registry.push(name, tag, options),
        sweep: async (changes = {}) => (await tagwire.sweep(changes))[0],
        annotate: (setting, value) =>
          kube.patch('Application', key, { metadata: { annotations: { [`tagwire/${setting}`]: value } } }),
        written: async () => new RegExp(`${image}:([\\w.@:-]+)`).exec((await text()) ?? '')?.[1] ?? '1.0.0',
        /** As a person, or an owner, would. */
        undo: (branch?) =>
          repoURL
            ? repository.commit({ [file]: null }, { branch })
            : kube.patch('Application', key, { spec: manifest.spec }),
        retry: async () =>
          (
            await giveOrderTo({ platform: tagwire.platform, store }, 'retry', {
              application: key,
              actor: 'tester',
            })
          ).changes,
        messages: () => receiver.requests.map(({ body }) => body.toString()),
        events: async () =>
          (await kube.list('Event', 'argocd')).filter(({ involvedObject }) => involvedObject.name === name),
      };
    }

    describe.each(['the local store', 'DynamoDB'])('on %s', (store) => {
      describe.each(['argocd', 'git'])('written by %s', (method) => {
        it('min-age goes by when a digest was first seen, never by its build date', async () => {
          const app = await scene(store, method, { 'min-age': '24h' });
          await app.push('1.1.0', { created: '2020-01-01T00:00:00Z' });
          expect(await app.sweep()).toMatchObject({
            outcome: 'skipped',
            reason: 'too-young',
            to: '1.1.0',
            message: expect.stringContaining('due at 2027-01-05T09:0'),
          });
          app.clock.advance(20 * HOUR);
          await app.push('1.2.0');
          expect((await app.sweep({ dryRun: true })).reason).toBe('too-young');
          await app.sweep();

          app.clock.advance(5 * HOUR);
          expect(await app.sweep()).toMatchObject({ outcome: 'updated', to: '1.1.0' });
          // The tag is old enough by now, but the image behind it is new.
          await app.push('1.2.0');
          app.clock.advance(20 * HOUR);
          expect((await app.sweep()).reason).toBe('too-young');
          app.clock.advance(25 * HOUR);
          await app.sweep();
          expect(await app.written()).toBe('1.2.0');
        });

        it('pause and window hold for an image, an Application and everything', async () => {
          const app = await scene(store, method, {
            'app.pause': 'true',
            window: 'Mon 22:00-02:00 Europe/Berlin; Sat',
          });
          await app.push('1.1.0');
          expect((await app.sweep()).reason).toBe('paused');
          await app.annotate('app.pause', null);
          expect(await app.sweep({ dryRun: true })).toMatchObject({
            outcome: 'skipped',
            reason: 'outside-window',
            to: '1.1.0',
          });

          app.clock.set('2027-01-05T00:30:00Z');
          expect((await app.sweep({ pause: true })).reason).toBe('paused');
          expect((await app.sweep({ window: 'Wed' })).reason).toBe('outside-window');
          expect(await app.written()).toBe('1.0.0');
          await app.sweep({ window: 'Tue' });
          expect(await app.written()).toBe('1.1.0');
        });

        it('rolls back outside the window, never chains, and holds the bad version until a newer one', async () => {
          const app = await scene(store, method, { rollback: '15m', window: 'Mon 09:00-09:05' });
          await app.push('1.1.0');
          await app.sweep();
          app.clock.advance(10 * MINUTE);
          await app.setStatus('1.0.0', 'Degraded');
          expect((await app.sweep()).outcome, 'it does not run the new image yet').toBe('unchanged');
          await app.setStatus('1.1.0', 'Degraded');
          app.clock.advance(10 * MINUTE);
          expect(await app.sweep({ dryRun: true })).toMatchObject({
            outcome: 'would-update',
            reason: 'rolled-back',
          });
          expect(await app.sweep()).toMatchObject({
            outcome: 'updated',
            reason: 'rolled-back',
            from: '1.1.0',
            to: '1.0.0',
          });
          expect(app.messages().at(-1)).toMatch(/rolled back/i);

          await app.setStatus('1.0.0', 'Degraded');
          app.clock.set('2027-01-11T09:00:00Z');
          expect(await app.sweep()).toMatchObject({ outcome: 'skipped', reason: 'reverted' });
          expect(await app.written()).toBe('1.0.0');

          await app.push('1.1.1');
          await app.sweep();
          await app.setStatus('1.1.1', 'Degraded');
          await app.sweep();
          expect(await app.written(), 'it was Degraded before this update').toBe('1.1.1');
        });

        it('does not roll back after the period, and tries a rolled-back version again on retry', async () => {
          const app = await scene(store, method, { rollback: '15m' });
          await app.push('1.1.0');
          await app.sweep();
          await app.setStatus('1.1.0', 'Degraded');
          await app.sweep();
          await app.setStatus('1.0.0', 'Healthy');
          expect(await app.retry()).toMatchObject([{ version: { tag: '1.1.0' } }]);
          expect((await app.sweep()).to).toBe('1.1.0');

          app.clock.advance(16 * MINUTE);
          await app.setStatus('1.1.0', 'Degraded');
          expect((await app.sweep()).outcome).toBe('unchanged');
        });
      });

      it.each(['tag', 'bundle'])(
        'writes the best version that is signed in the %s form, by its digest',
        async (form) => {
          const app = await scene(store, form === 'tag' ? 'argocd' : 'git', {
            'cosign-key': 'secret:argocd/cosign#cosign.pub',
          });
          const [signed, wronglySigned, attested] = [
            await app.push('1.1.0'),
            await app.push('1.2.0'),
            await app.push('1.3.0'),
          ];
          expect((await app.sweep({ dryRun: true })).reason).toBe('unsigned');
          expect(await app.sweep()).toMatchObject({ outcome: 'skipped', reason: 'unsigned' });
          const at = (digest) => `${registry.host}/${app.name}@${digest}`;
          await Promise.all([
            signer.sign(at(signed), form),
            stranger.sign(at(wronglySigned), form),
            signer.attest(at(attested), form),
          ]);
          await signer.copySignature(registry.url, app.name, signed, await app.push('1.4.0'), form);

          gateway.intercept = ({ url }) =>
            url.pathname.includes(wronglySigned.slice(7)) ? { status: 500 } : undefined;
          expect((await app.sweep()).outcome).toBe('failed');
          expect(await app.written()).toBe('1.0.0');
          gateway.intercept = undefined;

          expect((await app.sweep()).to).toBe(`1.1.0@${signed}`);
          await app.push('1.1.0');
          await app.sweep();
          expect(await app.written()).toBe(`1.1.0@${signed}`);

          await app.annotate('cosign-key', 'secret:argocd/cosign#junk');
          expect((await app.sweep()).reason).toBe('verification-failed');
        },
      );

      it('does not write again what a person reverted in git, until retry or a newer version', async () => {
        const app = await scene(store, 'git');
        await app.push('1.1.0');
        await app.sweep();
        await app.undo();
        expect((await app.sweep({ dryRun: true })).reason).toBe('reverted');
        for (const _ of [1, 2])
          expect(await app.sweep()).toMatchObject({ outcome: 'skipped', reason: 'reverted' });
        await app.retry();
        expect((await app.sweep()).outcome).toBe('updated');
        await app.undo();
        await app.push('1.2.0');
        expect((await app.sweep()).to).toBe('1.2.0');
      });

      it('does not write again what a person reverted on a target branch', async () => {
        const branch = `updates-${count}`;
        const app = await scene(store, 'git', { 'git-branch': `main:${branch}` });
        await app.push('1.1.0');
        await app.sweep();
        app.clock.advance(2 * HOUR);
        expect((await app.sweep()).reason).toBe('on-target-branch');
        await app.undo(branch);
        app.clock.advance(2 * HOUR);
        expect(await app.sweep()).toMatchObject({ outcome: 'skipped', reason: 'reverted' });
        await app.retry();
        expect((await app.sweep()).outcome).toBe('updated');
      });

      it('stops when a patch is undone three times in an hour, and names the remedies', async () => {
        const app = await scene(store, 'argocd');
        await app.push('1.1.0');
        for (const minutes of [0, 90, 5, 5]) {
          app.clock.advance(minutes * MINUTE);
          expect((await app.sweep()).outcome).toBe('updated');
          await app.undo();
        }
        app.clock.advance(5 * HOUR);
        const { reason, message } = await app.sweep();
        expect(reason).toBe('reverted');
        expect(message).toMatch(/undone 3 times.*write-back-method/);
        await app.retry();
        expect((await app.sweep()).outcome).toBe('updated');
      });

      it('announces a lasting failure once, and again when it clears', async () => {
        const app = await scene(store, 'git');
        gateway.intercept = () => ({ status: 403 });
        for (const _ of [1, 2, 3]) expect((await app.sweep()).outcome).toBe('failed');
        gateway.intercept = undefined;
        expect(app.messages()).toEqual([expect.stringContaining('403')]);
        expect(await app.events()).toMatchObject([
          { type: 'Warning', message: expect.stringContaining('registry-refused') },
        ]);

        for (const _ of [1, 2]) await app.sweep();
        expect(app.messages()).toHaveLength(2);
      });

      it('sends one message for a batch, and updates once even if that fails', async () => {
        const app = await scene(store, 'git');
        await kube.create(
          watching(`${app.key}-twin`, `registry.test/${app.name}:1.0.0`, { labels: { name: app.name } }),
        );
        await app.push('1.1.0');
        await app.sweep();
        expect(app.messages()).toHaveLength(1);
        for (const key of [app.key, `${app.key}-twin`]) expect(app.messages()[0]).toContain(`${key} `);

        app.receiver.stop();
        await app.push('1.2.0');
        expect([(await app.sweep()).outcome, (await app.sweep()).outcome]).toEqual(['updated', 'unchanged']);
      });
    });

    it('lifts a hold with the command', async () => {
      const app = await scene('the local store', 'git');
      await app.push('1.1.0');
      await app.sweep();
      const cli = commandLine(app.config);
      expect((await cli.run('retry', app.name, '--state', app.state)).stdout).toContain('has no hold');
      await app.undo();
      await app.sweep();
      expect((await cli.run('retry', app.name, '--state', app.state)).stdout).toContain(
        `Lifted the hold on 1.1.0 of ${app.key}`,
      );
      expect((await app.sweep()).outcome).toBe('updated');
    });

    it("verifies by an ImageUpdater's imagesVerification", async () => {
      const app = await scene('the local store', 'argocd');
      await app.annotate('image-list', null);
      const applicationRefs = [
        { namePattern: app.name, images: [{ alias: 'app', imageName: `registry.test/${app.name}` }] },
      ];
      const imagesVerification = { cosignKey: { secretName: 'cosign', key: 'cosign.pub' } };
      await kube.create({
        kind: 'ImageUpdater',
        metadata: { namespace: 'argocd', name: app.name },
        spec: { applicationRefs, imagesVerification },
      });
      const digest = await app.push('1.1.0');
      expect((await app.sweep()).reason).toBe('unsigned');
      await signer.sign(`${registry.host}/${app.name}@${digest}`, 'bundle');
      expect((await app.sweep()).to).toBe(`1.1.0@${digest}`);
    });
  },
);
