import { deprecationNote } from '../decision/deprecation.ts';
import type { OneApplication } from '../model/application.ts';
import type { ChartLocation } from '../model/chart.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import { isWithheld } from '../model/ports/registry.ts';
import type { Reason } from '../model/reasons/index.ts';
import type { ArtifactKindName, UpdateSize } from '../model/watch.ts';
import { flawOf } from '../selection/flaw.ts';
import { sizeOfUpdate } from '../selection/size.ts';
import type { RunningArtifact } from './artifacts.ts';
import { laterReleases, type Releases } from './releases.ts';

export interface OutdatedResult {
  instance: string;
  /** `namespace/name`. Empty for an instance that could not be listed. */
  application: string;
  kind: ArtifactKindName;
  /** Of a chart, its name. */
  image: string | null;
  chart?: ChartLocation;
  current: string | null;
  /** The newest release of its kind, which may be `current`. Null if that cannot be told. */
  latest: string | null;
  /** Of the step to `latest`. */
  size: UpdateSize | null;
  /** The newest release for each size of update that there is. */
  updates: Partial<Record<UpdateSize, string>>;
  watched: boolean;
  /** With `--check`, of the step to `latest`. `safe` is the newest of `updates` that has no findings. */
  findings?: string[];
  notes?: string[];
  safe?: string;
  /** Set if it could not be read. */
  reason?: Reason;
  message?: string;
}

/** What would start watching all that an Application runs unwatched. */
export interface Suggestion extends OneApplication {
  annotations: Record<string, string>;
}

export interface OutdatedReport {
  results: OutdatedResult[];
  suggestions: Suggestion[];
  /** What was left out, and why. */
  warnings: string[];
}

export async function newestReleases(
  catalog: Catalog,
  { kind, version }: RunningArtifact,
): Promise<Pick<OutdatedResult, 'latest' | 'size' | 'updates' | 'message'> & Pick<Releases, 'series'>> {
  const { tag = '' } = version;
  const { series, later, why } = await laterReleases(catalog, kind, tag);
  if (!later) return { series, latest: null, size: null, updates: {}, message: why };
  // A registry that will not show a manifest has still told the version.
  const isUsable = async (other: string): Promise<boolean> =>
    !(await flawOf(catalog, other, tag).catch((error: unknown) => isWithheld(error)));
  const updates = new Map<UpdateSize, string>();
  for (const other of later) {
    const size = sizeOfUpdate(version, { tag: other });
    if (!updates.has(size) && (await isUsable(other))) updates.set(size, other);
  }
  const [[size, latest] = [null, tag]] = updates;
  return {
    series,
    latest,
    size,
    updates: Object.fromEntries(updates),
    message: await deprecationNote(catalog),
  };
}
