import { ambiguous, candidateSources } from '../../edits/choose-source.ts';
import { noTarget } from '../../edits/faults.ts';
import { sourceRefsOf, type SourceRef } from '../../edits/sources.ts';
import { annotationFor, type EditableReading, type Tracked } from '../../edits/tracked.ts';
import {
  chartNameIn,
  chartOfSource,
  chartPath,
  chartVersionOfTag,
  tagOfChartVersion,
  type ChartLocation,
} from '../../model/chart.ts';
import type { Version } from '../../model/image.ts';
import { nearest } from '../../model/words.ts';
import { exactChartVersion, usesOfAlias } from './entries.ts';

/** A chart that is a source of the Application, whose version is its `targetRevision`. */

const nameOfChart = ({ source }: SourceRef): string | undefined => {
  const chart = chartOfSource(source);
  return chart && chartNameIn(chartPath(chart));
};

/** Undefined if no source is the chart. Fails with `source-ambiguous` if several are. */
export function findChartSource(tracked: Tracked): SourceRef | undefined {
  const ofChart = candidateSources(tracked).filter((ref) => nameOfChart(ref) === tracked.watch.name);
  const sourceRefs = usesOfAlias(tracked, ofChart, ({ source }) => source.name);
  if (sourceRefs.length > 1) throw ambiguous(tracked, sourceRefs);
  return sourceRefs[0];
}

/** For a chart that was not found: the one that its sources have instead, as a question. */
export function guessOfChart({ app, watch }: Tracked): string {
  const guess = nearest(
    watch.name,
    sourceRefsOf(app).flatMap((ref) => nameOfChart(ref) ?? []),
  );
  return guess && guess !== watch.name ? ` Did you mean "${guess}"?` : '';
}

/** Fails with `no-target` or `source-ambiguous`. */
export function chartSource(tracked: Tracked): SourceRef {
  const sourceRef = findChartSource(tracked);
  if (sourceRef) return sourceRef;
  throw noTarget(
    `No source of the Application is the chart ${tracked.watch.name}.${guessOfChart(tracked)} For a dependency in Chart.yaml or an entry of helmCharts, set ${annotationFor(tracked, 'write-back-method')} to "git".`,
  );
}

/** How a source spells a version. A native OCI source sends it to the registry unchanged. */
export const revisionOfVersion = (chart: ChartLocation | undefined, { tag = '' }: Version): string =>
  chart && chart.name === undefined ? tagOfChartVersion(tag) : tag;

/** Its changes count from the Application's root. Fails with `invalid-target` on a range. */
export function inspectChartSource(tracked: Tracked, { source, at, label }: SourceRef): EditableReading {
  const origin = `${label}.targetRevision`;
  const current = exactChartVersion(tracked, origin, chartVersionOfTag(String(source.targetRevision ?? '')));
  return {
    versions: [current],
    named: true,
    origin,
    places: [origin],
    keys: [],
    changes: (version) =>
      version.tag === current.tag
        ? []
        : [{ path: [...at, 'targetRevision'], value: revisionOfVersion(chartOfSource(source), version) }],
  };
}
