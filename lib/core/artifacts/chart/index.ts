import { noTarget } from '../../edits/faults.ts';
import {
  chartKey,
  chartNameIn,
  chartPath,
  chartRepositoryPath,
  isIndexUrl,
  parseChartUrl,
} from '../../model/chart.ts';
import { repositoryOf } from '../../model/image.ts';
import type { Artifact } from '../../model/watch.ts';
import { CHART_LIST } from '../../settings/prefixes.ts';
import type { ArtifactKind, CatalogReaders } from '../kind.ts';
import { locateChartInGit } from './locate.ts';
import { ChartReview } from './review/review.ts';
import { runningChartVersions } from './running.ts';
import { chartLayers, chartNamed, checkChartWatch, listedCharts } from './settings.ts';
import { chartShown } from './shown.ts';
import { chartSource, inspectChartSource } from './source.ts';
import { chartValue } from './yaml-value.ts';

function readChartCatalog<T>({ name, chart }: Artifact, readers: CatalogReaders<T>): T {
  if (chart) return readers.chartRepository(chart);
  throw noTarget(`Only its file in git tells where the chart ${name} comes from, and that was not read.`);
}

/** A chart whose registry only git tells is checked after any push of its name. */
function isChartPushed({ repository, chart }: Artifact, pushed: string): boolean {
  return chart
    ? !isIndexUrl(chart.url) && repositoryOf(chartPath(chart)) === pushed
    : repository === chartKey(pushed);
}

/** It goes by its name, or by its whole address. */
function isChartNamed({ repository, chart }: Artifact, written: string): boolean {
  const isElsewhere = chart && written.includes('/') && chartPath(chart) !== chartRepositoryPath(written);
  return repository === chartKey(written) && !isElsewhere;
}

export const chartKind: ArtifactKind = {
  settings: {
    list: CHART_LIST,
    isKnownToImageUpdater: false,
    entries: listedCharts,
    artifactOf: (written) => ({
      name: chartNameIn(written),
      repository: chartNamed(written),
      chart: parseChartUrl(written),
    }),
    nameOf: (written) => ({ name: chartNameIn(written), repository: chartKey(written) }),
    layers: chartLayers,
    ignoredTargets: ['helmvalues', 'override'],
    check: checkChartWatch,
  },
  catalog: {
    isLocated: ({ chart }) => !!chart,
    read: readChartCatalog,
    // All the charts of an index come with one request. Those that only git locates stay together.
    listingOf: ({ chart }) => (chart ? `${chartRepositoryPath(chart.url)}/` : 'charts/'),
    repositoryOfPush: chartKey,
    isPushed: isChartPushed,
    takesDigest: false,
    hasFlavours: false,
    mayBeCopied: false,
  },
  running: {
    shown: chartShown,
    unwatched: ({ charts }, { repository }) => ({
      running: runningChartVersions(charts, repository),
      shownBy: 'source',
    }),
  },
  editor: {
    source: chartSource,
    inspect: inspectChartSource,
    locateInGit: locateChartInGit,
    valueInYaml: chartValue,
    isSetByValues: false,
    repositoryAdvice: "to the repository that holds the Application's manifest",
  },
  review: (use, access) => new ChartReview(use, access),
  display: {
    label: 'chart',
    runs: 'runs',
    addressOf: ({ name, chart }) => (chart ? chartPath(chart) : name),
    isNamed: isChartNamed,
  },
};
