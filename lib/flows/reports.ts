import { currentEntry } from '../core/ledger/versions.ts';
import { keyOf } from '../core/model/application.ts';
import { outOfTime } from '../core/model/cancellation.ts';
import type { Decision } from '../core/model/decision.ts';
import { Fault } from '../core/model/fault.ts';
import { formatVersion, type Version } from '../core/model/image.ts';
import { NOT_READ, type Live } from '../core/model/live.ts';
import type { Instance } from '../core/model/ports/access.ts';
import type { Redactor } from '../core/model/ports/platform.ts';
import { REASONS, type Reason } from '../core/model/reasons/index.ts';
import type { FailureCause, Verdict } from '../core/model/record.ts';
import type { RecordedResult, Result, ResultWithEvidence } from '../core/model/result.ts';
import type { Subject } from '../core/model/subject.ts';
import type { Refused } from './inspect.ts';
import { artifactOf, watchIdOf, type Trace, type WatchCheck, type WatchId } from './watch-check.ts';

/** A result, with what is needed to act on it. */
export interface Report extends ResultWithEvidence {
  trace: Trace;
  /** The Application's. */
  uid?: string;
  fault?: Fault;
  subject?: Pick<Subject, 'app' | 'watch'>;
  /** Of an update: the id of its version in the ledger. */
  entry?: string;
  /** The result that was stored when the sweep listed the store. */
  listed?: RecordedResult;
}

/** What a write came to, in place of what was decided. */
export type Amendment = Partial<Result> & { decision?: Decision };

const text = (version: Version | undefined): string | null => (version ? formatVersion(version) : null);

/** A version of ours that failed outweighs whatever keeps the watch where it is. */
function rolloutFailure({ record, status, decision }: WatchCheck): Verdict | undefined {
  const { write, failure, version } = currentEntry(record) ?? {};
  // Without comparisons, a status cannot tell whose fault its health is.
  if (!write || !failure || !version || !status.comparison) return undefined;
  const blame = failure.blamed ? '' : ' The update is not the likely cause.';
  const next = decision && decision.reason !== 'up-to-date' ? ` ${decision.message}` : '';
  const message = `${formatVersion(version)} was written, but ${failure.detail.replace(/\.$/, '')}.${blame}${next}`;
  return { reason: FAILURE_REASONS[failure.cause], message };
}

const FAILURE_REASONS: Record<FailureCause, Reason> = {
  degraded: 'rollout-failed',
  sync: 'rollout-failed',
  render: 'rollout-failed',
  deadline: 'rollout-stuck',
  stuck: 'rollout-stuck',
  'no-effect': 'no-effect',
};

function verdictOf(check: WatchCheck, { decision, reason, message }: Amendment): Verdict {
  const said = check.fault ?? decision ?? check.decision ?? outOfTime();
  const verdict = { reason: reason ?? said.reason, message: message ?? said.message };
  const standsStill = !decision && ['unchanged', 'skipped'].includes(REASONS[verdict.reason].outcome);
  return (standsStill && rolloutFailure(check)) || verdict;
}

export function reportOf(check: WatchCheck, amendment: Amendment = {}): Report {
  const { app, watch, where, status, trace, fault, input, credential } = check;
  const { decision = check.decision, ...amended } = amendment;
  const reading = check.reading ?? (where.kind === 'spec' ? where.reading : undefined);
  const { reason, message } = verdictOf(check, amendment);
  const result: Result = {
    ...watchIdOf(check),
    kind: watch.kind,
    image: watch.name,
    chart: artifactOf(check).chart,
    from: text(decision ? decision.from : (reading?.versions[0] ?? status.running[0])),
    to: text(decision?.to),
    outcome: REASONS[reason].outcome,
    live: check.live ?? { ...NOT_READ, versions: status.running.map(formatVersion) },
    evidence: decision?.evidence,
    credential,
    ...amended,
    reason,
    message,
  };
  const listed = check.listed?.result;
  return { result, trace, uid: app.uid, fault, decision, reading, input, listed, subject: { app, watch } };
}

/** For a watch, an Application or an instance that could not be worked on at all. */
export function failedResult(id: WatchId, image: string | null, { reason, message }: Verdict): Result {
  const outcome = REASONS[reason].outcome;
  return { ...id, kind: 'image', image, from: null, to: null, outcome, reason, message, live: NOT_READ };
}

export function refusalOf({ name }: Instance, refused: Refused, trace: Trace): Report {
  const { app, alias, kind = 'image', image, fault } = refused;
  const result = failedResult({ instance: name, application: keyOf(app), alias }, image, fault);
  return { result: { ...result, kind }, trace, uid: app.uid, fault };
}

const MAX_MESSAGE_LENGTH = 4000;

export const redactLive = (redactor: Redactor, live: Live): Live => ({
  ...live,
  detail: redactor.redact(live.detail),
});

/** As it may be stored, logged and sent. */
export function redactResult(redactor: Redactor, result: Result): Result {
  const { message, diff, live } = result;
  return {
    ...result,
    message: redactor.redact(message).slice(0, MAX_MESSAGE_LENGTH),
    live: redactLive(redactor, live),
    diff: diff && redactor.redact(diff),
  };
}
