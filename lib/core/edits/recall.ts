import type { VersionRecord, WatchRecord } from '../model/record.ts';
import { setsVersion } from '../ledger/versions.ts';
import type { Version } from '../model/image.ts';
import type { Reading, SpecState } from '../model/target.ts';
import { formBetween } from './helm/tag-form.ts';
import { distinct } from './tracked.ts';

/**
 * The ledger remembers where a version was written and how the registry spells it. That stands in for a chart
 * which is not read, as in `check`, or which cannot be.
 */

/** What tagwire's own writes tell of a watch's values. */
export interface EarlierWrites {
  /** The paths that it wrote last. */
  paths: string[];
  /** The tags that are in the target or on their way there. */
  tags: string[];
}

const isOpen = ({ endedAt }: VersionRecord): boolean => endedAt === undefined;

export function earlierWrites({ versions }: WatchRecord): EarlierWrites {
  const own = versions.filter(({ write }) => write);
  const last = own.findLast(({ failure }) => failure?.cause !== 'no-effect');
  return {
    paths: (last?.place.values ?? []).map((place) => place.slice(place.lastIndexOf('#') + 1)),
    tags: own.filter(isOpen).flatMap(({ version }) => version.tag ?? []),
  };
}

/** What the Application sets at an entry's places, if that is still the entry's version. */
function versionsAt(
  { versionsByPlace = {} }: SpecState,
  { place, version }: VersionRecord,
  running: readonly Version[],
): Version[] {
  const found = place.values.flatMap((id) => versionsByPlace[id] ?? []);
  const spelled = found.map((value) => {
    const isPlain = running.some(({ tag }) => tag === value.tag);
    return !isPlain && formBetween(value.tag, version.tag) ? { ...value, tag: version.tag } : value;
  });
  return spelled.every((value) => setsVersion([value], version)) ? distinct(spelled) : [];
}

/** The reading of a patched Application, at the places of the latest entry whose version it still sets. */
export function recalledReading(
  spec: SpecState,
  entries: readonly VersionRecord[],
  running: readonly Version[],
): Reading {
  const { reading } = spec;
  for (const entry of entries.filter(isOpen).toReversed()) {
    const versions = versionsAt(spec, entry, running);
    if (versions.length === 0) continue;
    const places = entry.place.values;
    const named = reading.named || !!entry.write;
    if (String(places) === String(reading.places)) return { ...reading, versions, named };
    return { ...reading, versions, named, places, origin: places.join(', ').replaceAll('#', ': ') };
  }
  return reading;
}
