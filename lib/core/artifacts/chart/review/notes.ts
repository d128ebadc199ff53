import { peek, peekValues } from '../../../edits/documents.ts';
import { valueSetOfText } from '../../../edits/tools/value-sets.ts';
import { fieldOf, formatValuePath, isMapping, listAt, textAt } from '../../../edits/tree.ts';
import type { Files } from '../../../model/target.ts';
import { excerpt } from '../../../model/words.ts';
import { compareVersions, parseTagVersion } from '../../../selection/version.ts';
import { plainValues, type HelmValues } from './helm-values.ts';

/** What a chart says of itself, and the notes that follow from two versions of that. */

const MAX_IMAGES = 30;
const MAX_CHANGES = 30;

export interface ChartSummary {
  appVersion?: string;
  kubeVersion?: string;
  isDeprecated: boolean;
  /** By the path of the value. */
  images: Record<string, string>;
}

function imagesIn(values: HelmValues, at: string[] = []): [string, string][] {
  return Object.entries(values).flatMap(([key, value]): [string, string][] => {
    const path = [...at, key];
    if (!isMapping(value))
      return /image$/i.test(key) && typeof value === 'string' && value
        ? [[formatValuePath(path), value]]
        : [];
    const name = textAt(value, ['repository']) || (/image$/i.test(key) && textAt(value, ['name']));
    if (!name) return imagesIn(value, path);
    const [registry, tag] = [textAt(value, ['registry']), textAt(value, ['tag'])];
    return [[formatValuePath(path), `${registry ? `${registry}/` : ''}${name}${tag ? `:${tag}` : ''}`]];
  });
}

/** A YAML list inside a string, of sentences or of `kind` and `description`. */
export async function changesIn(files: Files): Promise<string[]> {
  const manifest = await peek(files, 'Chart.yaml');
  const text = textAt(manifest, ['annotations', 'artifacthub.io/changes']) ?? '';
  const entries =
    listAt(valueSetOfText('artifacthub.io/changes', text).tree(), []) ??
    text.split('\n').map((line) => line.replace(/^\s*- /, ''));
  const lines = entries.map(
    (entry) =>
      textAt(entry) ?? [fieldOf(entry, 'kind'), fieldOf(entry, 'description')].filter(Boolean).join(': '),
  );
  const isSecurity = textAt(manifest, ['annotations', 'artifacthub.io/containsSecurityUpdates']) === 'true';
  return [
    ...(isSecurity ? ['has security updates'] : []),
    ...lines.map((line) => excerpt(line, 200)).filter(Boolean),
  ].slice(0, MAX_CHANGES);
}

export async function summariseChart(files: Files): Promise<ChartSummary> {
  const [manifest, values] = await Promise.all([peek(files, 'Chart.yaml'), peekValues(files, 'values.yaml')]);
  const field = (name: string): string | undefined =>
    excerpt(textAt(manifest, [name]) ?? '', 200) || undefined;
  const images = imagesIn(plainValues(values))
    .slice(0, MAX_IMAGES)
    .map((pair) => pair.map((text) => excerpt(text, 200)));
  return {
    appVersion: field('appVersion'),
    kubeVersion: field('kubeVersion'),
    isDeprecated: field('deprecated') === 'true',
    images: Object.fromEntries(images) as Record<string, string>,
  };
}

export function notesBetween(old: ChartSummary | undefined, next: ChartSummary): string[] {
  const moved = (what: string, from: string | undefined, to: string | undefined): string[] =>
    old && to && from !== to ? [from ? `${what} goes from ${from} to ${to}.` : `${what} is new: ${to}.`] : [];
  return [
    ...(next.isDeprecated ? ['This version is deprecated.'] : []),
    ...moved('The appVersion', old?.appVersion, next.appVersion),
    ...Object.entries(next.images).flatMap(([path, image]) =>
      moved(`The default image at ${path}`, old?.images[path], image),
    ),
  ];
}

/** After `from` and up to `to`, newest first. Prereleases on the way are left out. */
export function versionsBetween(listed: readonly string[], from: string | undefined, to: string): string[] {
  const [low, high] = [parseTagVersion(from ?? ''), parseTagVersion(to)];
  if (!low || !high) return [to];
  const between = listed.flatMap((text) => {
    const version = parseTagVersion(text);
    const isBetween =
      version?.prerelease.length === 0 &&
      compareVersions(version, low) > 0 &&
      compareVersions(version, high) < 0;
    return isBetween ? [{ text, version }] : [];
  });
  return [to, ...between.sort((a, b) => compareVersions(b.version, a.version)).map(({ text }) => text)];
}
