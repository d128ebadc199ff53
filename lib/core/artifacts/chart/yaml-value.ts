import type { Opened } from '../../edits/documents.ts';
import { noTarget } from '../../edits/faults.ts';
import type { Tracked, VersionValue, YamlValue } from '../../edits/tracked.ts';
import { fieldOf, listAt } from '../../edits/tree.ts';
import {
  chartKey,
  chartPath,
  chartVersionOfTag,
  parseChartUrl,
  type ChartLocation,
} from '../../model/chart.ts';
import { withoutLogin } from '../../model/git-url.ts';
import { exactChartVersion } from './entries.ts';
import { guessOfChart, revisionOfVersion } from './source.ts';

/** A helmfile's release has `chart: REPOSITORY/NAME`, and lists its repositories at the top of a document. */
function chartOfRelease({ documents }: Opened, release: unknown): ChartLocation | undefined {
  const written = fieldOf(release, 'chart') ?? '';
  const [prefix, ...rest] = written.split('/');
  const repository = documents
    .flatMap(({ data }) => listAt(data, ['repositories']) ?? [])
    .find((entry) => fieldOf(entry, 'name') === prefix);
  const url = fieldOf(repository, 'url');
  return url && rest.length > 0 ? { url: withoutLogin(url), name: rest.join('/') } : parseChartUrl(written);
}

export function chartValue(tracked: Tracked, { origin, text, file, parent }: YamlValue): VersionValue {
  const { watch } = tracked;
  const version = exactChartVersion(tracked, origin, chartVersionOfTag(text));
  const chart = watch.chart ?? chartOfRelease(file, parent);
  if (!chart || chartKey(chartPath(chart)) !== watch.repository) {
    throw noTarget(
      `Neither the Application's sources nor ${origin} tell where the chart ${watch.name} comes from.${guessOfChart(tracked)} Give its URL in chart-list, as in "${watch.alias}=https://charts.example.com/${watch.name}".`,
    );
  }

  return { version, chart, textOf: (next) => revisionOfVersion(chart, next) };
}
