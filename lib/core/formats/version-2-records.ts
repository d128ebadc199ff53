import { hasReachedTarget } from '../ledger/versions.ts';
import type { Attribution } from '../model/attribution.ts';
import { compareText, fingerprint, isRecord, unique } from '../model/collections.ts';
import { parseDuration } from '../model/duration.ts';
import type { Mentions } from '../model/fault.ts';
import { formatVersion, sameVersion } from '../model/image.ts';
import { REASONS, type Reason } from '../model/reasons/index.ts';
import type { ApprovalRequest, OwnWrite, VersionRecord, WatchRecord } from '../model/record.ts';
import type { Evidence } from '../model/waits.ts';

/** Takes a record of format version 2 into today's. An old function may change it again, so this can be repeated. */

export interface RecordV2 extends Omit<WatchRecord, 'versions' | 'approvals'> {
  repository?: string;
  versions: (Omit<VersionRecord, 'write'> & { write?: OwnWrite & { message: string } })[];
  approvals?: (ApprovalRequest & { summary: string })[];
}

/** Those versions kept sentences where today's data has fields, so only the text tells the facts. */
export function evidenceInText(text: string, instance: string): Evidence | undefined {
  const places = /It was healthy in (.+?)\.(?: |$)/.exec(text)?.[1]?.split(', ');
  const approvers = /It was approved by (.+?)\.(?: |$)/.exec(text)?.[1]?.split(' and ');
  const healthyIn = places?.flatMap((place) => {
    const [, other = instance, application, time = ''] = /^(?:(\S+):)?(\S+) for (\w+)$/.exec(place) ?? [];
    return application
      ? [{ upstream: { instance: other, application }, forMs: parseDuration(time) ?? 0 }]
      : [];
  });
  const unlisted = Number(/^(\d+) more$/.exec(places?.at(-1) ?? '')?.[1]) || undefined;
  return places || approvers ? { healthyIn, unlisted, approvers } : undefined;
}

/** The reasons whose sentences could name another Application. */
const NAMING_OTHERS = new Set<Reason>([
  'invalid-settings',
  'not-permitted',
  'target-conflict',
  'record-damaged',
  'group-incomplete',
  'not-promoted',
  'awaiting-approval',
  'awaiting-merge',
  'needs-review',
]);

/** An old sentence does not tell whom it names. One that may name an Application is only for those who may view all. */
export function mentionsInText(reason: Reason, text: string): Mentions | undefined {
  const mayName = text.includes('/') && (NAMING_OTHERS.has(reason) || /\b(?:in|of) [\w:.-]+\/\w/.test(text));
  return mayName
    ? {
        instead: {
          message: REASONS[reason].remedy,
          reason: reason === 'not-permitted' ? 'invalid-settings' : undefined,
        },
      }
    : undefined;
}

function upgradeVersion(
  { write, proposal, ...entry }: RecordV2['versions'][number],
  instance: string,
): VersionRecord {
  const verdict = proposal?.verdict && {
    ...proposal.verdict,
    mentions: mentionsInText(proposal.verdict.reason, proposal.verdict.message),
  };
  const upgraded = { ...entry, proposal: proposal && { ...proposal, verdict } };
  if (!write) return upgraded;
  const { message, ...own } = write;
  const detail = own.reason === 'downgraded' ? message.replace(/(?<=policy\.) .*/s, '') : undefined;
  const isByPolicy = own.reason === 'newer-version' || own.reason === 'downgraded';
  return {
    ...upgraded,
    write: {
      ...own,
      ...(isByPolicy ? { detail, evidence: evidenceInText(message, instance) } : { detail: message }),
    },
  };
}

function upgradeRequest(
  { summary, ...request }: NonNullable<RecordV2['approvals']>[number],
  instance: string,
): ApprovalRequest {
  return {
    ...request,
    evidence: evidenceInText(summary, instance),
    changesUrl: /Changes: (\S+)$/.exec(summary)?.[1],
  };
}

/** The same for equal values, in whichever order their fields stand. */
function idOfPart(part: object): string {
  const sorted = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value;
  return fingerprint(JSON.stringify(part, sorted)).slice(0, 8);
}

