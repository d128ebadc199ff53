import { posix } from 'node:path';
import { openYaml, peek, valuesOf } from '../../../edits/documents.ts';
import { childOf, inRepository } from '../../../edits/paths.ts';
import { isUnread, type SourceReader, type Unread } from '../../../edits/source-reader.ts';
import { directoryOf, isInGit, isRefOnly, sameRepository, sourceRefsOf } from '../../../edits/sources.ts';
import { inlineValueSets } from '../../../edits/tools/helm-parameters.ts';
import { findKustomization } from '../../../edits/tools/kustomize-images.ts';
import { fieldOf, listAt, textAt, valueAt } from '../../../edits/tree.ts';
import { pathInPackage, resolveEntry } from '../../../edits/value-files.ts';
import type { Application, Source } from '../../../model/application.ts';
import { chartNameIn, chartOfSource, chartPath, type ChartLocation } from '../../../model/chart.ts';
import type { Files } from '../../../model/target.ts';
import { openDependencies } from '../dependency.ts';
import { helmChartsOf } from '../helm-charts.ts';
import { layered, mappingAt, overlay, plainValues, withParameters, type HelmValues } from './helm-values.ts';

/** Gathers the values that an Application gives a chart. They may be secret, so none is stored. */

/** An Application's use of a chart. */
export interface ChartUse {
  app: Application;
  chart: ChartLocation;
  /** Picks among several uses of one chart. */
  alias?: string;
  /** The file that has its version, where no source need name its folder. */
  file?: { source: Source; path: string };
}

/** What one release of the chart is given. */
export interface SetValues {
  values: HelmValues;
  /** Values files inside the package, which lie beneath the rest. */
  packaged: string[];
  /** Values that a parent chart reads, whatever this one does. */
  readByParent?: string[][];
  skipsSchema?: boolean;
  kubeVersion?: string;
}

/** Collects what could not be read. */
class ValueFiles {
  readonly unread: Unread[] = [];
  readonly #reader: SourceReader;

  constructor(reader: SourceReader) {
    this.#reader = reader;
  }

  async in<T>(source: Source, from: (files: Files) => Promise<T>): Promise<T | undefined> {
    const read = await this.#reader.fromGit(source, {
      from: async (files) => ({ value: await from(files) }),
    });
    if (!isUnread(read)) return read.value;
    this.unread.push(read);
    return undefined;
  }

  async at(source: Source, path: string | undefined): Promise<HelmValues> {
    return plainValues(path && (await this.in(source, (files) => openYaml(files, path).then(valuesOf))));
  }
}

async function setBySource(app: Application, source: Source, files: ValueFiles): Promise<SetValues> {
  const packaged: string[] = [];
  const listed = (listAt(source, ['helm', 'valueFiles']) ?? []).map(String).map(async (entry) => {
    const [file, inPackage] = [resolveEntry(app, source, entry), !isInGit(source) && pathInPackage(entry)];
    if (file) return files.at(file.source, file.path);
    if (inPackage) packaged.push(inPackage);
    else files.unread.push({ unread: 'A values file is named by a pattern, a URL or a variable.' });
    return {};
  });
  const inline = inlineValueSets(source).map((valueSet) => plainValues(valueSet.tree()));
  const values = withParameters(layered([...(await Promise.all(listed)), ...inline]), source);
  const skipsSchema = textAt(source, ['helm', 'skipSchemaValidation']) === 'true';
  return { values, packaged, skipsSchema, kubeVersion: textAt(source, ['helm', 'kubeVersion']) };
}

function ofAlias<T>(
  uses: readonly T[],
  nameOf: (use: T) => string | undefined,
  alias: string | undefined,
): readonly T[] {
  const named = uses.filter((use) => nameOf(use) === alias);
  return alias && named.length > 0 ? named : uses;
}

