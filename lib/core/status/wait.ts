import type { Result } from '../model/result.ts';
import { watchKey } from '../model/watch-id.ts';
import type { VersionStanding } from './version-standing.ts';

/** The rule of `tagwire wait`. It rests on where the version stands with each watch, from one look to the next. */

/** Only the first three count. A gate holds a `gated` watch, and an `unconcerned` one would not take the version. */
export type WaitState = 'done' | 'waiting' | 'hopeless' | 'gated' | 'unconcerned';

/** One watch at one look. */
export interface WatchLook {
  result: Result;
  standing: VersionStanding;
}

export interface WaitedWatch {
  result: Result;
  state: WaitState;
  why: string;
  /** A look has judged its policy, so it no longer drops out of the wait. */
  isChosen?: boolean;
  /** The version has been seen in its target. */
  wasWritten?: boolean;
  /** How its rollout was failing at the last reading. */
  failure?: string;
}

type Judged = Omit<WaitedWatch, 'result'>;

/** A failure counts when two readings in a row find it, since the first may still be that of the version before. */
function judgeWritten({ live, reason, message }: Result, before: WaitedWatch | undefined): Judged {
  const written = { why: live.detail, wasWritten: before?.wasWritten || live.state !== 'unknown' };
  // The same pipeline may have to answer an external verification.
  const open = live.verifications?.find(({ state, external }) => state !== 'passed' && !external);
  if (live.state === 'healthy' && open) {
    const isStuck = open.state === 'no-data' && reason === 'verification-no-data';
    return {
      ...written,
      state: isStuck ? 'hopeless' : 'waiting',
      why: isStuck ? message : `Healthy, and ${open.name} is being verified: ${open.detail}`,
    };
  }
  if (live.state === 'healthy') return { ...written, state: 'done' };
  if (live.state !== 'failed' && live.state !== 'no-effect') return { ...written, state: 'waiting' };
  return { ...written, state: before?.failure ? 'hopeless' : 'waiting', failure: live.detail };
}

function judgeGone({ result, standing }: WatchLook, { failure }: WaitedWatch): Judged {
  if (standing === 'refused' || result.reason === 'rolled-back')
    return { state: 'hopeless', why: result.message };
  const replaced = `The version was written, and then replaced by ${(result.outcome === 'updated' ? result.to : result.from) ?? 'the default'}`;
  return { state: 'hopeless', why: failure ? `${failure}. ${replaced}` : replaced };
}

function judgeUnwritten({ result, standing }: WatchLook, throughGates: boolean, isAwaited: boolean): Judged {
  const { outcome, message, from, to } = result;
  if (standing === 'refused') return { state: 'hopeless', why: message };
  if (standing === 'withdrawn') return { state: isAwaited ? 'hopeless' : 'gated', why: message };
  if (standing === 'gated') return { state: isAwaited ? 'waiting' : 'gated', why: message };
  if (standing === 'next')
    return { state: 'waiting', why: outcome === 'would-update' ? 'Not written yet' : message };
  if (standing === 'behind' && throughGates) return { state: 'waiting', why: message };
  const stays = to ? `It takes ${to} instead.` : `It stays on ${from ?? 'what it has'}.`;
  return { state: isAwaited ? 'hopeless' : 'unconcerned', why: `${stays} ${message}` };
}

function judgeWatch(look: WatchLook, throughGates: boolean, before: WaitedWatch | undefined): Judged {
  if (before && before.state !== 'waiting') return before;
  const { result, standing } = look;
  if (standing === 'written') return judgeWritten(result, before);
  // Nobody can tell whether a watch with invalid settings would take the version, and it must not fail the wait for others.
  const isLeftOut = result.reason === 'invalid-settings' && !throughGates && !before?.isChosen;
  if (standing === 'broken')
    return { ...before, state: isLeftOut ? 'unconcerned' : 'hopeless', why: result.message };
  if (standing === 'outage') return { ...before, state: 'waiting', why: result.message };
  if (before?.wasWritten) return judgeGone(look, before);
  if (standing === 'unseen') return { state: 'waiting', why: 'The deployment has not looked at it yet' };
  return judgeUnwritten(look, throughGates, throughGates || !!before?.isChosen);
}

/** Where each watch of the image stands. Applications that were named are waited for `throughGates`. `earlier` is what the last reading gave, and is empty for the first. */
export function judgeWait(
  looks: readonly WatchLook[],
  throughGates: boolean,
  earlier: readonly WaitedWatch[],
): WaitedWatch[] {
  const before = new Map(earlier.map((watch) => [watchKey(watch.result), watch]));
  const results = looks.map(({ result }) => result);
  const judged = looks.map((look): WaitedWatch => {
    const { result, standing } = look;
    const last = before.get(watchKey(result));
    const isChosen = last?.isChosen || !['outage', 'broken', 'unseen'].includes(standing);
    return { ...judgeWatch(look, throughGates, last), isChosen, result };
  });

  const present = new Set(results.map(watchKey));
  // An Application that could not be read has one result, with no alias.
  const unread = new Set(results.filter(({ alias }) => alias === null).map(watchKey));
  const missing = earlier.filter(({ result }) => result.alias !== null && !present.has(watchKey(result)));
  const isGone = ({ state, result }: WaitedWatch): boolean =>
    state === 'waiting' && !unread.has(watchKey({ ...result, alias: null }));
  return [
    ...judged,
    ...missing.map((watch): WaitedWatch =>
      isGone(watch) ? { ...watch, state: 'hopeless', why: 'It is no longer watched' } : watch,
    ),
  ];
}

/** It is hopeless too if nothing would take the version. */
export function overallWait(watches: readonly WaitedWatch[]): 'done' | 'waiting' | 'hopeless' {
  const states = new Set(watches.map(({ state }) => state));
  return (['hopeless', 'waiting', 'done'] as const).find((state) => states.has(state)) ?? 'hopeless';
}
