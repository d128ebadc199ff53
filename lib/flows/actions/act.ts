import { randomUUID } from 'node:crypto';
import type { Attribution } from '../../core/model/attribution.ts';
import { parseChartVersion } from '../../core/model/chart.ts';
import { unique } from '../../core/model/collections.ts';
import { parseVersion, type Version } from '../../core/model/image.ts';
import { REASONS } from '../../core/model/reasons/index.ts';
import { versionInTarget, type Result } from '../../core/model/result.ts';
import { excerpt } from '../../core/model/words.ts';
import { appendHistory, type News } from '../ledger/news.ts';
import { EVERYTHING, RESULTS } from '../partitions.ts';
import {
  ActionRefused,
  type Action,
  type ActionChange,
  type ActionContext,
  type ActionOrder,
  type ActionOutcome,
} from './action.ts';
import { recordActivity } from './activity.ts';
import { approveAction } from './approve.ts';
import { pauseAction } from './pause.ts';
import { pinAction } from './pin.ts';
import { rejectAction } from './reject.ts';
import { resumeAction } from './resume.ts';
import { retryAction } from './retry.ts';
import { rollbackAction } from './rollback.ts';
import { unpinAction } from './unpin.ts';

const ACTIONS = {
  rollback: rollbackAction,
  pin: pinAction,
  unpin: unpinAction,
  pause: pauseAction,
  resume: resumeAction,
  retry: retryAction,
  approve: approveAction,
  reject: rejectAction,
} satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;

export const ACTION_NAMES = Object.keys(ACTIONS) as ActionName[];

export const MAX_NOTE_LENGTH = 500;

/** As a person gave it. */
export interface ActionRequest {
  /** `namespace/name`, or `EVERYTHING`. */
  application: string;
  /** Needed only where several instances have the Application. */
  instance?: string;
  alias?: string;
  version?: string;
  actor: string;
  note?: string;
}

const badInput = (message: string): ActionRefused => new ActionRefused('bad-input', message);

function versionOf(text: string | undefined): Version | undefined {
  const version =
    text === undefined ? undefined : (parseVersion(text.trim()) ?? parseChartVersion(text.trim()));
  if (version || text === undefined) return version;
  throw badInput(
    `"${excerpt(text)}" is not a version. Give a tag or a digest without the image's name, such as 1.2.3.`,
  );
}

export function attributionOf(
  { actor, note = '' }: Pick<ActionRequest, 'actor' | 'note'>,
  at: number,
): Attribution {
  if (note.length > MAX_NOTE_LENGTH) throw badInput(`Shorten the reason to ${MAX_NOTE_LENGTH} characters.`);
  // Both end up in commit messages and in lines of the history.
  return { actor: excerpt(actor), at, note: excerpt(note, MAX_NOTE_LENGTH) || undefined };
}

function watchesOf(
  request: ActionRequest,
  known: readonly Result[],
): Pick<ActionOrder, 'application' | 'watches'> {
  const { application, instance, alias } = request;
  if (application === EVERYTHING) {
    if (instance)
      throw badInput('An action on everything applies to every instance. Leave the instance out.');
    return { watches: known.filter((result) => result.application) };
  }
  const own = known.filter(
    (one) => one.application === application && one.instance === (instance ?? one.instance),
  );
  const [only, ...others] = unique(own.map((result) => result.instance));
  if (!only) throw new ActionRefused('unknown-application', `No Application "${application}" is watched.`);
  if (others.length > 0)
    throw badInput(`${application} is in the instances ${[only, ...others].join(' and ')}. Name one.`);
  const watches = own.filter((result) => alias === undefined || result.alias === alias);
  if (watches.length > 0) return { application: { instance: only, application }, watches };
  const aliases = own.flatMap((result) => result.alias ?? []).join(', ');
  throw badInput(
    `${application} has no watch "${alias}". ${aliases ? `It has: ${aliases}.` : own[0]?.message}`,
  );
}

/** Checks a request against the results that are known, and stores nothing. */
export function orderOf(
  name: ActionName,
  request: ActionRequest,
  known: readonly Result[],
  now: number,
): ActionOrder {
  const { takes }: Action = ACTIONS[name];
  const extra = (['alias', 'version'] as const).find(
    (part) => request[part] !== undefined && !takes.includes(part),
  );
  if (extra) throw badInput(`"${name}" takes no ${extra}.`);
  if (request.application === EVERYTHING && !takes.includes('all'))
    throw badInput(`"${name}" needs one Application.`);
  return {
    version: versionOf(request.version),
    by: attributionOf(request, now),
    ...watchesOf(request, known),
  };
}

function historyEntry({ watch, reason, message, version }: ActionChange, { actor, note }: Attribution): News {
  const { instance, application, alias, kind, image, live } = watch;
  const { outcome } = REASONS[reason];
  const versions = { from: versionInTarget(watch), to: version ?? null };
  const result = { instance, application, alias, kind, image, ...versions, outcome, reason, message, live };
  return { id: randomUUID(), result, actor, note };
}

async function recordedFor(
  { store }: ActionContext,
  { instance, application }: ActionRequest,
): Promise<Result[]> {
  return [...(await store.list(RESULTS, instance && `${instance}/${application}/`)).values()];
}

/**
 * Stores what a person ordered, and enters it in the history and the log. It fails with `ActionRefused` before it
 * stores anything. The caller then has the Applications of the `changes` checked. `known` stands in for the stored
 * results, where the caller has fresher ones.
 */
export async function act(
  context: ActionContext,
  name: ActionName,
  request: ActionRequest,
  known?: readonly Result[],
): Promise<ActionOutcome> {
  const order = orderOf(name, request, known ?? (await recordedFor(context, request)), context.clock.now());
  const outcome = await ACTIONS[name].run(context, order);
  if (!outcome.changed) return outcome;
  await recordActivity(context, {
    action: name,
    ...order.application,
    ...order.by,
    message: outcome.message,
  });
  await appendHistory(
    context,
    outcome.changes.map((change) => historyEntry(change, order.by)),
  );
  return outcome;
}
