import { knownBuild, stepBetween } from '../commits/builds.ts';
import { runOf } from '../ledger/verifications.ts';
import { isDeployment, isRollback, transitionsBetween, type Transition } from '../ledger/versions.ts';
import { fingerprint, unique } from '../model/collections.ts';
import { decided } from '../model/decision.ts';
import { formatVersion, sameVersion } from '../model/image.ts';
import { ANNOUNCED_EVENTS, type EventName, type NewEvent } from '../model/journal.ts';
import type { Notice } from '../model/ports/notifier.ts';
import type { Reason } from '../model/reasons/index.ts';
import { isRolloutFailure } from '../model/reasons/rollouts.ts';
import type { WatchRecord } from '../model/record.ts';
import { describeRun } from '../model/verification.ts';
import { leadingWait } from '../model/waits.ts';
import { watchKey } from '../model/watch-id.ts';
import {
  blankStatus,
  OPERATOR,
  type DecidedUpdate,
  type UpdateDelivery,
  type WatchStatus,
} from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { outcomeOf } from './outcome.ts';
import { resultOf } from './result.ts';

/** The events that a change of a status or of a record amounts to. */

/** What the journal keeps of a status. */
export function snapshotOf(status: WatchStatus): WatchStatus {
  const better = leadingWait(status.waits.filter(({ version }) => version?.tag !== status.update?.to?.tag));
  const waits = status.waits.filter(
    (wait) => wait === better || wait.version?.tag === status.update?.to?.tag,
  );
  const rollout = { ...status.rollout, followed: undefined, sync: undefined, verifyAt: undefined };
  return {
    ...status,
    rollout,
    waits,
    builds: status.builds?.filter((one) =>
      [status.update?.from, status.update?.to].some((version) => knownBuild([one], version)),
    ),
    twins: undefined,
    release: undefined,
    orders: undefined,
    placement: undefined,
    basis: undefined,
    announced: undefined,
  };
}

/** The watch of a status, with one thing to tell of it. */
export function telling(status: WatchStatus, update: DecidedUpdate, delivery?: UpdateDelivery): WatchStatus {
  const { reason, from, to, detail, evidence, mentions, changesUrl, review, command } = update;
  const told = {
    update: { reason, from, to, detail, evidence, mentions, changesUrl, review, command },
    delivery,
  };
  return snapshotOf({
    ...status,
    ...told,
    rollout: {
      ...status.rollout,
      failure: undefined,
      verifications: status.rollout.verifications?.map((one) => ({ ...one, isStuck: undefined })),
    },
    waits: [],
    fault: undefined,
  });
}

export const eventOf = (event: EventName, status: WatchStatus, ...identity: unknown[]): NewEvent => ({
  id: fingerprint(watchKey(status), status.uid, event, ...identity),
  event,
  status: snapshotOf(status),
});

/** Of a write. `entry` is the id of its version in the ledger. */
export function writeEvents(found: WatchStatus, entry: string | undefined): NewEvent[] {
  const { outcome, reason } = outcomeOf(found);
  if (outcome !== 'updated') return [];
  // A commit's page is no part of the id: a write that is found after a crash has none.
  const pullRequest = reason === 'pull-request-opened' ? found.delivery?.url : undefined;
  return [eventOf(reason === 'rolled-back' ? 'rolled-back' : 'updated', found, entry, pullRequest)];
}

export const recoveryOf = (status: WatchStatus, failureId: string): NewEvent =>
  eventOf('recovered', status, failureId);

/** A lasting failure is an event once, and again when it ends. One that is about to be tried again is none yet. */
export function failureEvents(
  stored: WatchStatus | undefined,
  next: WatchStatus,
  willRetry: boolean,
): Pick<WatchStatus, 'announced'> & { events: NewEvent[] } {
  const [{ outcome, reason }, told] = [outcomeOf(next), stored?.announced];
  // A paused watch asks no registry, and one that waits at a gate tries no write. Neither shows that such a fault has ended.
  const isUntried = reason === 'paused' || (outcome === 'skipped' && told?.isOfWrite);
  if (told && isUntried && !isRolloutFailure(told.reason)) return { events: [], announced: told };
  // A rollback ends the failure of a rollout by giving up on it, which is no recovery.
  if (outcome !== 'failed')
    return { events: told && reason !== 'rolled-back' ? [recoveryOf(next, told.id)] : [] };
  const isSameRollout =
    !!told &&
    told.reason !== 'verification-no-data' &&
    isRolloutFailure(told.reason) &&
    isRolloutFailure(reason);
  const isKnown = told && (told.reason === reason || isSameRollout || next.fault?.retryable);
  if (isKnown || willRetry) return { events: [], announced: told };
  const event = eventOf('failed', next, reason, stored?.since, told?.id);
  return {
    events: [event],
    announced: { id: event.id, reason, isOfWrite: (!!next.fault && !!next.update) || undefined },
  };
}

