import { kindOf } from '../artifacts/index.ts';
import type { OneApplication } from '../model/application.ts';
import type { Attribution } from '../model/attribution.ts';
import { fingerprint, groupBy } from '../model/collections.ts';
import type { Candidate } from '../model/decision.ts';
import { SECOND } from '../model/duration.ts';
import { formatVersion, parseVersion, type Naming, type Version } from '../model/image.ts';
import {
  APPLICATION_ORDERS,
  EVENT_OF_ORDER,
  fleetMentions,
  type EventName,
  type JournalEvent,
  type OrderName,
} from '../model/journal.ts';
import { NOT_READ } from '../model/live.ts';
import type { RecordedResult, Result } from '../model/result.ts';
import type { Wait } from '../model/waits.ts';
import { EVERYTHING, watchKey } from '../model/watch-id.ts';
import { blankStatus, type DecisionBasis, type WatchStatus } from '../model/watch-status.ts';
import type { Artifact } from '../model/watch.ts';
import { oneLine } from '../model/words.ts';
import { sizeOfUpdate } from '../selection/size.ts';
import { evidenceInText, mentionsInText, type RecordV2 } from './version-2-records.ts';

/** Turns the results, histories and orders of format versions 1 and 2 into statuses and events. */

/** Version 1 had neither `kind` nor `live`. */
export interface OldResult
  extends Omit<RecordedResult, 'kind' | 'live' | 'waits'>, Partial<Pick<Result, 'kind' | 'live'>> {
  announced?: boolean;
}

export interface OldDecision
  extends Pick<DecisionBasis, 'selection' | 'excluded'>, NonNullable<WatchStatus['placement']> {
  candidates: { tag: string; verdict: string }[];
}

export interface OldOrder extends Attribution, Partial<OneApplication> {
  action: OrderName;
  message: string;
}

export function artifactOfResult(
  { kind = 'image', image, chart }: OldResult,
  naming: Naming,
): Artifact | undefined {
  if (image === null) return undefined;
  return {
    kind,
    name: image,
    repository: kindOf({ kind }).settings.nameOf(image, naming).repository ?? image,
    chart,
  };
}

const versionOf = (text: string | null): Version | undefined =>
  text ? (parseVersion(text) ?? { tag: text }) : undefined;

function statusOfResult(result: OldResult, naming: Naming): WatchStatus {
  const { instance, outcome, reason, message, at, commit, url } = result;
  const mentions = mentionsInText(reason, message);
  const evidence = result.evidence ? evidenceInText(result.evidence, instance) : undefined;
  // The words for the evidence are added again when it is shown.
  const detail = evidence ? oneLine(message.replace(result.evidence ?? '', '')) : message;
  const update = {
    reason,
    from: versionOf(result.from),
    to: versionOf(result.to),
    detail,
    evidence,
    mentions: mentionsInText(reason, detail),
  };
  return {
    ...blankStatus(result, instance, at),
    artifact: artifactOfResult(result, naming),
    rollout: result.live ?? NOT_READ,
    update: outcome === 'failed' ? { ...update, detail: undefined, mentions: undefined } : update,
    delivery: { commit, url, isPreview: outcome === 'would-update' || undefined },
    fault:
      outcome === 'failed'
        ? { reason, message, mentions, retryable: reason.endsWith('-unreachable') }
        : undefined,
    credential: result.credential,
  };
}

function basisOf({ selection, excluded, candidates }: OldDecision): DecisionBasis {
  const kept = candidates.map(({ tag, verdict }): Candidate =>
    mentionsInText('not-promoted', verdict)
      ? { tag, found: 'waiting' }
      : { tag, found: 'unfit', why: verdict },
  );
  return { selection, excluded, candidates: kept };
}

