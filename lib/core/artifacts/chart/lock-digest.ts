import { createHash } from 'node:crypto';
import { isRepositoryAlias } from '../../model/chart.ts';
import { fieldOf, isMapping, listAt, textAt, withChange } from '../../edits/tree.ts';

/** The `digest` of a Chart.lock, which Helm takes of its dependencies as Go writes them in JSON. */

const TRUE = /^(?:true|yes|on|y)$/i;

/** Go writes the keys of a map in order. */
function importOf(item: unknown): unknown {
  if (!isMapping(item)) return textAt(item);
  return Object.fromEntries(
    Object.keys(item)
      .sort()
      .map((key) => [key, importOf(item[key])]),
  );
}

/** With the fields of Helm's struct, in its order. All but two are left out when they are empty. */
function dependencyOf(entry: unknown): object {
  const text = (key: string): string | undefined => fieldOf(entry, key) || undefined;
  const list = (key: string): unknown[] | undefined => {
    const items = listAt(entry, [key]);
    return items?.length ? items.map(importOf) : undefined;
  };
  return {
    name: text('name') ?? '',
    version: text('version'),
    repository: text('repository') ?? '',
    condition: text('condition'),
    tags: list('tags'),
    enabled: TRUE.test(text('enabled') ?? '') || undefined,
    'import-values': list('import-values'),
    alias: text('alias'),
  };
}

function digestOfJson(value: unknown): string {
  const json = JSON.stringify(value).replaceAll(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return `sha256:${createHash('sha256').update(json).digest('hex')}`;
}

/** Helm first replaces a repository's alias by its URL, which is the one that the lock has in that position. */
export function lockDigest(listed: readonly unknown[], locked: readonly unknown[]): string {
  const resolved = listed.map((entry, index) =>
    isRepositoryAlias(fieldOf(entry, 'repository') ?? '')
      ? withChange(entry, { path: ['repository'], value: fieldOf(locked[index], 'repository') })
      : entry,
  );
  return digestOfJson([resolved.map(dependencyOf), locked.map(dependencyOf)]);
}

/** Helm 2's, which Helm still accepts in a requirements.lock. */
export const helm2LockDigest = (listed: readonly unknown[]): string =>
  digestOfJson({ dependencies: listed.map(dependencyOf) });
