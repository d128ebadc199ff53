import { describe, expect } from 'vitest';
import { it } from '../support/argocd.ts';
import { manifestsOf, rollout } from '../support/manifests.ts';
import { eventually } from '../support/processes.ts';
import { judging } from '../support/verdicts.ts';

const HASH = 'rollouts-pod-template-hash';
const hashOf = (tag: string) => `v${tag.replaceAll('.', '')}`;

/** An Application with one Rollout. Its controller cannot run here, so `act` does a step of its work. */
async function withRollout(argo, strategy: object, settings: object) {
  const app = await argo.create('shop', {
    files: manifestsOf('shop', rollout('app', argo.image('shop'), { replicas: 1, strategy })),
    settings,
  });
  const key = `${app.name}/app`;

  /** Waits for the template to have `tag`, leaves one pod for each of `running`, and reports the status. */
  async function act(tag: string, running: string[], status: object) {
    const { apiVersion, kind, metadata, spec } = await eventually(async () => {
      const found = await argo.cluster.get('Rollout', key);
      return found.spec.template.spec.containers[0].image.endsWith(tag) && found;
    });
    for (const one of ['1.0.0', '1.1.0']) {
      const labels = { app: 'app', [HASH]: hashOf(one) };
      const template = {
        metadata: { labels },
        spec: { containers: [{ ...spec.template.spec.containers[0], image: argo.image(`shop:${one}`) }] },
      };
      await eventually(() =>
        argo.cluster.apply({
          kind: 'ReplicaSet',
          metadata: {
            namespace: app.name,
            name: `app-${hashOf(one)}`,
            ownerReferences: [{ apiVersion, kind, name: 'app', uid: metadata.uid }],
          },
          spec: { replicas: Number(running.includes(one)), selector: { matchLabels: labels }, template },
        }),
      );
    }
    await eventually(
      async () => String(await app.running()) === String(running.map((one) => argo.image(`shop:${one}`))),
    );
    const counts = { replicas: running.length, readyReplicas: running.length };
    await argo.setStatus('Rollout', key, {
      observedGeneration: String(metadata.generation),
      currentPodHash: hashOf(tag),
      message: null,
      abort: null,
      ...counts,
      ...status,
    });
  }
  await act('1.0.0', ['1.0.0'], { phase: 'Healthy' });
  await app.deploys('shop:1.0.0');
  return { app, act };
}

describe.concurrent('an Argo Rollout, on the running Argo CD,', () => {
  it('waits through its blue-green pause past any deadline, and is healthy once it is promoted', async ({
    argo,
  }) => {
    const { app, act } = await withRollout(
      argo,
      { blueGreen: { activeService: 'app' } },
      { rollback: '10m' },
    );
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await act('1.1.0', ['1.0.0', '1.1.0'], { phase: 'Paused', message: 'BlueGreenPause' });
    await tagwire.finds(app, 'progressing', 'is paused: BlueGreenPause', {
      record: 'a blue-green Rollout that is paused',
      deadlineMs: 1,
    });
    await app.patch({ metadata: { annotations: { 'tagwire/deadline': '1s' } } });
    expect((await tagwire.check(app)).live.state).toBe('progressing');

    await act('1.1.0', ['1.0.0', '1.1.0'], { phase: 'Healthy' });
    const { live } = await tagwire.finds(app, 'healthy', 'Its pods are ready', {
      record: 'a blue-green Rollout that still has its old pods',
    });
    expect(live.workloads).toMatchObject([{ kind: 'Rollout', ready: 1, desired: 1 }]);
  });

  it('that is aborted fails, though no pod of the version is left', async ({ argo }) => {
    const { app, act } = await withRollout(
      argo,
      { canary: { steps: [{ setWeight: 50 }, { pause: {} }] } },
      {},
    );
    const tagwire = await judging(argo);
    await argo.push('shop:1.1.0');
    await act('1.1.0', ['1.0.0', '1.1.0'], { phase: 'Paused', message: 'CanaryPauseStep' });
    await tagwire.finds(app, 'progressing', 'is paused', { record: 'a canary that is paused' });
    await act('1.1.0', ['1.0.0'], {
      phase: 'Degraded',
      abort: true,
      abortedAt: new Date().toISOString(),
      message: 'RolloutAborted: Metric "errors" assessed Failed',
    });
    await tagwire.finds(app, 'failed', 'was aborted: RolloutAborted', {
      record: 'a canary that was aborted',
    });
    await tagwire.hears('failed 1.1.0');
  });
});
