import type { Catalog } from '../model/ports/catalog.ts';
import type { ArtifactKindName, Selection } from '../model/watch.ts';
import { compilePattern } from '../selection/patterns.ts';
import { rank } from '../selection/ranking.ts';
import { parseTagVersion } from '../selection/version.ts';
import { constraintOf, seriesOf, type Series } from './series.ts';

/** Which tags are later releases of the same kind as a running one. A watch ranks them by the same rules. */

// `20240101.1` is a date, beside a major version of one or two digits.
const MAX_EXTRA_DIGITS = 2;
// Each build's time takes a few requests, which registries count as a pull.
const MAX_BUILDS_READ = 200;

export interface Releases {
  series?: Series;
  /** Newest first. Absent if that cannot be told. */
  later?: string[];
  /** Why not, where there is a series. */
  why?: string;
}

const digitsOfMajor = (tag: string): number => String(parseTagVersion(tag)?.major ?? '').length;

async function withoutOrder(catalog: Catalog, series: Series, tag: string): Promise<Releases | undefined> {
  if (series.strategy !== 'newest-build') return undefined;
  const running = (await catalog.describe([tag])).get(tag);
  if (running && !running.createdAt) {
    const why = 'Its images have no build time, so only a watch can tell which is pushed next.';
    return { series: { ...series, strategy: 'newest-push' }, why };
  }
  if (!running)
    return { series, why: 'The registry no longer has this tag, so nothing tells which builds are later.' };
  const count = (await catalog.tags()).filter(compilePattern(series.allowTags ?? '')).length;
  const why = `It has ${count} builds, past the limit of ${MAX_BUILDS_READ} whose times are read here.`;
  return count > MAX_BUILDS_READ ? { series, why } : undefined;
}

export async function laterReleases(
  catalog: Catalog,
  kind: ArtifactKindName,
  tag: string,
): Promise<Releases> {
  const listed = await catalog.tags();
  const series = seriesOf(kind, tag, listed);
  if (!series) return {};
  const unordered = await withoutOrder(catalog, series, tag);
  if (unordered) return unordered;

  const { strategy, allowTags, major } = series;
  const selection: Selection = {
    strategy,
    allowTags,
    constraint: constraintOf(series, true),
    ignoreTags: [],
    platforms: [],
    pinDigest: false,
    allowDowngrade: false,
  };
  const { ranked } = await rank(selection, { listed, current: [tag] }, catalog);
  const above = ranked.slice(
    0,
    Math.max(
      ranked.findIndex(({ isFloor }) => isFloor),
      0,
    ),
  );
  const isLike = (other: string): boolean =>
    major === undefined || digitsOfMajor(other) <= digitsOfMajor(tag) + MAX_EXTRA_DIGITS;
  return { series, later: above.map((one) => one.tag).filter(isLike) };
}
