import type { Path } from '../../model/change.ts';
import { oncePer } from '../../model/collections.ts';
import { withoutLogin } from '../../model/git-url.ts';
import type { ChartAddress } from '../../model/ports/charts.ts';
import type { DirectoryEntry, Files } from '../../model/target.ts';
import { peek, peekValues } from '../documents.ts';
import { unlessInvalid } from '../faults.ts';
import { childOf, inRepository } from '../paths.ts';
import type { Tracked } from '../tracked.ts';
import { listAt, startsWith, textAt, valueAt, withChange } from '../tree.ts';
import { imageValues } from './image-values.ts';
import { mentionsIn } from './mentions.ts';
import { readTemplateHints, type TemplateHints } from './templates.ts';

/** A chart or one of its subcharts, as far as it tells of images. Plain JSON. */
export interface Chart {
  /** Where its values stand among those of the outermost chart. */
  at: string[];
  /** Its values file, for people. */
  origin: string;
  /** Its defaults. */
  values?: unknown;
  appVersion?: string;
  hints?: TemplateHints;
  /** The paths of the values that switch it on or off. The first that is set counts. */
  switches: string[][];
  /** Likewise, where none of those is set. Any that is on counts. */
  tags: string[];
  /** Where a dependency that does not lie beside its parent is to be had. */
  address?: ChartAddress;
  /** Why there may be more to it than `values` shows. */
  unread?: string;
}

/** What a parent says of a subchart. */
export type ChartSlot = Pick<Chart, 'at' | 'switches' | 'tags'>;

export const OUTERMOST: ChartSlot = { at: [], switches: [], tags: [] };

const MAX_CHART_DEPTH = 5;
const MAX_SUBCHARTS = 100;

/** A folder that may hold a chart. `label` is what people call the root of `files`. */
export interface ChartFolder {
  files: Files;
  path: string;
  label: string;
}

const originIn = ({ path, label }: ChartFolder, name: string): string => childOf(label, childOf(path, name));
const peekIn = ({ files, path }: ChartFolder, name: string): Promise<unknown> =>
  peek(files, childOf(path, name));

function slotOf(parent: ChartSlot, dependency: unknown): ChartSlot {
  const conditions = (textAt(dependency, ['condition']) ?? '').split(',').filter((path) => path.trim());
  return {
    at: [...parent.at, textAt(dependency, ['alias']) ?? textAt(dependency, ['name']) ?? ''],
    switches: conditions.map((path) => [...parent.at, ...path.trim().split('.')]),
    tags: (listAt(dependency, ['tags']) ?? []).flatMap((tag) => textAt(tag) ?? []),
  };
}

async function openVendored(
  { reader }: Tracked,
  parent: ChartFolder,
  { name, kind }: DirectoryEntry,
): Promise<ChartFolder | undefined> {
  const path = childOf(parent.path, `charts/${name}`);
  if (kind === 'directory') return { ...parent, path };
  const archive = name.endsWith('.tgz') && reader && (await parent.files.readBytes?.(path));
  if (!archive) return undefined;
  return { files: await reader.unpack(archive), path: '', label: childOf(parent.label, path) };
}

/** The charts in `charts/`, by their own names. Helm takes them whatever version is asked for. */
async function vendoredCharts(tracked: Tracked, parent: ChartFolder): Promise<Map<string, ChartFolder>> {
  const entries = await parent.files.list(childOf(parent.path, 'charts')).catch(unlessInvalid);
  const found = (entries ?? []).slice(0, MAX_SUBCHARTS).map(async (entry) => {
    const folder = await openVendored(tracked, parent, entry).catch(unlessInvalid);
    const name = folder && textAt(await peekIn(folder, 'Chart.yaml'), ['name']);
    return folder && name ? [[name, folder] as const] : [];
  });
  return new Map((await Promise.all(found)).flat());
}

/** With the versions that the lock holds, if there is one. */
async function dependenciesOf(folder: ChartFolder, manifest: unknown): Promise<unknown[]> {
  const isOld = textAt(manifest, ['apiVersion']) === 'v1';
  const listed = listAt((isOld && (await peekIn(folder, 'requirements.yaml'))) || manifest, ['dependencies']);
  if (!listed?.length) return [];
  const lock = await peekIn(folder, isOld ? 'requirements.lock' : 'Chart.lock');
  return listed.slice(0, MAX_SUBCHARTS).map((dependency, index) => {
    const locked = valueAt(lock, ['dependencies', index]);
    if (textAt(locked, ['name']) !== textAt(dependency, ['name'])) return dependency;
    return withChange(dependency, { path: ['version'], value: valueAt(locked, ['version']) });
  });
}

