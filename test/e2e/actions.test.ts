import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { startRegistry } from '../support/registry.ts';
import { giveOrderTo, historyIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { commandLine, inProcess } from '../support/world.ts';

describe.skipIf(lacks('docker-registry'))('actions', () => {
  let registry;
  let count = 0;

  beforeAll(async () => void (registry = await startRegistry()));

  /** The Application `shop` on 1.0.0, updated to each of the versions in turn. */
  async function scene(...versions: string[]) {
    const name = `shop-${++count}`;
    const [fleet, image] = [folderFleet(), `${registry.host}/${name}`];
    const config = { argocd: fleet.argocd, registries: [registry.entry] };
    const tagwire = inProcess(config);
    const push = (tag) => registry.push(name, tag);
    const set = (tag, settings = {}) => fleet.add('shop', `${image}:${tag}`, { constraint: '1.x', settings });

    /** Sweeps, lets the pods follow, and gives the version and the reason. */
    async function sweep() {
      tagwire.clock.advance(MINUTE);
      const [{ reason }] = await tagwire.sweep();
      set(fleet.version('shop'));
      tagwire.clock.advance(MINUTE);
      return `${fleet.version('shop')} ${reason}`;
    }

    set('1.0.0');
    for (const tag of ['1.0.0', ...versions]) {
      await push(tag);
      await sweep();
      await sweep();
    }
    return {
      config,
      fleet,
      push,
      set,
      sweep,
      act: (action, request = {}) =>
        giveOrderTo(tagwire, action, { application: 'argocd/shop', actor: 'sre', ...request }),
      history: () => historyIn(tagwire),
    };
  }

  it('goes further back with each rollback, and frees no version that was passed over', async () => {
    const app = await scene('1.1.0');
    await Promise.all(['1.1.5', '1.2.0'].map(app.push));
    await app.sweep();
    await app.act('rollback', { note: 'checkout\nfails' });
    // A second request before the first is written means the same version.
    await app.act('rollback');
    expect([await app.sweep(), await app.sweep()]).toEqual(['1.1.0 rolled-back', '1.1.0 reverted']);
    expect(await app.history()).toContainEqual(
      expect.objectContaining({
        reason: 'rollback-requested',
        from: '1.2.0',
        to: '1.1.0',
        actor: 'sre',
        note: 'checkout fails',
      }),
    );
    await app.act('rollback');
    expect([await app.sweep(), await app.sweep()]).toEqual(['1.0.0 rolled-back', '1.0.0 reverted']);
    await expect(app.act('rollback')).rejects.toMatchObject({ kind: 'no-longer-applies' });
    await app.push('1.2.1');
    expect(await app.sweep()).toBe('1.2.1 newer-version');
  });

  it.each([
    ['ada', '1.1.0 pinned'],
    ['sre', '1.0.0 rolled-back'],
  ])('a rollback by %s just after the pin of sre to an earlier version leads to %s', async (actor, end) => {
    const app = await scene('1.1.0', '1.2.0', '1.3.0');
    await app.act('pin', { version: '1.1.0' });
    await app.sweep();
    await app.act('rollback', { actor });
    expect(await app.sweep()).toBe(end);
  });

  it('rolls back while paused, and takes a pin along', async () => {
    const app = await scene('1.1.0');
    await Promise.all(['1.2.0', '2.0.0'].map(app.push));
    await app.act('pause');
    await app.act('pin', { version: '2.0.0' });
    expect(await app.sweep()).toBe('2.0.0 pin-written');
    expect((await app.act('rollback')).message).toContain('The pin moves to 1.1.0');
    expect([await app.sweep(), await app.sweep()]).toEqual(['1.1.0 rolled-back', '1.1.0 pinned']);
    await app.act('unpin');
    expect(await app.sweep()).toBe('1.1.0 paused');
    await app.act('resume');
    expect(await app.sweep()).toBe('1.2.0 newer-version');
  });

  it('goes back to its policy after a pin above it has ended', async () => {
    const app = await scene('1.1.0');
    await app.push('2.0.0');
    await app.act('pin', { version: '2.0.0' });
    await app.sweep();
    await app.act('unpin');
    expect(await app.sweep()).toMatch(/^1\.1\.0 /);
  });

  it('pins a held version, and follows the policy again after a pin below it', async () => {
    const app = await scene('1.1.0');
    await app.act('pin', { version: '1.0.0' });
    expect([await app.sweep(), await app.sweep()]).toEqual(['1.0.0 pin-written', '1.0.0 pinned']);
    await app.act('unpin');
    expect(await app.sweep()).toBe('1.1.0 newer-version');
    await app.act('rollback');
    await app.sweep();
    await app.act('pin', { version: '1.1.0' });
    expect(await app.sweep()).toBe('1.1.0 pin-written');
    expect(await app.history()).toContainEqual(
      expect.objectContaining({
        reason: 'pinned',
        message: expect.stringContaining('although that version is held'),
      }),
    );
    await app.act('unpin');
    expect(await app.sweep()).toBe('1.1.0 up-to-date');
  });

  it('drops a rollback whose version has moved on, even if that version comes back', async () => {
    const app = await scene('1.1.0');
    await expect(app.act('rollback', { version: '1.0.0' })).rejects.toMatchObject({
      kind: 'no-longer-applies',
    });
    await app.act('rollback', { version: '1.1.0' });
    app.set('1.3.0');
    expect(await app.sweep()).toMatch(/^1.3.0/);
    app.set('1.1.0');
    expect(await app.sweep()).toBe('1.1.0 up-to-date');
  });

  it('holds the version of a rollback that somebody else has carried out already', async () => {
    const app = await scene('1.1.0');
    app.set('1.0.0');
    await app.act('rollback');
    for (const _ of [1, 2]) expect(await app.sweep()).toBe('1.0.0 reverted');
  });

  it('keeps the pause of everything apart from that of one Application', async () => {
    const app = await scene();
    await app.push('1.1.0');
    await app.act('pause', { application: '*' });
    await expect(app.act('resume')).rejects.toThrow('tagwire resume --all');
    await app.act('pause');
    expect((await app.act('resume', { application: '*' })).message).toContain('of their own: argocd/shop');
    expect(await app.sweep()).toBe('1.0.0 paused');
    await app.act('resume');
    expect(await app.act('resume')).toMatchObject({ changed: false });
    expect(await app.sweep()).toBe('1.1.0 newer-version');
  });

  it('refuses by kind, and stores nothing', async () => {
    const app = await scene();
    for (const [action, request, kind, words] of [
      ['pause', { application: 'argocd/other' }, 'unknown-application', 'argocd/other'],
      ['pause', { instance: 'other' }, 'unknown-application', 'argocd/shop'],
      ['pause', { alias: 'app' }, 'bad-input', 'takes no alias'],
      ['pause', { note: 'x'.repeat(501) }, 'bad-input', 'Shorten'],
      ['pin', {}, 'bad-input', 'Name the version'],
      ['pin', { version: 'shop:1.0.0' }, 'bad-input', "without the image's name"],
      ['pin', { version: '1.0.0', alias: 'api' }, 'bad-input', 'It has: app'],
      ['rollback', { application: '*' }, 'bad-input', 'needs one Application'],
      ['rollback', {}, 'no-longer-applies', 'tagwire pin'],
    ] as const) {
      await expect(app.act(action, request)).rejects.toMatchObject({
        kind,
        message: expect.stringContaining(words),
      });
    }
    expect(await app.history()).toEqual([]);
    expect(await app.sweep()).toBe('1.0.0 up-to-date');
  });

  it('reads the Application first where the store is empty, and writes no update before the action', async () => {
    const app = await scene();
    await app.push('1.1.0');
    const cli = commandLine(app.config, { TAGWIRE_ACTOR: 'sre' });
    expect(await cli.run('rollback', 'shop')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--stack'),
    });
    expect(await cli.json('resume', 'shop')).toMatchObject({ code: 0, changed: false });
    expect(await cli.run('pin', 'shop', '1.1.O')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('The nearest are 1.1.0'),
    });
    expect(await cli.json('pause', 'shop', '--reason', 'load test')).toMatchObject({
      code: 0,
      results: [{ reason: 'paused' }],
    });
    expect(app.fleet.version('shop')).toBe('1.0.0');
    expect((await cli.json('status')).history).toMatchObject([
      { reason: 'paused', actor: 'sre', note: 'load test' },
    ]);
  });
});