function versionEvents(status: WatchStatus, transition: Transition): NewEvent[] {
  const { id, version, replaces, write } = transition.after;
  const told = (reason: Reason, detail: string): WatchStatus =>
    telling(status, decided(reason, detail, replaces, version));
  const to = formatVersion(version);
  if (isDeployment(transition))
    return [
      {
        id: fingerprint(id, 'deployed'),
        event: 'deployed',
        status: told('deployed', `${to} runs and is healthy.`),
      },
    ];
  if (write || transition.before || !replaces || sameVersion(replaces, version)) return [];
  return [eventOf('changed-by-others', told('changed-by-others', `Somebody else set ${to}.`), id)];
}

function verificationEvents(status: WatchStatus, { before, after }: Transition): NewEvent[] {
  const { id, version, digest = version.digest, replaces, verifications: runs = [] } = after;
  const [to, named] = [formatVersion(version), status.rollout.verifications ?? []];
  const asked = runs.filter(
    ({ name, state, since }) =>
      state === 'pending' &&
      named.some((one) => one.name === name && one.external) &&
      (before && runOf(before, name))?.since !== since,
  );
  const events = asked.map(({ name }): NewEvent => {
    const update = {
      ...decided('verify-needed', `${to} is healthy, and waits for the verdict of ${name}.`, replaces, {
        ...version,
        digest,
      }),
      command: `tagwire verdict ${status.application} ${status.alias}=${formatVersion({ ...version, digest })} ${name} pass`,
    };
    return {
      id: fingerprint(id, name, after.retriedAt),
      event: 'verify-needed',
      status: telling(status, update),
    };
  });
  if (!after.isVerified || before?.isVerified || isRollback(after)) return events;
  const detail = `${to} has passed ${runs.map(describeRun).join(' and ')}.`;
  return [
    {
      id: fingerprint(id, 'verified', after.retriedAt),
      event: 'verified',
      status: telling(status, decided('verified', detail, replaces, version)),
    },
  ];
}

function gateEvents(
  status: WatchStatus,
  { gates: before }: WatchRecord,
  { gates: after }: WatchRecord,
): NewEvent[] {
  if (!before || !after || before === after) return [];
  const changed = unique([before, after].flatMap(({ settings }) => Object.keys(settings))).filter(
    (key) => before.settings[key] !== after.settings[key],
  );
  const sentenceOn = (key: string): string => {
    const [was, is] = [before, after].map(({ settings }) =>
      settings[key] ? excerpt(settings[key], 500) : key === 'approval-count' && settings.approval && '1',
    );
    if (!is) return `${key} was removed, and had been "${was}".`;
    return was ? `${key} was changed from "${was}" to "${is}".` : `${key} was set to "${is}".`;
  };
  const discreet = changed.map((key) =>
    key === 'promote-from' ? `${key} was ${after.settings[key] ? 'changed' : 'removed'}.` : sentenceOn(key),
  );
  const update = {
    ...decided('gates-changed', changed.map(sentenceOn).join(' ')),
    mentions: { instead: { message: discreet.join(' ') } },
  };
  return changed.length > 0
    ? [eventOf('gates-changed', telling(status, update), before, after.settings)]
    : [];
}

/** What a reading has changed in a record: deployments, versions that others set, and gates. */
export const recordEvents = (status: WatchStatus, before: WatchRecord, after: WatchRecord): NewEvent[] => [
  ...gateEvents(status, before, after),
  ...transitionsBetween(before, after).flatMap((transition) => [
    ...versionEvents(status, transition),
    ...verificationEvents(status, transition),
  ]),
];

const LISTS_COMMITS = new Set<EventName>(['updated', 'rolled-back', 'approval-needed']);

/** What channels hear of an event, if anything. */
export function noticeOf({ id, event: name, status, order }: NewEvent): Notice[] {
  if (order && name !== 'order-unneeded' && order.name !== 'sweep') {
    const { name: action, actor, note } = order;
    return [{ id, event: 'ordered', result: { ...resultOf(status, OPERATOR), action, actor, note } }];
  }
  const event = ANNOUNCED_EVENTS.find((announced) => announced === name);
  if (!event) return [];
  const { builds, update, uid } = status;
  const step = LISTS_COMMITS.has(event) ? stepBetween(builds, update?.from, update?.to) : undefined;
  return [{ id, event, result: resultOf(status, OPERATOR), uid, step }];
}

/** `identity` tells this removal from an earlier one of the same Application. */
export function removalOf(last: WatchStatus, identity: unknown): NewEvent {
  const application = blankStatus({ ...last, alias: null }, last.instanceId, last.observedAt);
  return eventOf(
    'removed',
    telling(application, decided('removed', 'It was deleted, or is no longer watched.')),
    identity,
  );
}