/**
 * A merge of three lists: ours, theirs, and the ids of theirs at the last merge. What they have added or changed since
 * comes in, and what they have removed goes unless we have changed it. `choose` settles a part that both have changed.
 */
function mergeParts<Part extends object>(
  ours: readonly Part[],
  theirs: readonly Part[],
  imported: ReadonlySet<string>,
  identify: (part: Part) => unknown,
  choose: (own: Part, other: Part) => Part,
): Part[] {
  const present = new Set(theirs.map(idOfPart));
  const kept = ours.filter((part) => present.has(idOfPart(part)) || !imported.has(idOfPart(part)));
  const merged = new Map(kept.map((part) => [identify(part), part]));
  for (const part of theirs.filter((one) => !imported.has(idOfPart(one)))) {
    const own = merged.get(identify(part));
    merged.set(identify(part), own ? choose(own, part) : part);
  }
  return [...merged.values()];
}

const later = <Order extends Attribution>(own: Order, other: Order): Order =>
  other.at > own.at ? other : own;

/** Each release takes the other's write for that of somebody else. The write itself counts, and one version is current. */
function inOneLine(versions: readonly VersionRecord[]): VersionRecord[] {
  const isEcho = (entry: VersionRecord): boolean =>
    !entry.write &&
    versions.some(
      (other) =>
        other.write &&
        hasReachedTarget(other) &&
        other.endedAt === undefined &&
        other.at <= entry.at &&
        sameVersion(other.version, entry.version),
    );
  const inOrder = versions.filter((entry) => !isEcho(entry)).sort((a, b) => a.at - b.at);
  return inOrder.map((entry, index) => {
    const next = inOrder.slice(index + 1).find((other) => hasReachedTarget(other) && !other.proposal);
    return next && hasReachedTarget(entry) && entry.endedAt === undefined
      ? { ...entry, endedAt: next.at }
      : entry;
  });
}

/** Gives the same record if the old one has not changed since it was last taken in. */
export function absorbVersion2(record: WatchRecord, old: RecordV2, instance: string): WatchRecord {
  const versions = old.versions.map((entry) => upgradeVersion(entry, instance));
  const approvals = old.approvals?.map((request) => upgradeRequest(request, instance)) ?? [];
  const [pins, rollbacks] = [old.pin ? [old.pin] : [], old.rollback ? [old.rollback] : []];
  const ids = [...versions, ...old.holds, ...approvals, ...pins, ...rollbacks].map(idOfPart);
  if (record.imported && String(record.imported) === String(ids)) return record;

  const imported = new Set(record.imported);
  const merged = mergeParts(
    record.versions,
    versions,
    imported,
    ({ id }) => id,
    (own, other) =>
      own.endedAt === undefined &&
      other.state !== 'undone' &&
      (other.judgedAt ?? Infinity) > (own.judgedAt ?? 0)
        ? other
        : own,
  );
  const withBothVotes = (own: ApprovalRequest, other: ApprovalRequest): ApprovalRequest => ({
    ...own,
    votes: [
      ...new Map([...own.votes, ...other.votes].map((vote) => [vote.actor.toLowerCase(), vote])).values(),
    ],
  });
  return {
    uid: old.uid,
    goneAt: old.goneAt,
    ...record,
    versions: record.versions.length > 0 ? inOneLine(merged) : merged,
    holds: mergeParts(
      record.holds,
      old.holds,
      imported,
      ({ version }) => formatVersion(version),
      (own, other) => (own.isRevert ? other : own),
    ),
    approvals: mergeParts(
      record.approvals ?? [],
      approvals,
      imported,
      ({ version, replaces }) => fingerprint(version, replaces),
      withBothVotes,
    ),
    pin: mergeParts(record.pin ? [record.pin] : [], pins, imported, () => 'pin', later)[0],
    rollback: mergeParts(
      record.rollback ? [record.rollback] : [],
      rollbacks,
      imported,
      () => 'rollback',
      later,
    )[0],
    retriedAt: Math.max(record.retriedAt ?? 0, old.retriedAt ?? 0) || undefined,
    migrated:
      record.migrated || old.migrated
        ? unique([...(old.migrated ?? []), ...(record.migrated ?? [])])
        : undefined,
    imported: ids,
  };
}
