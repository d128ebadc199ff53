import type { Catalog } from '../model/ports/catalog.ts';
import { compareVersions, parseTagVersion } from '../selection/version.ts';

/** Helm takes a chart for deprecated if its newest version is. A note stops nothing, so a failure to read gives none. */
export async function deprecationNote(catalog: Catalog): Promise<string | undefined> {
  if (!catalog.isDeprecated) return undefined;
  const [newest] = (await catalog.tags())
    .flatMap((tag) => {
      const version = /\.\d+\./.test(tag) && parseTagVersion(tag);
      return version && version.prerelease.length === 0 ? [{ tag, version }] : [];
    })
    .sort((a, b) => compareVersions(b.version, a.version));
  if (!newest || !(await catalog.isDeprecated(newest.tag).catch(() => false))) return undefined;
  return `The chart is deprecated as of ${newest.tag}, so expect no more updates. Move to its successor.`;
}
