import { groupBy } from '../lib/core/model/collections.ts';
import { parseVersion } from '../lib/core/model/image.ts';
import type { ReleaseResult, Result } from '../lib/core/model/result.ts';
import { versionName } from '../lib/core/status/release-words.ts';
import { printable, table } from './terminal.ts';

/** A release with each of its members, for `explain` and `status`. */
export function releaseLines(release: ReleaseResult | undefined): string[] {
  if (!release) return [];
  const rows = release.members.map(({ order, application, alias, from, to, state }) => {
    const [old, next] = [from, to].map((text) => versionName(parseVersion(text) ?? { tag: text }));
    return [String(order), application, alias, state === 'stays' ? old : `${old} → ${next}`, state].map(
      (cell = '') => printable(cell),
    );
  });
  const id = release.id && release.state === 'waiting' ? ` Its id is ${release.id}.` : '';
  return [
    printable(release.message + id),
    ...(rows.length > 0 ? table(rows, ['ORDER', 'APPLICATION', 'ALIAS', 'VERSION', 'STATE']) : []),
  ];
}

/** Each named release that has something to do, once. */
export function openReleaseLines(results: readonly Result[]): string[] {
  const open = results.filter(({ release }) => release?.name && !['idle', 'done'].includes(release.state));
  const releases = groupBy(open, ({ instance, environment, release }) =>
    JSON.stringify([instance, environment, release?.name, release?.members[0]?.application]),
  );
  return [...releases.values()].flatMap(([{ release }]) => ['', ...releaseLines(release)]);
}
