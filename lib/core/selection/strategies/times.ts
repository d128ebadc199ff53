import { fingerprint } from '../../model/collections.ts';
import type { Field } from './strategy.ts';

/** What stands in a target before its first build. */
const PLACEHOLDER =
  /^(?:latest|none|unset|init(?:ial)?|dummy|todo|tbd|change-?me|replace-?me|0\.0\.0)$|placeholder/i;

/**
 * By tag: a time for a tag that was deleted and has none left. What we wrote is older than that write. Of any
 * other current tag, it is only known that nothing that was there when we first missed it need be newer.
 */
export async function timesOfDeleted(
  { selection, entries, current, isListed, catalog, writtenAt }: Field,
  timeOf: (tag: string) => number | undefined,
): Promise<Map<string, number>> {
  const { strategy, allowTags, ignoreTags, sortKey } = selection;
  const newestLeft = entries.reduce((newest, { tag }) => Math.max(newest, timeOf(tag) ?? 0), 0);
  const times = new Map<string, number>();
  for (const entry of entries) {
    const { tag } = entry;
    if (timeOf(tag) !== undefined) continue;
    const written = writtenAt(tag);
    if (written !== undefined) times.set(tag, written);
    else if (current.includes(entry) && !isListed(tag) && !PLACEHOLDER.test(tag)) {
      const id = fingerprint(tag, strategy, allowTags, ignoreTags, sortKey);
      times.set(tag, ((await catalog.firstAnswer?.(id, newestLeft)) ?? newestLeft) + 0.5);
    }
  }
  return times;
}
