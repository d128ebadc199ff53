import type { ObjectMeta } from '../../model/application.ts';
import { chartKey, chartNameIn, parseChartUrl } from '../../model/chart.ts';
import { invalidAt, invalidSettings } from '../../model/fault.ts';
import type { Watch } from '../../model/watch.ts';
import { parseImageList, type ListedArtifact } from '../../settings/image-list.ts';
import { Layers, type Layer } from '../../settings/keys.ts';
import { CHART_LIST, PREFIX } from '../../settings/prefixes.ts';
import { quoted } from '../../settings/values.ts';

const CHART_NAME = /^[a-z0-9][\w.-]*$/i;

/** The settings that mean nothing for a chart. */
const IMAGE_KEYS = /^(?:platforms|pin-digest|carry-parameters|(?:helm|kustomize|plugin)\..*)$/;

/** Set for the whole Application, these are meant for its images too. */
const OWN_KEYS = new Set([
  'pull-secret',
  'pull-secret-cluster',
  'source',
  'source-repository',
  'commit-from-tag',
]);

const CHART_TARGETS = new Set(['application', 'chart', 'kustomization', 'yaml']);

/** The entries `[alias=]CHART[:constraint]`. Fails with `invalid-settings` past a limit. */
export function listedCharts(annotations: ObjectMeta['annotations']): ListedArtifact[] {
  const origin = PREFIX + CHART_LIST;
  return parseImageList(String(annotations?.[origin] ?? ''), origin).map((listed) => ({
    ...listed,
    alias: listed.alias === listed.image ? chartNameIn(listed.image) || listed.image : listed.alias,
  }));
}

/** Fails with `invalid-settings`. */
export function chartNamed(text: string): string {
  const isUrl = text.includes('://');
  if (CHART_NAME.test(chartNameIn(text)) && (isUrl ? parseChartUrl(text) : !/\s/.test(text)))
    return chartKey(text);
  // A URL is not repeated, since it may hold a login.
  const problem = isUrl
    ? 'The URL of a chart has the form "https://host/path/NAME" or "oci://host/path/NAME", with no login or query.'
    : `${quoted(text)} is not the name of a chart.`;
  throw invalidSettings(`${problem} Write the list like "db=postgresql:16.x", with commas between charts.`);
}

/** A chart's own layer, and what concerns it of the Application's. Fails with `invalid-settings`. */
export function chartLayers(own: Layer, general: Layer): Layer[] {
  const misplaced = Object.entries(own).find(([key]) => IMAGE_KEYS.test(key));
  if (misplaced) throw invalidAt(misplaced[1].origin, 'It is for images, not for charts. Remove it.');
  const shared = Object.entries(general).filter(([key]) => !IMAGE_KEYS.test(key) && !OWN_KEYS.has(key));
  return [own, Object.fromEntries(shared)];
}

/** Fails with `invalid-settings`. */
export function checkChartWatch({ alias, selection, writeBack }: Watch, { origins }: Layers): void {
  const own = `${PREFIX}${alias}.`;
  if (selection.strategy === 'digest') {
    throw invalidAt(
      origins['update-strategy'],
      `A chart is named by its version, not by a digest. Set ${own}update-strategy to "semver".`,
    );
  }
  const target = writeBack.method === 'git' ? writeBack.target?.kind : undefined;
  if (target && !CHART_TARGETS.has(target)) {
    const what = target === 'override' ? 'An override file' : `The target "${target}"`;
    throw invalidAt(
      origins['write-back-target'],
      `${what} cannot set a chart's version. Set ${own}write-back-target to "application:PATH", "chart", "kustomization" or "yaml:PATH#KEY".`,
    );
  }
}
