import { openYaml, peek, valuesOf } from '../../../edits/documents.ts';
import { invalidTarget } from '../../../edits/faults.ts';
import { disabledCharts } from '../../../edits/helm/chart.ts';
import { childOf } from '../../../edits/paths.ts';
import { listAt, textAt, withChange } from '../../../edits/tree.ts';
import type { Files } from '../../../model/target.ts';
import { layered, mappingAt, overlay, plainValues, type HelmValues } from './helm-values.ts';

/** A packaged chart with its subcharts, read whole. */

export interface ChartPart {
  /** Where its values stand among those of the outermost chart. */
  at: string[];
  manifest: unknown;
  defaults: HelmValues;
  /** The text of its templates, and of its library charts', which read its values. */
  templates: string;
  schema: string | undefined;
  /** The values that switch it on or off. */
  conditions: string[][];
  tags: string[];
}

const MAX_DEPTH = 6;

async function templatesIn(files: Files, folder: string): Promise<string[]> {
  const texts = ((await files.list(folder)) ?? []).map(async ({ name, kind }) =>
    kind === 'directory'
      ? templatesIn(files, childOf(folder, name))
      : ((await files.read(childOf(folder, name))) ?? []),
  );
  return (await Promise.all(texts)).flat();
}

type Slot = Pick<ChartPart, 'at' | 'conditions' | 'tags'>;

function slotsOf(parent: Slot, dependencies: readonly unknown[], name: string): Slot[] {
  const uses = dependencies.filter((one) => textAt(one, ['name']) === name);
  return (uses.length > 0 ? uses : [{}]).map((use) => ({
    at: [...parent.at, textAt(use, ['alias']) ?? name],
    conditions: (textAt(use, ['condition']) ?? '')
      .split(',')
      .filter((path) => path.trim())
      .map((path) => [...parent.at, ...path.trim().split('.')]),
    tags: (listAt(use, ['tags']) ?? []).flatMap((tag) => textAt(tag) ?? []),
  }));
}

/** The chart first, and each subchart before its own. Fails with `invalid-target` on values that cannot be read. */
export async function readParts(
  files: Files,
  folder = '',
  slot: Slot = { at: [], conditions: [], tags: [] },
  budget = { parts: 100 },
): Promise<ChartPart[]> {
  if (slot.at.length > MAX_DEPTH || budget.parts-- < 0)
    throw invalidTarget(`It has more than 100 subcharts, or is more than ${MAX_DEPTH} deep.`);
  const inFolder = (name: string): string => childOf(folder, name);
  const [manifest, requirements, values, own, schema, entries] = await Promise.all([
    peek(files, inFolder('Chart.yaml')),
    peek(files, inFolder('requirements.yaml')),
    openYaml(files, inFolder('values.yaml')).then(valuesOf),
    templatesIn(files, inFolder('templates')),
    files.read(inFolder('values.schema.json')),
    files.list(inFolder('charts')),
  ]);
  const dependencies = listAt(manifest, ['dependencies']) ?? listAt(requirements, ['dependencies']) ?? [];
  const [subcharts, libraries]: [ChartPart[], string[]] = [[], []];
  for (const { name: entry } of (entries ?? []).filter(({ kind }) => kind === 'directory')) {
    const path = inFolder(`charts/${entry}`);
    const inner = await peek(files, childOf(path, 'Chart.yaml'));
    if (textAt(inner, ['type']) === 'library')
      libraries.push(...(await templatesIn(files, childOf(path, 'templates'))));
    for (const one of inner ? slotsOf(slot, dependencies, textAt(inner, ['name']) ?? entry) : [])
      subcharts.push(...(await readParts(files, path, one, budget)));
  }
  return [
    {
      ...slot,
      manifest,
      defaults: plainValues(values),
      templates: [...own, ...libraries].join('\n'),
      schema,
    },
    ...subcharts,
  ];
}

/** All their defaults in one tree. */
export const defaultsOfParts = (parts: readonly ChartPart[]): HelmValues =>
  layered(
    parts
      .toReversed()
      .map(({ at, defaults }) => mappingAt(withChange({}, { path: at, value: defaults }), [])),
  );

/** Those that Helm renders under these values. */
export function enabledParts(parts: readonly ChartPart[], set: HelmValues): ChartPart[] {
  const slots = parts.map(({ at, conditions, tags }) => ({ at, switches: conditions, tags, origin: '' }));
  const disabled = disabledCharts(slots, overlay(set, defaultsOfParts(parts)));
  return parts.filter((_, index) => !disabled.some((one) => one === slots[index]));
}
