import { cpSync, existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { startMoto } from '../support/moto.ts';
import { testClock } from '../support/platform.ts';
import { eventually, freePort } from '../support/processes.ts';
import { isHealthyOn, serving } from '../support/releases.ts';
import { giveOrderTo } from '../support/stored.ts';
import { timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';

const SERVER = 'https://tagwire.example.com';

const markOf = async (argo) =>
  Object.values<string>((await argo.cluster.get('ConfigMap', 'argocd/tagwire-mark')).data)
    .map((text) => JSON.parse(text))
    .find(({ selector }) => selector === `test=${argo.id}`);

describe.concurrent('a lost store', () => {
  it('stops serve however it was lost, until an import or adopt', async ({ argo }) => {
    const app = await argo.deploy('shop');
    const tagwire = await serving(argo, { sweep: { interval: '1h' } });
    const { cli } = tagwire;
    const [state, yesterday, backup] = ['.tagwire', 'yesterday', 'backup.jsonl'].map((name) =>
      join(cli.folder, name),
    );
    await argo.push('shop:1.1.0');
    await tagwire.until(app, isHealthyOn('1.1.0'));
    cpSync(state, yesterday, { recursive: true });
    writeFileSync(`${backup}.old`, (await cli.run('export')).stdout);
    await cli.run('rollback', app.name, '--reason', 'corrupts data');
    await app.deploys('shop:1.0.0');
    writeFileSync(backup, (await cli.run('export')).stdout);

    await tagwire.server.stop('SIGKILL');

    /** Starts serve on what `lose` has left, and gives the reason of its first result. */
    async function restartedAfter(lose: () => unknown) {
      await lose();
      const server = await cli.serve();
      await eventually(() => server.logs().some(({ message }) => message === 'Listed the Applications'));
      await server.stop('SIGTERM');
      return (await cli.json('status')).results[0].reason;
    }
    const removeState = () => rmSync(state, { recursive: true });
    const log = join(state, 'state.db-wal');
    expect(await restartedAfter(() => writeFileSync(log, Buffer.alloc(statSync(log).size, 7)))).toBe(
      'reverted',
    );
    const marked = await markOf(argo);
    expect(await restartedAfter(() => rmSync(join(state, 'state.db')))).toBe('state-lost');
    expect(await restartedAfter(() => (removeState(), cpSync(yesterday, state, { recursive: true })))).toBe(
      'state-lost',
    );
    expect(await restartedAfter(removeState)).toBe('state-lost');
    expect([await markOf(argo), tagwire.announced()]).toEqual([
      marked,
      expect.arrayContaining(['failed 1.0.0']),
    ]);

    expect(await restartedAfter(() => cli.run('import', `${backup}.old`, '--state', state))).toBe(
      'state-lost',
    );
    expect(await restartedAfter(() => cli.run('import', backup, '--state', state))).toBe('reverted');
    expect(await app.running()).toEqual([argo.image('shop:1.0.0')]);

    await restartedAfter(removeState);
    expect((await cli.json('adopt', '--state', state)).results).toEqual([]);
    expect((await cli.json('sweep', '--state', state)).results).toMatchObject([
      { outcome: 'updated', to: '1.1.0' },
    ]);
    expect((await markOf(argo)).store).not.toBe(marked.store);
  });

  it.skipIf(lacks('moto_server'))(
    'stops the functions on a new table, and leaves a deployment with another selector alone',
    async ({ argo }) => {
      const [moto, app] = await Promise.all([startMoto(), argo.deploy('shop', { labels: { team: 'a' } })]);
      await argo.deploy('cart', { labels: { team: 'b' } });
      async function deployment(team: string) {
        const [clock, { kubeconfig, selector }] = [testClock(), argo.instances.kubernetes];
        const settings = {
          argocd: [{ kubeconfig, selector: `${selector},${team}` }],
          registries: [argo.registry.entry],
        };
        const tagwire = timeline(settings, { clock, store: await moto.createStore(clock) });
        await tagwire.sweep();
        return { ...tagwire, reason: async (name) => (await tagwire.result(`${argo.id}-${name}`)).reason };
      }
      const [first, beside] = [await deployment('team=a'), await deployment('team=b')];
      await giveOrderTo(first.begin(), 'pause', { application: app.key, actor: 'ada' });
      await first.run();
      await argo.push('shop:1.1.0');

      // The second has also changed its selector.
      const [lost, widened] = [await deployment('team=a'), await deployment('team')];
      await beside.sweep();
      expect([await lost.reason('shop'), await widened.reason('shop'), await beside.reason('cart')]).toEqual([
        'state-lost',
        'state-lost',
        'newer-version',
      ]);
      await expect(
        giveOrderTo(lost.begin(), 'resume', { application: app.key, actor: 'ada' }),
      ).rejects.toThrow('once the store is whole');
      await giveOrderTo(lost.begin(), 'adopt', { application: '*', actor: 'ada' });
      await lost.run();
      await first.sweep();
      expect([await lost.reason('shop'), await first.reason('shop')]).toEqual([
        'newer-version',
        'state-lost',
      ]);
    },
  );
});

describe.concurrent('a laptop', () => {
  it('is refused an order or a sweep beside a deployment, and told its address', async ({ argo }) => {
    const app = await argo.deploy('shop');
    const deployment = argo.tagwire({ server: SERVER, sweep: { interval: '1h' } });
    await deployment.serve();
    await eventually(() => markOf(argo));

    const [laptop, withoutCluster] = [
      argo.tagwire(),
      argo.tagwire({ server: SERVER, argocd: [argo.instances.api] }),
    ];
    for (const [cli, ...args] of [
      [laptop, 'pause', '--all'],
      [laptop, 'sweep'],
      [laptop, 'adopt'],
      [withoutCluster, 'pause', '--all'],
    ] as any) {
      expect(await cli.run(...args)).toMatchObject({
        code: 2,
        stdout: '',
        stderr: expect.stringContaining(`A deployment at ${SERVER}`),
      });
      expect(existsSync(join(cli.folder, '.tagwire'))).toBe(false);
    }
    expect((await laptop.run('pause', '--all', '--state', 'other')).stderr).toContain(
      'other is not known as its folder',
    );
    expect((await laptop.json('sweep', '--dry-run')).results).toMatchObject([{ reason: 'up-to-date' }]);
    const own = await laptop.json('pause', app.name, '--state', join(deployment.folder, '.tagwire'));
    expect([own.results[0].reason, (await markOf(argo)).orders]).toEqual(['paused', 1]);
  });

  it('leaves the rollout of its order to the serve on that store, which needs no sweep for it', async ({
    argo,
  }) => {
    const app = await argo.deploy('shop');
    const { cli, until } = await serving(argo);
    await argo.push('shop:1.1.0');
    await until(app, (result) => result && isHealthyOn('1.1.0')(result));
    await cli.json('pin', app.name, '1.0.0', '--state', '.tagwire');
    expect(await until(app, isHealthyOn('1.0.0'))).toMatchObject({ reason: 'pinned' });
  });

  it('leaves the rollout of its sweep to the serve that next starts on that store', async ({ argo }) => {
    const app = await argo.deploy('shop');
    const tagwire = await serving(argo, { sweep: { interval: '1h' } });
    await tagwire.until(app, (result) => result);
    await tagwire.server.stop();
    await argo.push('shop:1.1.0');
    expect((await tagwire.cli.json('sweep', '--state', '.tagwire')).results).toMatchObject([{ to: '1.1.0' }]);
    await tagwire.restart({ sweep: { interval: 'never' } });
    expect(await tagwire.until(app, isHealthyOn('1.1.0'))).toMatchObject({ application: app.key });
  });

  it('cannot adopt a store of its own while the deployment answers', async ({ argo }) => {
    await argo.deploy('shop');
    const port = await freePort();
    await argo
      .tagwire({
        server: `http://127.0.0.1:${port}`,
        status: { token: 'env:WEBHOOK_SECRET' },
        sweep: { interval: '1h' },
      })
      .serve(port);
    const marked = await eventually(() => markOf(argo));
    expect(await argo.tagwire().run('adopt', '--state', 'mine')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('still answers'),
    });
    expect(await markOf(argo)).toEqual(marked);
  });

  it('is told of the override file that a renamed Application has left behind', async ({ argo }) => {
    const [old, cli] = [`.argocd-source-${argo.id}-old.yaml`, argo.tagwire()];
    const files = { [`shop/${old}`]: `kustomize:\n  images: ["${argo.image('shop:1.1.0')}"]\n` };
    const app = await argo.deploy('shop', { files, settings: { 'write-back-method': 'git' } });
    const command = `git mv shop/${old} shop/.argocd-source-${app.name}.yaml`;
    expect((await cli.json('explain', app.name)).results[0].warnings).toEqual([
      expect.stringContaining(command),
    ]);
    expect(
      (await cli.json('doctor')).checks.filter(({ message }) => message.includes(command)),
    ).toMatchObject([{ status: 'warning', subject: app.key }]);
  });

  it('imports an export as people save it, and nothing of one that is not whole', async ({ argo }) => {
    const [app, cli] = [await argo.deploy('shop'), argo.tagwire()];
    expect(await cli.run('export')).toMatchObject({ code: 2, stdout: '' });
    await cli.run('pause', app.name, '--reason', 'Größe ✓');
    const [{ stdout: text }, file] = [await cli.run('export'), join(cli.folder, 'backup')];
    async function imported(content: string | Buffer, state: string) {
      writeFileSync(file, content);
      const { code, stderr } = await cli.run('import', file, '--state', state);
      return code === 0 ? (await cli.json('status', '--state', state)).results : stderr;
    }
    expect(await imported(`\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`, 'a')).toEqual(
      (await cli.json('status')).results,
    );
    for (const [content, cause] of [
      [text.split('\n').slice(0, -2).join('\n'), 'cut short'],
      [text.replace(/\n.{20}/, '\n'), 'Line 2 is damaged'],
      [Buffer.from(`\uFEFF${text}`, 'utf16le'), 'saved as UTF-8'],
      [text.replace('"version":1', '"version":2'), 'a later tagwire'],
    ])
      expect(await imported(content, 'b')).toContain(cause);
    expect((await cli.json('status', '--state', 'b')).results).toEqual([]);
  });
});
