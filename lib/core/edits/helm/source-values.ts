import { posix } from 'node:path';
import type { Source } from '../../model/application.ts';
import { withoutLogin } from '../../model/git-url.ts';
import { peekValues } from '../documents.ts';
import { mergeValues } from '../merge-values.ts';
import {
  extractFromChart,
  extractFromSource,
  isUnread,
  type Extraction,
  type OpenBranch,
} from '../source-reader.ts';
import { directoryOf, isInGit, type SourceRef } from '../sources.ts';
import { inlineValueSets, valueSetOfParameters } from '../tools/helm-parameters.ts';
import type { Tracked } from '../tracked.ts';
import { listAt, withChange } from '../tree.ts';
import { pathInPackage, resolveEntry, type ValueFile } from '../value-files.ts';
import { disabledCharts, OUTERMOST, readChart, type Chart, type ChartSlot } from './chart.ts';
import { imageValuesInTurn, imageValuesKey } from './image-values.ts';

/** One of a source's `valueFiles`. */
interface ListedValues {
  origin: string;
  /** Absent for a glob, a URL, or a file inside a packaged chart. */
  file?: ValueFile;
  values?: unknown;
  unread?: string;
}

/** What Helm reads beneath the Application's own values, each list from the highest precedence down. */
export interface SourceValues {
  files: ListedValues[];
  charts: Chart[];
}

export const UNREAD_SOURCE: SourceValues = {
  files: [],
  charts: [{ ...OUTERMOST, origin: 'the chart', unread: 'It is read only before a write.' }],
};

export const defaultsOf = ({ at, values }: Chart): unknown => withChange({}, { path: at, value: values });

async function readListed(
  tracked: Tracked,
  { source }: SourceRef,
  branch: OpenBranch | undefined,
  entry: string,
): Promise<ListedValues> {
  const file = resolveEntry(tracked.app, source, entry);
  const path = file?.path ?? (isInGit(source) ? undefined : pathInPackage(entry));
  const origin = path ?? withoutLogin(entry).replace(/\?.*=.*/, '');
  if (!path) return { origin, unread: 'It is a pattern, a URL or a variable.' };
  const read = await extractFromSource(tracked, file?.source ?? source, branch, {
    key: ['values', path, imageValuesKey(tracked)],
    async from(files) {
      const data = await peekValues(files, path);
      if (data === undefined) return { unread: 'It is not plain, valid YAML.' };
      // The file that is written is known in full, and is never cached.
      return {
        values:
          files === branch?.files && path === branch.written ? data : await imageValuesInTurn(tracked, data),
      };
    },
  });
  return { origin, file, ...read };
}

// Raised when `Chart` changes its shape, so that what an earlier release cached is not read.
const CHART_FORMAT = 2;

const chartIn = (tracked: Tracked, path: string, label: string, slot: ChartSlot): Extraction<Chart[]> => ({
  key: ['chart', CHART_FORMAT, path, label, slot, imageValuesKey(tracked)],
  from: (files) => readChart(tracked, { files, path, label }, slot),
});

async function readOutermost(tracked: Tracked, source: Source, branch?: OpenBranch): Promise<Chart[]> {
  const label = isInGit(source) ? '' : (source.chart ?? posix.basename(source.repoURL ?? ''));
  const extraction = chartIn(tracked, directoryOf(source), label, OUTERMOST);
  const read = await extractFromSource(tracked, source, branch, extraction);
  return isUnread(read) ? [{ ...OUTERMOST, origin: 'the chart', ...read }] : read;
}

async function fetchDependency(tracked: Tracked, chart: Chart): Promise<Chart[]> {
  const { address, at, switches, tags } = chart;
  if (!address) return [chart];
  const extraction = chartIn(tracked, '', address.name ?? '', { at, switches, tags });
  const read = await extractFromChart(tracked, address, extraction);
  return isUnread(read) ? [{ ...chart, ...read }] : read;
}

/** Reads the values files, the chart and its dependencies. What cannot be read says why, and fails nothing. */
export async function readSourceValues(
  tracked: Tracked,
  sourceRef: SourceRef,
  branch: OpenBranch | undefined,
): Promise<SourceValues> {
  const { source } = sourceRef;
  const entries = (listAt(source, ['helm', 'valueFiles']) ?? []).map(String).toReversed();
  const [files, local] = await Promise.all([
    Promise.all(entries.map((entry) => readListed(tracked, sourceRef, branch, entry))),
    readOutermost(tracked, source, branch),
  ]);
  const parameters = valueSetOfParameters('', listAt(source, ['helm', 'parameters']) ?? [], 'spec');
  const merged = mergeValues([
    ...[parameters, ...inlineValueSets(source)].map((valueSet) => valueSet.tree()),
    ...files.map(({ values }) => values),
    ...local.map(defaultsOf),
  ]);
  const disabled = disabledCharts(local, merged);
  const charts = local.map(async (chart) =>
    disabled.includes(chart) ? chart : fetchDependency(tracked, chart),
  );
  return { files, charts: (await Promise.all(charts)).flat() };
}
