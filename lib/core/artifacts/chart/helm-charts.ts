import { posix } from 'node:path';
import { plannedEdits } from '../../edits/documents.ts';
import { invalidTarget } from '../../edits/faults.ts';
import { inRepository } from '../../edits/paths.ts';
import { openKustomization } from '../../edits/targets/kustomization.ts';
import type { Loaded } from '../../edits/targets/target.ts';
import { distinct, type Tracked } from '../../edits/tracked.ts';
import { fieldOf, listAt, spelledAs, textAt, under } from '../../edits/tree.ts';
import { mainDocument } from '../../edits/yaml/file.ts';
import type { Path } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import type { Files } from '../../model/target.ts';
import { nearest } from '../../model/words.ts';
import { chartOfEntries, exactChartVersion, refuseVendoredCopy, usesOfAlias } from './entries.ts';

/** The target `kustomization` for a chart: an entry of `helmCharts`. */

const listPath = (data: unknown): Path => spelledAs(data, ['helmCharts']);

export const helmChartsOf = (data: unknown): unknown[] => listAt(data, listPath(data)) ?? [];

export function helmChartIndexes(tracked: Tracked, entries: readonly unknown[]): readonly number[] {
  const indexes = [...entries.keys()].filter(
    (index) => fieldOf(entries[index], 'name') === tracked.watch.name,
  );
  return usesOfAlias(tracked, indexes, (index) => fieldOf(entries[index], 'releaseName'));
}

export async function loadHelmCharts(files: Files, tracked: Tracked, place: string): Promise<Loaded> {
  const file = await openKustomization(files, place);
  const { index: document, data } = mainDocument(file);
  const { name: image } = tracked.watch;
  const entries = helmChartsOf(data);
  const indexes = helmChartIndexes(tracked, entries);
  if (indexes.length === 0) {
    const guess = nearest(
      image,
      entries.flatMap((entry) => fieldOf(entry, 'name') ?? []),
    );
    const advice = guess ? `Did you mean "${guess}"?` : 'Correct chart-list or write-back-target.';
    throw invalidTarget(`${file.name} has no ${image} under helmCharts. ${advice}`);
  }
  const fields = (field: string): string[] => indexes.map((index) => fieldOf(entries[index], field) ?? '');
  const chart = chartOfEntries(tracked, file.name, fields('repo'));
  const home = textAt(data, spelledAs(data, ['helmGlobals', 'chartHome'])) || 'charts';
  const folder = inRepository(posix.dirname(file.name), home);
  if (folder !== undefined) await refuseVendoredCopy(files, tracked, folder);
  const origin = `${file.name}: the version of ${image}`;
  const reading = {
    versions: distinct(fields('version').map((text) => exactChartVersion(tracked, origin, text))),
    named: true,
    origin,
    places: unique(fields('releaseName').map((release) => `${file.name}#helmCharts#${image}/${release}`)),
    files: [file.name],
    notes: [],
    chart,
  };
  return {
    reading,
    edits({ tag }) {
      const changes = indexes.map((index) => ({
        path: [index, ...spelledAs(entries[index], ['version'])],
        value: tag,
      }));
      return plannedEdits(file, under([document, ...listPath(data)], changes));
    },
  };
}
