import { currentEntry } from '../ledger/versions.ts';
import { rollbackTarget } from '../ledger/rollback.ts';
import { versionToWrite } from '../model/decision.ts';
import { Fault } from '../model/fault.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import type { WatchRecord } from '../model/record.ts';
import type { WatchCheck } from '../watches/watch-check.ts';
import type { HasVersion } from './rollback.ts';

/** Tells of versions that have left the registry. */

const describeMissing = (version: Version): string =>
  `The registry no longer has ${formatVersion(version)}, so whatever has to pull it anew will fail.`;

function wasInRegistry(record: WatchRecord, version: Version): boolean {
  const entry = currentEntry(record);
  return !!entry && sameVersion(entry.version, version) && !!(entry.digest ?? entry.write);
}

// Helm takes `1.2.3` for `v1.2.3`.
function isListed(catalog: Catalog, tags: readonly string[], tag: string): boolean {
  const spellings = catalog.holdsCharts ? [tag, `v${tag}`, tag.replace(/^v/, '')] : [tag];
  return spellings.some((one) => tags.includes(one));
}

/** A listing may be faulty, so the registry is asked for the very version. With a digest, that is what nodes pull. */
async function isGone(catalog: Catalog, tags: readonly string[], { tag, digest }: Version): Promise<boolean> {
  if (!tag || isListed(catalog, tags, tag)) return false;
  return catalog.confirm(digest ?? tag).then(
    (found) => !found,
    () => false,
  );
}

/**
 * Fails the watch with `version-gone` if its current version has left the registry, and adds a note if the one to
 * roll back to has. It uses the listing that the decision has read.
 */
export async function withGoneVersions<Check extends WatchCheck>(
  check: Check,
  catalog: Catalog,
): Promise<Check> {
  const { decision, input, record, fault } = check;

  // A revision's catalog has only what its upstreams ran lately.
  if (!decision || !input || fault || check.status.checkout || versionToWrite(decision)) return check;
  const hasListed =
    input.selection.strategy !== 'digest' && decision.candidates.length + decision.excluded.length > 0;
  if (!hasListed && decision.reason !== 'no-tags' && decision.reason !== 'no-matching-tag') return check;
  const tags = await catalog.tags();
  const noting = (note: string): Check => ({
    ...check,
    decision: { ...decision, note: [decision.note, note].filter(Boolean).join(' ') },
  });

  for (const version of input.current) {
    if (!(await isGone(catalog, tags, version))) continue;
    const [missing, hasExisted] = [describeMissing(version), wasInRegistry(record, version)];
    // An empty repository may just have the wrong name.
    if (!hasListed && !hasExisted) return check;
    // A tag that was never seen there may be a placeholder, which the waiting version is about to replace.
    if (decision.waits.length > 0 && !hasExisted) return noting(missing);
    const waiting = decision.waits.length > 0 && decision.to;
    const fix = waiting
      ? `Push it again, or let ${formatVersion(waiting)} go, which waits at a gate.`
      : 'Push it again, push a newer version, or pin one that the registry has.';
    return { ...check, fault: new Fault('version-gone', `${missing} ${fix}`) };
  }

  const isMissing = ({ tag, digest }: Version): boolean => !!tag && !digest && !isListed(catalog, tags, tag);
  const target = rollbackTarget(record);
  if (!hasListed || !target || !isMissing(target)) return check;
  const instead = rollbackTarget(record, isMissing);
  const effect = instead
    ? `a rollback would go to ${formatVersion(instead)}`
    : 'there is nothing to roll back to';
  return noting(`The registry no longer lists ${formatVersion(target)}, so ${effect}.`);
}

/** A paused or pinned watch reads no listing, yet its version is the likeliest to outlast a registry's retention. */
export async function withGoneWhilePausedOrPinned<Check extends WatchCheck>(
  check: Check,
  has: HasVersion,
): Promise<Check> {
  const { decision, input, fault } = check;
  const [gate, version] = [decision?.waits[0]?.gate, input?.current[0]];
  // While the configuration pauses everything, no registry is asked.
  const isPausedOrPinned = (gate === 'pin' || gate === 'pause') && !input?.global.pause;
  if (!isPausedOrPinned || fault || check.status.checkout || !version?.tag) return check;
  const mayBePlaceholder = gate === 'pause' && !wasInRegistry(check.record, version);
  if (mayBePlaceholder || (await has(version)) !== false) return check;
  const fix = `Push it again, or pin one that the registry has. The ${gate} still holds.`;
  return { ...check, fault: new Fault('version-gone', `${describeMissing(version)} ${fix}`) };
}
