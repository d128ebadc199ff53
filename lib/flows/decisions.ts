import { describeGates } from '../core/gates/index.ts';
import { fingerprint } from '../core/model/collections.ts';
import type { Redactor } from '../core/model/ports/platform.ts';
import type { RecordedResult } from '../core/model/result.ts';
import type { StoredDecision, WatchPlacement } from '../core/model/stored-decision.ts';
import type { Report } from './reports.ts';

/** A decision is stored apart from its result, which only holds an id of it. So a sweep need not read it. */

const shortFingerprint = (...values: unknown[]): string => fingerprint(...values).slice(0, 6);

function placementOf({ app, watch }: NonNullable<Report['subject']>): WatchPlacement {
  const { selection, rollout } = watch;
  return { destination: app.destination, labels: app.labels, selection, promotion: rollout.promotion };
}

/**
 * `SETTINGS.CANDIDATES`. While the stored result is that of an update, its candidates stay those that it was
 * chosen from.
 */
export function decisionIdOf({ subject, decision }: Report, update?: RecordedResult): string | undefined {
  if (!subject) return undefined;
  const { candidates, excluded, recheckAt } = decision ?? {};
  const settings = shortFingerprint(placementOf(subject), subject.watch.rollout);
  return `${settings}.${update?.decisionId?.split('.')[1] ?? shortFingerprint(candidates, excluded, recheckAt)}`;
}

export function storedDecisionOf(
  { subject, decision, input }: Report,
  at: number,
  redactor: Redactor,
): StoredDecision | undefined {
  const { excluded = [], recheckAt } = decision ?? {};
  const candidates =
    decision?.candidates.map(({ tag, verdict }) => ({ tag, verdict: redactor.redact(verdict) })) ?? [];
  const gates = input ? describeGates(input) : {};
  return subject && { ...placementOf(subject), at, candidates, excluded, recheckAt, gates };
}
