import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { application } from '../../lib/adapters/argocd/resources.ts';
import { PODS, workloadResource } from '../../lib/adapters/clusters/workload-resources.ts';
import { managedWorkloads } from '../../lib/core/live/workloads/index.ts';
import { idOfWorkload, isSameWorkload, WORKLOAD_KINDS } from '../../lib/core/model/workload.ts';
import { eventually } from './processes.ts';
import { serving } from './releases.ts';

/** What tagwire reads of an Application and its namespace. */
async function snapshotOf(cluster, app) {
  const read = application.parse(await app.read());
  const { namespace } = read.spec.destination!;
  const lists = await Promise.all(
    WORKLOAD_KINDS.map(async (kind) =>
      (await cluster.list(kind, namespace)).map((one) => workloadResource(kind).schema.parse(one)),
    ),
  );
  const ids = managedWorkloads(read.status?.resources);
  const workloads = lists.flat().filter((one) => ids.some((id) => isSameWorkload(id, idOfWorkload(one))));
  return {
    application: { ...read, metadata: { name: read.metadata.name, namespace: read.metadata.namespace } },
    workloads,
    missing: ids.filter((id) => !workloads.some((one) => isSameWorkload(id, idOfWorkload(one)))),
    jobs: lists.flat().filter(({ metadata }) => metadata.ownerReferences?.[0]?.kind === 'CronJob'),
    pods: (await app.pods()).map((pod) => PODS.schema.parse(pod)),
  };
}

/** `serving`, with a way to wait for a verdict. Set TAGWIRE_TEST_RECORD to a folder to keep what each named one rested on. */
export async function judging(argo, settings = {}) {
  const tagwire = await serving(argo, settings);
  const writtenAt = async (app, version) =>
    (await tagwire.status()).history.find(
      (one) => one.application === app.key && one.outcome === 'updated' && one.to === version,
    )?.at;

  return {
    ...tagwire,
    hears: (text: string) => eventually(() => tagwire.announced().includes(text), text, 200_000),
    /** Has the Application checked, and gives its result. */
    check: async (app) => (await tagwire.cli.json('sweep', '--app', app.name)).results[0],
    /** Waits until `version` is in that state, with those words in its detail. `healthySince` is what an earlier verdict said. */
    async finds(
      app,
      state: string,
      words: string,
      { version = '1.1.0', record = '', healthySince = undefined as any, deadlineMs = undefined as any } = {},
    ) {
      const isOfVersion = ({ outcome, from, to }) => (outcome === 'updated' ? to : from) === version;
      const result = await tagwire.until(
        app,
        (one) => isOfVersion(one) && one.live.state === state && one.live.detail.includes(words),
      );
      const folder = process.env.TAGWIRE_TEST_RECORD;
      if (folder && record) {
        const facts = {
          version,
          writtenAt: await writtenAt(app, version),
          healthySince,
          deadlineMs,
          readAt: Date.now(),
        };
        const text = JSON.stringify({
          name: record,
          state,
          words,
          ...facts,
          ...(await snapshotOf(argo.cluster, app)),
        });
        mkdirSync(folder, { recursive: true });
        writeFileSync(
          join(folder, `${record.replaceAll(/\W+/g, '-')}.json`),
          text
            .replaceAll(argo.image(''), 'registry.test/')
            .replaceAll(argo.repository.url, 'https://git.test/deploy.git')
            .replaceAll(`${argo.id}-`, ''),
        );
      }
      return result;
    },
  };
}
