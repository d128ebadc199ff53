import { formatVersion } from '../../core/model/image.ts';
import { EVENT_OF_ORDER, type JournalEvent } from '../../core/model/journal.ts';
import { remedyOf } from '../../core/model/result.ts';
import { describeCandidates } from '../../core/status/describe.ts';
import { describeGates } from '../../core/status/gate-words.ts';
import { inInstance } from '../../core/status/history.ts';
import { auditEventOf, recordedResultOf } from '../../core/status/result.ts';
import { filterStatuses } from '../filter.ts';
import { unknownApplication } from '../refusal.ts';
import type { WatchView } from '../visible-fleet.ts';
import { getChanges, getWhere } from './commits.ts';
import { getExport } from './export.ts';
import { actOnApplication, actOnEverything, getStandingOrders } from './orders.ts';
import { apiRoute, journalCursor, pageOfWatches } from './route.ts';
import {
  activityAnswer,
  activityQuery,
  auditAnswer,
  auditQuery,
  DEFAULT_LIMIT,
  explainAnswer,
  resultsQuery,
  statusAnswer,
  type StoredExplanation,
} from './schemas.ts';
import { getStandings, startLookup } from './wait.ts';
const getStatus = apiRoute({
  method: 'get',
  path: '/api/status',
  operationId: 'getStatus',
  summary: 'The latest results and their history.',
  input: resultsQuery,
  answer: statusAnswer,
  async handle(exchange, paging) {
    const [{ fleet }, { items, next }] = [exchange.var, pageOfWatches(filterStatuses(exchange), paging)];
    const [signals, history] = await Promise.all([fleet.signals(), fleet.history(items)]);
    return {
      results: items.map((status) => recordedResultOf(status, fleet.viewer)),
      ...signals,
      history,
      next,
    };
  },
});

function explanationOf({ status, result, record, seen }: WatchView, now: number): StoredExplanation {
  const { instance, basis, waits, decidedAt } = status;
  return {
    ...result,
    seen,
    remedy: remedyOf(result),
    decidedAt: basis && decidedAt,
    policy: basis?.selection,
    candidates: describeCandidates(basis?.candidates ?? [], waits, instance),
    excluded: basis?.excluded ?? [],
    gates: basis?.gates ? describeGates(basis.gates, instance, now) : {},
    verifications: status.rollout.verifications ?? [],
    origins: basis?.settings?.origins,
    warnings: basis?.settings?.warnings,
    held: record.holds.map(({ version }) => formatVersion(version)),
  };
}

const getExplanations = apiRoute({
  method: 'get',
  path: '/api/explain',
  operationId: 'getExplanations',
  summary: 'The last stored decision of each watch.',
  input: resultsQuery,
  answer: explainAnswer,
  async handle(exchange, paging) {
    const [{ items, next }, now] = [
      pageOfWatches(filterStatuses(exchange), paging),
      exchange.env.context.clock.now(),
    ];
    return {
      results: (await exchange.var.fleet.watches(items)).map((watch) => explanationOf(watch, now)),
      next,
    };
  },
});

const getActivity = apiRoute({
  method: 'get',
  path: '/api/activity',
  operationId: 'getActivity',
  summary: 'What people ordered, newest first.',
  input: activityQuery,
  answer: activityAnswer,
  async handle({ var: { fleet } }, { application, limit = DEFAULT_LIMIT, cursor }) {
    const accepts = ({ event, order }: JournalEvent): boolean =>
      !!order && event === EVENT_OF_ORDER[order.name];
    const { events, next } = await fleet.journalOf(application, {
      onlyOrders: true,
      accepts,
      limit,
      cursor: journalCursor(cursor),
    });
    const activity = events.map((event) => {
      const {
        at,
        actor,
        action,
        instance,
        application: name,
        message,
        note,
      } = auditEventOf(event, fleet.viewer);
      return {
        at,
        actor,
        action,
        instance: instance ?? undefined,
        application: name ?? undefined,
        message,
        note: note ?? undefined,
      };
    });
    return { activity, next };
  },
});

const getAudit = apiRoute({
  method: 'get',
  path: '/api/audit',
  operationId: 'getAudit',
  summary: 'The journal, newest first. A page may be short or empty, and still have a next one.',
  input: auditQuery,
  answer: auditAnswer,
  async handle({ var: { fleet } }, { application, instance, since, limit = DEFAULT_LIMIT, cursor }) {
    if (application && !cursor && !(await fleet.knows(application))) throw unknownApplication(application);
    const { events, next } = await fleet.journalOf(application, {
      accepts: inInstance(instance),
      since,
      limit,
      cursor: journalCursor(cursor),
    });
    return { events: events.map((event) => auditEventOf(event, fleet.viewer)), next };
  },
});

/** The first that fits a request answers it. Each has a caller already. */
export const API_ROUTES = [
  getStatus,
  getExplanations,
  getActivity,
  getAudit,
  getChanges,
  getWhere,
  startLookup,
  getStandings,
  getStandingOrders,
  getExport,
  actOnApplication,
  actOnEverything,
];
