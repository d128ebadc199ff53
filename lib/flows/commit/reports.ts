import { observeRollout } from '../../core/ledger/observe-rollout.ts';
import { keyOf } from '../../core/model/application.ts';
import type { NewEvent } from '../../core/model/journal.ts';
import type { Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { WatchId } from '../../core/model/watch-id.ts';
import { blankStatus } from '../../core/model/watch-status.ts';
import { faultOf, rolloutStatusOfCheck, type Report } from '../../core/reports/report.ts';
import { recordEvents } from '../../core/status/events.ts';
import { settledOrderEvents } from '../../core/status/order-events.ts';
import { requestEvents } from '../../core/status/request-events.ts';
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

/** What reading and deciding have changed in a watch's record, with the events of that. `also` changes the record further. */
export function findingsOf(context: Context, check: WatchCheck, also?: RecordChange): WatchChange {
  const { stored, record } = check;
  if (stored === record && !also) return {};
  const { server, argocd } = context.config;
  const observe = observedChange(check, context.clock.now());
  const status = { ...rolloutStatusOfCheck(check), credential: check.credential };
  return {
    events: [
      ...recordEvents(status, stored, record),
      ...settledOrderEvents(status, stored, record),
      ...requestEvents(check, status, { server, namesInstance: argocd.length > 1 }),
    ],
    ledger: ledgerChangeOf(check, also ? (fresh) => also(observe(fresh)) : observe),
  };
}

export type WatchLedgerChange = LedgerChange & { watch: WatchId; releaseKey?: string };

export const ledgerChangeOf = (check: WatchCheck, change: RecordChange): WatchLedgerChange => ({
  id: recordIdOfSubject(check),
  change,
  seen: check.ledgerEntry,
  watch: watchIdOf(check),
  releaseKey: check.releaseKey,
});

/** What one piece of work has to store of one watch. */
export interface WatchChange {
  events?: NewEvent[];
  ledger?: WatchLedgerChange;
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
