import { ARTIFACT_KINDS, kindOf } from '../artifacts/index.ts';
import type { ObjectMeta } from '../model/application.ts';
import { groupBy } from '../model/collections.ts';
import { oneLine } from '../model/words.ts';
import { parseTagVersion } from '../selection/version.ts';
import { LIST, PREFIX } from '../settings/prefixes.ts';
import { listPrefixes } from '../watches/settings.ts';
import type { RunningArtifact } from './artifacts.ts';
import { variantOf } from './releases.ts';

/** The annotations that would start watching what an Application runs. */

function freeAlias(name: string, taken: Set<string>): string {
  // An annotation's name has 63 characters at most, with its key.
  const base = name.slice(name.lastIndexOf('/') + 1).slice(0, 40);
  let alias = base;
  for (let count = 2; taken.has(alias); count++) alias = `${base}-${count}`;
  taken.add(alias);
  return alias;
}

/** It stays within the major version and the variant. A tag that is no version is followed by its digest. */
function policyOf({
  kind,
  version: { tag = '' },
  isInGit,
}: RunningArtifact): { constraint: string; settings: object } | undefined {
  const version = parseTagVersion(tag);
  const { takesDigest, hasFlavours } = ARTIFACT_KINDS[kind].catalog;
  if (!version)
    return takesDigest && tag ? { constraint: tag, settings: { 'update-strategy': 'digest' } } : undefined;
  const variant =
    hasFlavours &&
    variantOf(tag)
      .replaceAll('.', String.raw`\.`)
      .replaceAll(/\d+/g, String.raw`\d+`);
  const settings = {
    ...(variant && { 'sort-key': `^(.+)-${variant}$` }),
    ...(isInGit && { 'write-back-method': 'git' }),
  };
  return { constraint: `${version.major}.x`, settings };
}

/** Each list holds what it has now, and the new entries. `aliases` are those that the Application has. */
export function annotationsToWatch(
  { annotations = {} }: ObjectMeta,
  legacy: boolean,
  aliases: readonly string[],
  artifacts: readonly RunningArtifact[],
): Record<string, string> {
  // A list under the new prefix would hide one under the old.
  const imageList =
    listPrefixes(legacy)
      .map((prefix) => prefix + LIST)
      .find((key) => key in annotations) ?? PREFIX + LIST;
  const [taken, added] = [new Set(aliases), new Map<string, string>()];
  for (const [artifact] of groupBy(artifacts, ({ repository }) => repository).values()) {
    const policy = policyOf(artifact);
    if (!policy) continue;
    const alias = freeAlias(artifact.name, taken);
    const { settings } = kindOf(artifact);
    const list = settings.isKnownToImageUpdater ? imageList : PREFIX + settings.list;
    const listed = oneLine(String(added.get(list) ?? annotations[list] ?? '')).replace(/,$/, '');
    added.set(list, [listed, `${alias}=${artifact.name}:${policy.constraint}`].filter(Boolean).join(', '));
    for (const [key, value] of Object.entries(policy.settings))
      added.set(`${PREFIX}${alias}.${key}`, String(value));
  }
  return Object.fromEntries(added);
}