/** Its other waits were not stored, and come with its next check. */
function approvalWaitsOf({ approvals = [] }: RecordV2, result: OldResult): Wait[] {
  const open = approvals.filter(
    ({ votes, needed, replaces }) =>
      votes.length < needed && (!replaces || [result.from, result.to].includes(formatVersion(replaces))),
  );
  return open.map(({ version, replaces, needed, votes }) => ({
    gate: 'approval',
    version: { tag: version.tag },
    size: sizeOfUpdate(replaces, version),
    needed,
    approvers: votes.map(({ actor }) => actor),
  }));
}

export function upgradeResult(
  result: OldResult,
  { decision, record }: { decision?: OldDecision; record?: RecordV2 },
  naming: Naming,
): WatchStatus {
  const status = statusOfResult(result, naming);
  return {
    ...status,
    uid: record?.uid,
    placement: decision && { destination: decision.destination, labels: decision.labels },
    basis: decision && basisOf(decision),
    waits: record && status.update?.reason !== 'newer-version' ? approvalWaitsOf(record, result) : [],
    announced: result.announced
      ? { id: fingerprint(watchKey(result), result.at), reason: result.reason }
      : undefined,
  };
}

const orderRecordedAs = (reason: string): OrderName | undefined =>
  APPLICATION_ORDERS.find((name) => EVENT_OF_ORDER[name] === reason);

function eventNameOf({ outcome, reason, message, actor }: OldResult): EventName {
  const order = actor && orderRecordedAs(reason);
  if (order) return EVENT_OF_ORDER[order];
  if (outcome === 'failed') return 'failed';
  if (reason === 'rolled-back' || reason === 'deployed' || reason === 'changed-by-others') return reason;
  if (outcome === 'updated') return 'updated';
  // Any other entry was the end of a failure, under the reason that the watch went back to.
  return reason === 'awaiting-approval' && message.includes('To agree, run')
    ? 'approval-needed'
    : 'recovered';
}

function eventOfEntry(entry: OldResult, naming: Naming): JournalEvent {
  const { at, reason, actor, note } = entry;
  const name = orderRecordedAs(reason);
  const id = entry.id ?? fingerprint(watchKey(entry), at, reason);
  return {
    id,
    at,
    event: eventNameOf(entry),
    status: statusOfResult(entry, naming),
    order: name && actor ? { name, actor, note } : undefined,
  };
}

// An order was entered in the list of orders, and a moment later in the history of each of its watches.
const ENTERED_WITHIN_MS = 30 * SECOND;

const isEntryOf = (order: OldOrder, entry: OldResult): boolean =>
  entry.reason === EVENT_OF_ORDER[order.action] &&
  entry.at >= order.at &&
  entry.at < order.at + ENTERED_WITHIN_MS &&
  (!order.application || (entry.application === order.application && entry.instance === order.instance));

/** Each order becomes one event, however many histories had it. */
export function upgradeHistory(
  entries: readonly OldResult[],
  orders: readonly OldOrder[],
  naming: Naming,
): JournalEvent[] {
  const byActor = groupBy(entries, ({ actor }) => actor);
  const entered = new Set<OldResult>();
  const ordered = orders
    .toSorted((a, b) => b.at - a.at)
    .map((order): JournalEvent => {
      const { action: name, at, actor, note, instance = '', application = EVERYTHING, message } = order;
      const own = byActor.get(actor)?.filter((entry) => !entered.has(entry) && isEntryOf(order, entry)) ?? [];
      for (const entry of own) entered.add(entry);
      const [only] = own.length === 1 && name !== 'pause' && name !== 'resume' ? own : [];
      const status = only
        ? statusOfResult(only, naming)
        : blankStatus({ instance, application, alias: null }, instance, at);
      const update = {
        from: status.update?.from,
        to: status.update?.to,
        reason: EVENT_OF_ORDER[name],
        detail: message,
        mentions: fleetMentions(application),
      };
      return {
        id: fingerprint(order),
        at,
        event: update.reason,
        status: { ...status, update },
        order: { name, actor, note },
      };
    });
  return [
    ...ordered,
    ...entries.filter((entry) => !entered.has(entry)).map((entry) => eventOfEntry(entry, naming)),
  ];
}
