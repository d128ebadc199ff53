import { fingerprint, unique } from '../model/collections.ts';
import type { Version } from '../model/image.ts';
import type { UpstreamFacts, UpstreamVersion } from '../model/upstream.ts';

/** Finds the combinations of versions that were healthy upstream at the same time. */

/** One watch of a release, with what its upstreams say. */
export interface Slot {
  current: Version;
  upstreams: readonly UpstreamFacts[];
  soakMs: number;
}

export interface RanTogether {
  /** In the order of the slots. */
  versions: Version[];
  forMs: number;
}

/** A digest is known only for what lies ahead, and counts where both have one. */
export const isSameImage = (a: Version, b: Version): boolean =>
  a.tag === b.tag && (!a.digest || !b.digest || a.digest === b.digest);

const soakOf = (slots: readonly Slot[]): number => Math.max(0, ...slots.map(({ soakMs }) => soakMs));

const allVersions = (slots: readonly Slot[]): UpstreamVersion[] =>
  slots.flatMap(({ upstreams }) => upstreams.flatMap(({ versions }) => versions));

/** Those that all its upstreams had at that time, oldest first, each with when the first of them left it. */
function versionsAt(
  { upstreams }: Slot,
  at: number,
  now: number,
  isProof: (version: UpstreamVersion) => boolean,
): (Version & { endedAt: number })[] {
  const [first = [], ...others] = upstreams.map(({ versions }) =>
    versions.filter(
      (one) => (one.healthySince ?? Infinity) <= at && at < (one.leftAt ?? Infinity) && isProof(one),
    ),
  );
  return first.flatMap((one) => {
    const same = others.flatMap((versions) => versions.findLast((other) => isSameImage(other, one)) ?? []);
    const endedAt = Math.min(...[one, ...same].map(({ leftAt = now }) => leftAt));
    return same.length === others.length ? { tag: one.tag, digest: one.digest, endedAt } : [];
  });
}

const isProof = ({ withdrawn, unverified }: UpstreamVersion): boolean => !withdrawn && !unverified;

/** Newest first, down to what the release has already. Commits that differ only in files of their own share a time, so each time gives the newest of them, and then the current one. */
export function combinationsOf(slots: readonly Slot[], now: number): RanTogether[] {
  const soakMs = soakOf(slots);
  const starts = unique(allVersions(slots).flatMap(({ healthySince }) => healthySince ?? [])).sort(
    (a, b) => b - a,
  );
  const found = new Map<string, RanTogether>();
  for (const at of starts) {
    const options = slots.map((slot) =>
      versionsAt(slot, at, now, isProof).filter(({ endedAt }) => endedAt - at >= soakMs),
    );
    if (options.some(({ length }) => length === 0)) continue;
    const newest = options.flatMap((some) => some.slice(-1));
    const steady = options.flatMap(
      (some, index) =>
        some.findLast((one) => isSameImage(one, slots[index]?.current ?? {})) ?? some.slice(-1),
    );
    for (const chosen of [newest, steady]) {
      if (chosen.every((one, index) => isSameImage(one, slots[index]?.current ?? {})))
        return [...found.values()];
      const versions = chosen.map(({ tag, digest }) => ({ tag, digest }));
      found.set(fingerprint(versions), {
        versions,
        forMs: Math.min(...chosen.map(({ endedAt }) => endedAt)) - at,
      });
    }
  }
  return [...found.values()];
}

/** What the upstreams run now, taken as a combination. */
export interface Outlook {
  /** Some upstream has a version that the release lacks. */
  isAhead: boolean;
  /** The index of a slot whose upstreams have no healthy, verified version in common. */
  lacking?: number;
  /** When its soak ends. */
  until?: number;
  /** Upstreams change too often for any combination to last, unless they keep theirs. */
  isStarved: boolean;
}

export function outlookOf(slots: readonly Slot[], now: number): Outlook {
  const soakMs = soakOf(slots);
  const live = slots.map(({ upstreams }) => upstreams.flatMap(({ versions }) => versions.slice(-1)));
  const isAhead = slots.some(({ current }, index) => live[index]?.some((one) => !isSameImage(one, current)));
  const lacking = slots.findIndex((slot) => versionsAt(slot, now, now, isProof).length === 0);
  const until =
    lacking < 0 ? Math.max(...live.flat().map(({ healthySince = now }) => healthySince)) + soakMs : undefined;

  // Since the last time that a combination lasted, versions have come and gone for longer than a soak.
  const starts = unique(allVersions(slots).flatMap(({ healthySince }) => healthySince ?? [])).sort(
    (a, b) => a - b,
  );
  const lasted = starts.findLastIndex((at) =>
    slots.every((slot) => versionsAt(slot, at, now, isProof).some(({ endedAt }) => endedAt - at >= soakMs)),
  );
  const since = starts.slice(lasted + 1);
  const hasFailed = live.flat().some(({ withdrawn }) => withdrawn);
  const isStarved = isAhead && !hasFailed && since.length >= 3 && now - (since[0] ?? now) >= soakMs;
  return {
    isAhead,
    lacking: lacking < 0 ? undefined : lacking,
    until: until !== undefined && until > now ? until : undefined,
    isStarved,
  };
}
