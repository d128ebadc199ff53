import { openDependencies } from '../artifacts/chart/dependency.ts';
import { helmChartsOf } from '../artifacts/chart/helm-charts.ts';
import { runningCharts } from '../artifacts/chart/running.ts';
import { peek } from '../edits/documents.ts';
import { sourceRefsOf } from '../edits/sources.ts';
import { findKustomization } from '../edits/tools/kustomize-images.ts';
import { fieldOf } from '../edits/tree.ts';
import type { Application } from '../model/application.ts';
import {
  chartKey,
  chartNameIn,
  chartOfSource,
  chartPath,
  chartVersionOfTag,
  isPackagedChartUrl,
  isVersionRange,
  type ChartLocation,
} from '../model/chart.ts';
import { unique } from '../model/collections.ts';
import { withoutLogin } from '../model/git-url.ts';
import { isDigest, parseImage, repositoryOf, type Naming, type Version } from '../model/image.ts';
import type { Files } from '../model/target.ts';
import type { Artifact } from '../model/watch.ts';

/** An image or a chart that an Application runs, whether or not it is watched. */
export interface RunningArtifact extends Artifact {
  version: Version;
  /** Set for a chart that a Chart.yaml or a kustomization names. */
  isInGit?: true;
  /** The range that the chart is asked for by, which tagwire would refuse. */
  range?: string;
}

export function runningImages({ status }: Application, naming: Naming): RunningArtifact[] {
  return unique(status?.summary?.images ?? []).flatMap((text) => {
    const { name, tag, digest } = parseImage(text) ?? {};
    const version = { tag: tag ?? (digest ? undefined : 'latest'), digest };
    return name ? [{ kind: 'image' as const, name, repository: repositoryOf(name, naming), version }] : [];
  });
}

function chartArtifact(chart: ChartLocation, written: string, running?: Version): RunningArtifact {
  const name = chartNameIn(chartPath(chart));
  const range = isVersionRange(written) ? written || '*' : undefined;
  const version =
    running ?? (isDigest(written) ? { digest: written } : { tag: range ?? chartVersionOfTag(written) });
  return { kind: 'chart', name, repository: chartKey(name), chart, version, range };
}

/** Where the status does not tell what a source has deployed, its `targetRevision` stands in. */
export function sourceCharts(application: Application): RunningArtifact[] {
  const running = runningCharts(application);
  return sourceRefsOf(application).flatMap(({ source }) => {
    const chart = chartOfSource(source);
    if (!chart) return [];
    const at = running.findIndex((one) => chartPath(one.chart) === chartPath(chart));
    const [deployed] = at < 0 ? [] : running.splice(at, 1);
    return chartArtifact(chart, String(source.targetRevision ?? ''), deployed?.version);
  });
}

/** The packaged charts that the Chart.yaml or the kustomization of a folder names. */
export async function chartsInFolder(files: Files, folder: string): Promise<RunningArtifact[]> {
  const [dependencies, path] = await Promise.all([
    openDependencies(files, folder),
    findKustomization(files, folder),
  ]);
  const entries = [
    ...((dependencies?.lock ?? dependencies?.listed)?.entries ?? []),
    ...helmChartsOf(path && (await peek(files, path))),
  ];
  return entries.flatMap((entry) => {
    const [name, url = ''] = [fieldOf(entry, 'name'), fieldOf(entry, 'repository') ?? fieldOf(entry, 'repo')];
    if (!name || !isPackagedChartUrl(url)) return [];
    return {
      ...chartArtifact({ url: withoutLogin(url), name }, fieldOf(entry, 'version') ?? ''),
      isInGit: true,
    };
  });
}
