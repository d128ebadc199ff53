import pLimit, { type LimitFunction } from 'p-limit';
import type { Path } from '../../model/change.ts';
import { oncePer } from '../../model/collections.ts';
import { withoutLogin } from '../../model/git-url.ts';
import type { ChartAddress } from '../../model/ports/charts.ts';
import type { DirectoryEntry, Files } from '../../model/target.ts';
import { peek, peekValues } from '../documents.ts';
import { invalidTarget, unlessInvalid } from '../faults.ts';
import { metered } from '../parse-budget.ts';
import { childOf, inRepository } from '../paths.ts';
import type { Tracked } from '../tracked.ts';
import { listAt, startsWith, textAt, valueAt, withChange } from '../tree.ts';
import { MAX_YAML_BYTES } from '../yaml/file.ts';
import { imageValuesInTurn } from './image-values.ts';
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
const MIB = 1024 * 1024;
const [MAX_PARSED_MIB, MAX_TEMPLATES_MIB, MAX_UNPACKED_MIB] = [3, 4, 64];

/** What is left of the limits, which a chart shares with its subcharts. */
interface Allowance {
  charts: number;
  parsed: number;
  templates: number;
  unpacked: number;
  /** Archives are unpacked one by one, since only that tells their size. */
  inTurn: LimitFunction;
  /** A subchart under several aliases counts once. */
  counted: Set<string>;
}

const wholeAllowance = (): Allowance => ({
  charts: MAX_SUBCHARTS,
  parsed: MAX_PARSED_MIB * MIB,
  templates: MAX_TEMPLATES_MIB * MIB,
  unpacked: MAX_UNPACKED_MIB * MIB,
  inTurn: pLimit(1),
  counted: new Set(),
});

/** A file past the chart's own limit is unreadable, and costs the batch nothing. */
function withinAllowance({ charge }: Tracked, files: Files, allowance: Allowance): Files {
  return metered(files, (path, text) => {
    if (text.length > MAX_YAML_BYTES || allowance.counted.has(text)) return;
    if (text.length > allowance.parsed) throw invalidTarget(`${path} is past the limit.`);
    charge?.(path, text);
    allowance.parsed -= text.length;
    allowance.counted.add(text);
  });
}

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
  allowance: Allowance,
): Promise<ChartFolder | undefined> {
  const path = childOf(parent.path, `charts/${name}`);
  if (kind === 'directory') return { ...parent, path };
  const archive = name.endsWith('.tgz') && reader && (await parent.files.readBytes?.(path));
  if (!archive) return undefined;
  const files = await allowance.inTurn(async () => {
    const unpacked = allowance.unpacked > 0 ? await reader.unpack(archive) : undefined;
    allowance.unpacked -= unpacked?.bytes ?? 0;
    return unpacked;
  });
  return files && { files, path: '', label: childOf(parent.label, path) };
}

/** The charts in `charts/`, by their own names. Helm takes them whatever version is asked for. */
async function vendoredCharts(
  tracked: Tracked,
  parent: ChartFolder,
  allowance: Allowance,
): Promise<Map<string, ChartFolder>> {
  const entries = await parent.files.list(childOf(parent.path, 'charts')).catch(unlessInvalid);
  const found = (entries ?? []).slice(0, MAX_SUBCHARTS).map(async (entry) => {
    const folder = await openVendored(tracked, parent, entry, allowance).catch(unlessInvalid);
    const limited = folder && { ...folder, files: withinAllowance(tracked, folder.files, allowance) };
    const name = limited && textAt(await peekIn(limited, 'Chart.yaml'), ['name']);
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
  allowance: Allowance,
): Promise<Chart[]> {
  const [listed, vendored] = await Promise.all([
    dependenciesOf(folder, manifest),
    vendoredCharts(tracked, folder, allowance),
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
    return found ? readChart(tracked, found, own, allowance) : [remoteChart(own, dependency)];
  });
  return (await Promise.all(subcharts)).flat();
}

const leavesTagOpen = oncePer((values: object) =>
  mentionsIn(values).some(({ version }) => !version || !textAt(values, version)),
);

/** The chart in a folder, and after it the subcharts, each before its own. It fetches no dependency. */
export async function readChart(
  tracked: Tracked,
  given: ChartFolder,
  slot: ChartSlot,
  allowance = wholeAllowance(),
): Promise<Chart[]> {
  const folder = { ...given, files: withinAllowance(tracked, given.files, allowance) };
  const origin = originIn(folder, 'values.yaml');
  if (slot.at.length > MAX_CHART_DEPTH || allowance.charts-- < 0) {
    const limits = `${MAX_SUBCHARTS} subcharts, ${MAX_CHART_DEPTH} deep`;
    return [{ ...slot, origin, unread: `It is past the limit of ${limits}.` }];
  }
  const [manifest, data] = await Promise.all([
    peekIn(folder, 'Chart.yaml'),
    peekValues(folder.files, childOf(folder.path, 'values.yaml')),
  ]);
  if (data === undefined) {
    const limits = `${MAX_YAML_BYTES / MIB} MiB, or of ${MAX_PARSED_MIB} MiB for a chart with its subcharts`;
    return [
      { ...slot, origin, unread: `Its values are not plain, valid YAML, or past the limit of ${limits}.` },
    ];
  }
  const values = await imageValuesInTurn(tracked, data);
  if (!manifest) return [{ ...slot, origin, values, unread: 'There is no Chart.yaml beside it.' }];
  const appVersion = textAt(manifest, ['appVersion']);

  const [hints, subcharts] = await Promise.all([
    appVersion && leavesTagOpen(Object(values))
      ? readTemplateHints(folder.files, folder.path, allowance)
      : undefined,
    readSubcharts(tracked, folder, slot, manifest, allowance),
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
