import { describeAskedPin } from '../../core/decision/pin.ts';
import { isRequestFor } from '../../core/ledger/approvals.ts';
import { observeRollout } from '../../core/ledger/observe-rollout.ts';
import { withSettlement } from '../../core/ledger/settlements.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { fingerprint } from '../../core/model/collections.ts';
import { decided } from '../../core/model/decision.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { NewEvent } from '../../core/model/journal.ts';
import type { Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { WatchId } from '../../core/model/watch-id.ts';
import { blankStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import { approvalLink } from '../../core/model/web.ts';
import { plural } from '../../core/model/words.ts';
import { faultOf, rolloutStatusOfCheck, type Report } from '../../core/reports/report.ts';
import { recordEvents, telling } from '../../core/status/events.ts';
import { settledOrderEvents } from '../../core/status/order-events.ts';
import type { Context } from '../context.ts';
import type { Refused } from '../read/inspect.ts';
import { observedChange } from '../read/observe.ts';
import type { RecordChange } from '../../core/model/record.ts';
import type { LedgerChange } from '../store/ledger.ts';
import { recordIdOfSubject, watchIdOf, type WatchCheck } from '../../core/watches/watch-check.ts';

/** Turns what a flow has found of a watch into all that `commit` stores. */

/** For a watch, an Application or an instance that could not be worked on at all. */
export function refusalOf({ name }: Instance, refused: Refused, trace: Trace): Report {
  const { app, readAt, instanceId = name, alias, artifact, fault } = refused;
  const blank = blankStatus(
    { instance: name, application: keyOf(app), environment: app.environment, alias },
    instanceId,
    readAt,
  );
  return { status: { ...blank, uid: app.uid, artifact, fault: faultOf(fault) }, trace, fault };
}

/** Only the best request is announced, and each once. */
function requestEvents({ config }: Context, check: WatchCheck, status: WatchStatus): NewEvent[] {
  const { record, watch, settlements = [] } = check;
  const stored = settlements.reduce(withSettlement, check.stored);
  const [best] = check.requests?.asked.length ? (record.approvals ?? []) : [];
  if (
    !best ||
    stored.approvals?.some((old) => old.isAnnounced && isRequestFor(old, best.version, best.replaces))
  )
    return [];
  const { version, replaces, needed, evidence, changesUrl } = best;
  const instance = config.argocd.length > 1 ? ` --instance ${status.instance}` : '';
  const pinning = record.askedPin ? `${describeAskedPin(record.askedPin)} ` : '';
  const detail = `${pinning}${version.tag} would replace ${replaces ? formatVersion(replaces) : 'what runs'}, and needs ${plural(needed, 'approval')}.`;
  const update = {
    ...decided('awaiting-approval', detail, replaces, { tag: version.tag }),
    evidence,
    changesUrl,
    command: `tagwire approve ${status.application} ${watch.alias}=${version.tag}${instance}`,
  };
  // A request that was rejected and is asked again is a new event.
  const id = fingerprint(
    check.id,
    status.uid,
    version,
    replaces,
    record.retriedAt,
    record.approvalRound,
    currentEntry(record)?.id,
  );
  return [
    {
      id,
      event: 'approval-needed',
      status: telling(status, update, { url: config.server && approvalLink(config.server, status) }),
    },
  ];
}

/** What reading and deciding have changed in a watch's record, with the events of that. `also` changes the record further. */
export function findingsOf(context: Context, check: WatchCheck, also?: RecordChange): WatchChange {
  const { stored, record } = check;
  if (stored === record && !also) return {};
  const observe = observedChange(check, context.clock.now());
  const status = { ...rolloutStatusOfCheck(check), credential: check.credential };
  return {
    events: [
      ...recordEvents(status, stored, record),
      ...settledOrderEvents(status, stored, record),
      ...requestEvents(context, check, status),
    ],
    ledger: ledgerChangeOf(check, also ? (fresh) => also(observe(fresh)) : observe),
  };
}

export const ledgerChangeOf = (
  check: WatchCheck,
  change: RecordChange,
): LedgerChange & { watch: WatchId } => ({
  id: recordIdOfSubject(check),
  change,
  seen: check.ledgerEntry,
  watch: watchIdOf(check),
});

/** What one piece of work has to store of one watch. */
export interface WatchChange {
  events?: NewEvent[];
  ledger?: LedgerChange & { watch: WatchId };
  report?: Report;
}

/** For a watch that is handed on: what was measured is stored now, since it may not be found again. */
export function measurementsOf(check: WatchCheck): WatchChange[] {
  const { observation, stored } = check;
  if (!observation?.measurements) return [];
  const change: RecordChange = (record) => observeRollout(record, observation);
  return [
    {
      events: recordEvents(rolloutStatusOfCheck(check), stored, change(stored)),
      ledger: ledgerChangeOf(check, change),
    },
  ];
}
