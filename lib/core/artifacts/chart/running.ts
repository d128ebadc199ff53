import { revisionsOf, sourcesOf } from '../../live/application-status.ts';
import type { Application, Revisions, Source } from '../../model/application.ts';
import {
  chartKey,
  chartOfSource,
  chartPath,
  chartVersionOfTag,
  isVersionRange,
  type RunningChart,
} from '../../model/chart.ts';
import { isDigest, type Version } from '../../model/image.ts';

type Deployment = Revisions & Pick<Application['spec'], 'source' | 'sources'>;

/** A version that changes no manifest starts no sync, so a comparison that finds no difference counts too. */
export function lastDeployment({ status }: Application): Deployment | undefined {
  const { sync, operationState: last, history } = status ?? {};
  if (sync?.status === 'Synced') return { ...sync, ...sync.comparedTo };
  const isWholeSync = last?.phase === 'Succeeded' && !last.operation?.sync?.dryRun;
  return history?.at(-1) ?? (isWholeSync ? last.syncResult : undefined);
}

/** The revision of a native OCI source is a digest, so there only an exact `targetRevision` tells the version. */
function versionOf({ targetRevision }: Source, revision: string | undefined): Version | undefined {
  if (revision && !isDigest(revision)) return { tag: revision };
  const written = String(targetRevision ?? '');
  if (!isVersionRange(written) && !isDigest(written)) return { tag: chartVersionOfTag(written) };
  return revision ? { digest: revision } : undefined;
}

export function runningCharts(application: Application): RunningChart[] {
  const deployment = lastDeployment(application);
  if (!deployment) return [];
  const [sources, revisions] = [sourcesOf(deployment), revisionsOf(deployment)];
  // An older status has only the revisions.
  const isBare = sources.length === 0;
  return (isBare ? sourcesOf(application.spec) : sources).flatMap((source, index) => {
    const chart = chartOfSource(source);
    const version = versionOf(isBare ? { repoURL: '' } : source, revisions[index]);
    return chart && version ? [{ chart, version }] : [];
  });
}

export const runningChartVersions = (running: readonly RunningChart[], repository: string): Version[] =>
  running.flatMap(({ chart, version }) => (chartKey(chartPath(chart)) === repository ? [version] : []));