function remoteChart(slot: ChartSlot, dependency: unknown): Chart {
  const [url = '', name = '', version = ''] = ['repository', 'name', 'version'].map((field) =>
    textAt(dependency, [field]),
  );
  const chart = { ...slot, origin: `the chart ${name}` };
  if (/^(?:https?|oci):\/\//i.test(url))
    return { ...chart, address: { url: withoutLogin(url), name, version }, unread: 'It was not fetched.' };
  return { ...chart, unread: 'It is not in charts/, and Chart.yaml gives no URL for it.' };
}

async function readSubcharts(
  tracked: Tracked,
  folder: ChartFolder,
  slot: ChartSlot,
  manifest: unknown,
  budget: { charts: number },
): Promise<Chart[]> {
  const [listed, vendored] = await Promise.all([
    dependenciesOf(folder, manifest),
    vendoredCharts(tracked, folder),
  ]);
  const unlisted = [...vendored.keys()]
    .filter((name) => !listed.some((dependency) => textAt(dependency, ['name']) === name))
    .map((name) => ({ name }));
  const subcharts = [...listed, ...unlisted].map(async (dependency) => {
    const [, relative] = /^file:\/\/(.*)$/.exec(textAt(dependency, ['repository']) ?? '') ?? [];
    const path = relative === undefined ? undefined : inRepository(folder.path, relative);
    const beside = path === undefined ? undefined : { ...folder, path };
    const found = vendored.get(textAt(dependency, ['name']) ?? '') ?? beside;
    const own = slotOf(slot, dependency);
    return found ? readChart(tracked, found, own, budget) : [remoteChart(own, dependency)];
  });
  return (await Promise.all(subcharts)).flat();
}

const leavesTagOpen = oncePer((values: object) =>
  mentionsIn(values).some(({ version }) => !version || !textAt(values, version)),
);

/** The chart in a folder, and after it the subcharts, each before its own. It fetches no dependency. */
export async function readChart(
  tracked: Tracked,
  folder: ChartFolder,
  slot: ChartSlot,
  budget = { charts: MAX_SUBCHARTS },
): Promise<Chart[]> {
  const origin = originIn(folder, 'values.yaml');
  if (slot.at.length > MAX_CHART_DEPTH || budget.charts-- < 0) {
    const limits = `${MAX_SUBCHARTS} subcharts, ${MAX_CHART_DEPTH} deep`;
    return [{ ...slot, origin, unread: `It is past the limit of ${limits}.` }];
  }
  const [manifest, data] = await Promise.all([
    peekIn(folder, 'Chart.yaml'),
    peekValues(folder.files, childOf(folder.path, 'values.yaml')),
  ]);
  if (data === undefined) return [{ ...slot, origin, unread: 'Its values are not plain, valid YAML.' }];
  const values = imageValues(tracked, data);
  if (!manifest) return [{ ...slot, origin, values, unread: 'There is no Chart.yaml beside it.' }];
  const appVersion = textAt(manifest, ['appVersion']);

  const [hints, subcharts] = await Promise.all([
    appVersion && leavesTagOpen(Object(values)) ? readTemplateHints(folder.files, folder.path) : undefined,
    readSubcharts(tracked, folder, slot, manifest, budget),
  ]);
  return [{ ...slot, origin, values, appVersion, hints }, ...subcharts];
}

function isSwitchedOn({ switches, tags }: Chart, values: unknown): boolean {
  const statesAt = (paths: Path[]): string[] =>
    paths.map((path) => textAt(values, path) ?? '').filter((state) => state === 'true' || state === 'false');
  const [condition] = statesAt(switches);
  const byTags = statesAt(tags.map((tag) => ['tags', tag]));
  return condition ? condition === 'true' : byTags.length === 0 || byTags.includes('true');
}

/** The charts that Helm leaves out under these values, with their own subcharts. */
export function disabledCharts(charts: readonly Chart[], values: unknown): Chart[] {
  const off = charts.filter((chart) => !isSwitchedOn(chart, values));
  return charts.filter(({ at }) => off.some((parent) => startsWith(at, parent.at)));
}