async function setByParent(
  use: ChartUse,
  source: Source,
  entries: readonly unknown[],
  files: ValueFiles,
): Promise<SetValues[]> {
  if (entries.length === 0) return [];
  const keyOfEntry = (entry: unknown): string => fieldOf(entry, 'alias') ?? fieldOf(entry, 'name') ?? '';
  const [own, above] = await Promise.all([
    files.at(source, childOf(directoryOf(source), 'values.yaml')),
    setBySource(use.app, source, files),
  ]);
  const all = overlay(above.values, own);
  return ofAlias(entries, keyOfEntry, use.alias).flatMap((entry) => {
    const conditions = (fieldOf(entry, 'condition') ?? '').split(',').map((path) => path.trim().split('.'));
    if (conditions.map((path) => valueAt(all, path)).find((state) => typeof state === 'boolean') === false)
      return [];
    const global = overlay(mappingAt(all, ['global']), mappingAt(all, [keyOfEntry(entry), 'global']));
    // The parent reads its conditions itself.
    const switches = conditions.filter(([key]) => key === keyOfEntry(entry)).map((path) => path.slice(1));
    return { ...above, values: { ...mappingAt(all, [keyOfEntry(entry)]), global }, readByParent: switches };
  });
}

async function setByKustomization(source: Source, entry: unknown, files: ValueFiles): Promise<SetValues> {
  const named = [
    fieldOf(entry, 'valuesFile') ?? [],
    ...(listAt(entry, ['additionalValuesFiles']) ?? []).map(String),
  ];
  const [first = {}, ...additional] = await Promise.all(
    named.map((path) =>
      files.at(source, typeof path === 'string' ? inRepository(directoryOf(source), path) : undefined),
    ),
  );
  const inline = plainValues(valueAt(entry, ['valuesInline']));
  const mode = fieldOf(entry, 'valuesMerge');
  const base = mode === 'replace' ? [inline] : mode === 'merge' ? [inline, first] : [first, inline];
  return {
    values: layered([...base, ...additional]),
    packaged: [],
    kubeVersion: fieldOf(entry, 'kubeVersion'),
  };
}

async function setInFolder(use: ChartUse, source: Source, files: ValueFiles): Promise<SetValues[]> {
  const [name, folder] = [chartNameIn(chartPath(use.chart)), directoryOf(source)];
  const ofChart = (entries: unknown[] = []): unknown[] =>
    entries.filter((entry) => fieldOf(entry, 'name') === name);
  const found = await files.in(source, async (inGit) => {
    const [dependencies, path] = await Promise.all([
      openDependencies(inGit, folder),
      findKustomization(inGit, folder),
    ]);
    return {
      listed: ofChart(dependencies?.listed.entries),
      inflated: ofChart(helmChartsOf(path && (await peek(inGit, path)))),
    };
  });
  const inflated = ofAlias(found?.inflated ?? [], (entry) => fieldOf(entry, 'releaseName'), use.alias);
  return [
    ...(await setByParent(use, source, found?.listed ?? [], files)),
    ...(await Promise.all(inflated.map((entry) => setByKustomization(source, entry, files)))),
  ];
}

/** One for each release of the chart: a source, a dependency of a source's chart, or an entry of `helmCharts`. */
export async function readSetValues(
  use: ChartUse,
  reader: SourceReader,
): Promise<{ releases: SetValues[]; unread: Unread[] }> {
  const [{ app, chart, alias, file }, files] = [use, new ValueFiles(reader)];
  const sources = sourceRefsOf(app).map(({ source }) => source);
  const direct = sources.filter((source) => {
    const own = chartOfSource(source);
    return own && chartPath(own) === chartPath(chart);
  });
  const rendered = sources.filter((source) => isInGit(source) && !isRefOnly(source));
  const elsewhere = file && { ...file.source, path: posix.dirname(file.path) };
  const isRendered = rendered.some(
    (source) =>
      elsewhere &&
      sameRepository(source.repoURL, elsewhere.repoURL) &&
      directoryOf(source) === directoryOf(elsewhere),
  );
  const folders = elsewhere && !isRendered ? [elsewhere] : rendered;
  const releases =
    direct.length > 0
      ? ofAlias(direct, ({ name }) => name, alias).map((source) => setBySource(app, source, files))
      : folders.map((source) => setInFolder(use, source, files));
  return { releases: (await Promise.all<SetValues | SetValues[]>(releases)).flat(), unread: files.unread };
}
