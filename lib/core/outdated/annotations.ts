import { ARTIFACT_KINDS, kindOf } from '../artifacts/index.ts';
import type { ObjectMeta } from '../model/application.ts';
import { groupBy } from '../model/collections.ts';
import { oneLine } from '../model/words.ts';
import { LIST, PREFIX } from '../settings/prefixes.ts';
import { listPrefixes } from '../watches/settings.ts';
import type { RunningArtifact } from './artifacts.ts';
import { constraintOf, seriesOf, type Series } from './series.ts';

/** The annotations that would start watching what an Application runs. */

function freeAlias(name: string, taken: Set<string>): string {
  // An annotation's name has 63 characters at most, with its key.
  const base = name.slice(name.lastIndexOf('/') + 1).slice(0, 40);
  let alias = base;
  for (let count = 2; taken.has(alias); count++) alias = `${base}-${count}`;
  taken.add(alias);
  return alias;
}

/** It keeps to the tag's series. A tag that has none is followed by its digest. */
function policyOf(
  { kind, version: { tag = '' }, isInGit }: RunningArtifact,
  series = seriesOf(kind, tag, []),
): { constraint?: string; settings: object } | undefined {
  if (!series) {
    const { takesDigest } = ARTIFACT_KINDS[kind].catalog;
    return takesDigest && tag ? { constraint: tag, settings: { 'update-strategy': 'digest' } } : undefined;
  }
  const settings = {
    ...(series.strategy !== 'semver' && { 'update-strategy': series.strategy }),
    ...(!series.isFilterNeedless && { 'allow-tags': `regexp:${series.allowTags}` }),
    ...(isInGit && { 'write-back-method': 'git' }),
  };
  return { constraint: constraintOf(series), settings };
}

/** Each list holds what it has now, and the new entries. `aliases` are those that the Application has. `known` has the series that a listing has shown. */
export function annotationsToWatch(
  { annotations = {} }: ObjectMeta,
  legacy: boolean,
  aliases: readonly string[],
  artifacts: readonly RunningArtifact[],
  known: ReadonlyMap<RunningArtifact, Series | undefined> = new Map(),
): Record<string, string> {
  // A list under the new prefix would hide one under the old.
  const imageList =
    listPrefixes(legacy)
      .map((prefix) => prefix + LIST)
      .find((key) => key in annotations) ?? PREFIX + LIST;
  const [taken, added] = [new Set(aliases), new Map<string, string>()];
  for (const [artifact] of groupBy(artifacts, ({ repository }) => repository).values()) {
    const policy = policyOf(artifact, known.get(artifact));
    if (!policy) continue;
    const alias = freeAlias(artifact.name, taken);
    const { settings } = kindOf(artifact);
    const list = settings.isKnownToImageUpdater ? imageList : PREFIX + settings.list;
    const listed = oneLine(String(added.get(list) ?? annotations[list] ?? '')).replace(/,$/, '');
    const entry = [`${alias}=${artifact.name}`, policy.constraint].filter(Boolean).join(':');
    added.set(list, [listed, entry].filter(Boolean).join(', '));
    for (const [key, value] of Object.entries(policy.settings))
      added.set(`${PREFIX}${alias}.${key}`, String(value));
  }
  return Object.fromEntries(added);
}
