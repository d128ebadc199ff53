import { describe, expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { OPEN_PROJECT } from '../support/kubernetes.ts';
import { annotated, deployment, job, manifestsOf } from '../support/manifests.ts';
import { eventually } from '../support/processes.ts';
import { judging } from '../support/verdicts.ts';

const ALWAYS = { kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] };
const WINDOW = 'he sync window "* * * * *" for 1h denies syncs now';

const setWindows = (argo, syncWindows: object[]) =>
  eventually(() =>
    argo.cluster.project(argo.id, {
      ...OPEN_PROJECT,
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      syncWindows,
    }),
  );

const withMigration = (argo) =>
  manifestsOf(
    'shop',
    deployment('app', argo.image('shop')),
    annotated(job('migrate', argo.image('migrate:1')), { hook: 'PreSync' }),
  );

const blockedBy = (tagwire, app) => tagwire.until(app, ({ reason }) => reason === 'sync-blocked');

describe.concurrent('when Argo CD cannot sync', () => {
  it('a version whose sync a window holds is pending past its deadline, and the window is named', async ({
    argo,
  }) => {
    await setWindows(argo, []);
    const app = await argo.deploy('shop', {
      files: withMigration(argo),
      spec: { project: argo.id },
      settings: { rollback: '10m' },
    });
    const tagwire = await judging(argo);
    await argo.stall('migrate:1');
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'progressing', 'has not applied it yet');
    await setWindows(argo, [ALWAYS]);
    await argo.heal('migrate:1');
    await tagwire.finds(app, 'pending', 'denies syncs now', {
      record: 'a sync that a window holds',
      deadlineMs: 1,
    });
    await app.patch({ metadata: { annotations: { 'tagwire/deadline': '1s' } } });
    expect((await tagwire.check(app)).live).toMatchObject({
      state: 'pending',
      detail: expect.stringContaining(WINDOW),
    });
    expect(tagwire.announced()).toEqual(['updated 1.1.0']);
  });

  it('a rollback in a deny window says so at once, is announced as blocked, and lands after the window', async ({
    argo,
  }) => {
    await setWindows(argo, []);
    const app = await argo.deploy('shop', { spec: { project: argo.id } });
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await tagwire.hears('deployed 1.1.0');
    await setWindows(argo, [{ ...ALWAYS, manualSync: true }]);

    expect((await tagwire.cli.json('rollback', app.name, '--dry-run')).message).toContain(
      'It cannot land by itself',
    );
    const { message } = await tagwire.cli.json('rollback', app.name);
    expect(message).toContain(`It cannot land by itself: t${WINDOW}. Run "argocd app sync ${app.key}".`);
    await eventually(async () => (await tagwire.check(app)).reason === 'sync-blocked');
    expect((await blockedBy(tagwire, app)).message).toContain(
      `The rollback to 1.0.0 is written, but cannot land, and pods still have 1.1.0: t${WINDOW}`,
    );
    await tagwire.hears('failed 1.0.0');

    await setWindows(argo, []);
    await app.refresh();
    await app.deploys('shop:1.0.0');
    await eventually(async () => (await tagwire.check(app)).live.state === 'healthy');
    expect(await tagwire.result(app)).toMatchObject({ reason: 'reverted' });
    expect(tagwire.announced().filter((text) => text.startsWith('failed'))).toHaveLength(1);
  });

  it('an automatic rollback under manual sync is announced as blocked, with the command', async ({
    argo,
  }) => {
    const app = await argo.deploy('shop', { settings: { rollback: '10m' } });
    await app.patch({ spec: { syncPolicy: { automated: null } } });
    const tagwire = await judging(argo);
    await argo.crash('shop:1.1.0');
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'pending', 'waits for a sync by hand', {
      record: 'a version that waits for a sync by hand',
    });
    await app.sync();
    expect((await blockedBy(tagwire, app)).message).toContain(`Run "argocd app sync ${app.key}"`);
    await app.sync();
    await tagwire.finds(app, 'healthy', '', { version: '1.0.0' });
  });

  it('a rollback behind a hook that hangs names terminate-op, which frees it', async ({ argo }) => {
    const app = await argo.deploy('shop', { files: withMigration(argo) });
    const tagwire = await judging(argo);
    await eventually(async () => (await tagwire.check(app)).live.state === 'healthy');
    await argo.stall('migrate:1');
    await argo.push('shop:1.1.0');
    await tagwire.finds(app, 'progressing', 'has not applied it yet');
    const command = `Run "argocd app terminate-op ${app.key}"`;
    expect((await tagwire.cli.json('rollback', app.name)).message).toContain(command);
    expect((await blockedBy(tagwire, app)).message).toContain(command);

    await app.patch({ status: { operationState: { phase: 'Terminating' } } });
    await tagwire.finds(app, 'healthy', '', { version: '1.0.0' });
  });
});
