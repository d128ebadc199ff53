import { ambiguous, candidateSources } from '../../edits/choose-source.ts';
import { openYaml } from '../../edits/documents.ts';
import { noTarget } from '../../edits/faults.ts';
import { resolvePath } from '../../edits/paths.ts';
import { directoryOf, isInGit, isRefOnly, sameCheckout, type SourceRef } from '../../edits/sources.ts';
import { applicationTarget } from '../../edits/targets/application.ts';
import { checkoutOf, gitTarget, type Loaded } from '../../edits/targets/target.ts';
import { findKustomization } from '../../edits/tools/kustomize-images.ts';
import { annotationFor, type Tracked, type TrackedInGit } from '../../edits/tracked.ts';
import { mainDocument } from '../../edits/yaml/file.ts';
import { groupBy, unique, type NonEmpty } from '../../model/collections.ts';
import { Fault } from '../../model/fault.ts';
import type { Files, GitTarget } from '../../model/target.ts';
import { dependencyIndexes, loadDependency, openDependencies } from './dependency.ts';
import { helmChartIndexes, helmChartsOf, loadHelmCharts } from './helm-charts.ts';
import { chartSource, findChartSource, guessOfChart } from './source.ts';

/** Where in git a chart's version is written. */

/** A kind of file that can name a chart. `folder` may also be the file itself, if write-back-target says so. */
interface ChartFile {
  has(files: Files, tracked: Tracked, folder: string): Promise<boolean>;
  load(files: Files, tracked: Tracked, folder: string): Promise<Loaded>;
}

const CHART_FILES: Record<string, ChartFile> = {
  chart: {
    async has(files, tracked, folder) {
      const found = await openDependencies(files, folder);
      return !!found && dependencyIndexes(tracked, found).length > 0;
    },
    load: loadDependency,
  },
  kustomization: {
    async has(files, tracked, folder) {
      const path = await findKustomization(files, folder);
      const data = path && mainDocument(await openYaml(files, path)).data;
      return helmChartIndexes(tracked, helmChartsOf(data)).length > 0;
    },
    load: loadHelmCharts,
  },
};

const OWN_FILE = /(?:^|\/)(?:Chart|requirements)\.(?:yaml|lock)$/;

function notInGit(tracked: Tracked): Fault {
  const key = annotationFor(tracked, 'write-back-target');
  return noTarget(
    `Neither a source, nor the Chart.yaml or kustomization of one, has the chart ${tracked.watch.name}.${guessOfChart(tracked)} Correct chart-list, or set ${key} to "chart:DIR", "kustomization:DIR" or "yaml:PATH#KEY".`,
  );
}

/** The sources whose folders are searched. They must share a branch, since a target is on one. */
function sourcesInGit(tracked: TrackedInGit): NonEmpty<SourceRef> {
  const all = candidateSources(tracked).filter(({ source }) => isInGit(source) && !isRefOnly(source));
  const rendered = all.filter(({ kind }) => kind !== 'Directory');
  const [first, ...others] = rendered.length > 0 ? rendered : all;
  if (!first) throw notInGit(tracked);
  if (others.every(({ source }) => sameCheckout(source, first.source))) return [first, ...others];
  throw ambiguous(tracked, [first, ...others]);
}

async function loadOnly(
  files: Files,
  tracked: TrackedInGit,
  sourceRefs: readonly SourceRef[],
): Promise<Loaded> {
  const { kind, path = '' } = tracked.git.target ?? {};
  const byFolder = groupBy(sourceRefs, ({ source }) =>
    resolvePath(directoryOf(source), path).replace(OWN_FILE, ''),
  );
  const places = [...byFolder].flatMap(([folder, [sourceRef]]) =>
    Object.entries(CHART_FILES).flatMap(([name, file]) =>
      name === (kind ?? name) ? [{ file, folder, sourceRef }] : [],
    ),
  );
  // Where there is no choice, the file itself tells best what is wrong.
  const hasChart = await Promise.all(
    places.map(async ({ file, folder }) => places.length === 1 || file.has(files, tracked, folder)),
  );
  const [found, ...others] = places.filter((_, index) => hasChart[index]);
  if (!found) throw notInGit(tracked);
  if (others.length === 0) return found.file.load(files, tracked, found.folder);
  if (others.some(({ folder }) => folder !== found.folder))
    throw ambiguous(tracked, unique([found, ...others].map(({ sourceRef }) => sourceRef)));
  throw noTarget(
    `Both Chart.yaml and the kustomization in "${found.folder || '/'}" have ${tracked.watch.name}. Set ${annotationFor(tracked, 'write-back-target')} to "chart" or "kustomization".`,
  );
}

/** With no target, it takes the only Chart.yaml or kustomization that has the chart. */
export function locateChartInGit(tracked: TrackedInGit): GitTarget {
  const { target } = tracked.git;
  if (target?.kind === 'application') return applicationTarget(tracked, chartSource(tracked));
  const own = findChartSource(tracked);
  if (own && !target?.path) {
    throw noTarget(
      `The version of ${tracked.watch.name} is ${own.label}.targetRevision, which an override file cannot set. Set ${annotationFor(tracked, 'write-back-target')} to "application:/PATH" for the Application's manifest, or to "yaml:/PATH#KEY" for a generator's file. Or patch it, with write-back-method "argocd".`,
    );
  }
  const sourceRefs = sourcesInGit(tracked);
  return gitTarget(checkoutOf(tracked, sourceRefs[0].source), (files) =>
    loadOnly(files, tracked, sourceRefs),
  );
}
