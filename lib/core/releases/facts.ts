import type {
  MemberStatus,
  Part,
  PartState,
  ReleaseFacts,
  ReleaseStatus,
  ReleaseWait,
} from '../model/release.ts';
import type { Subject } from '../model/subject.ts';
import type { RecordId } from '../model/watch-id.ts';
import { recordIdOfSubject, type WatchCheck } from '../watches/watch-check.ts';
import { partsInTurn, progressOf, stateOfRun, turnBack, waitOfOrder, type PartProgress } from './progress.ts';

/** What a release allows one of its watches, and how it is shown. */

export const samePart = (a: RecordId, b: RecordId): boolean =>
  a.key === b.key && (!a.twins || a.alias === b.alias);

export const releaseNameOf = ({ watch, app }: Pick<Subject, 'watch' | 'app'>): string =>
  watch.release?.name ?? app.name;

/** With what has just been observed of the watch itself. */
export function progressSeenBy(check: WatchCheck, now: number): PartProgress[] {
  const { release: read } = check;
  if (!read) return [];
  const own = read.record.run?.parts.findIndex(({ record }) => samePart(record, recordIdOfSubject(check)));
  return progressOf(
    {
      ...read,
      parts: read.parts.map((part, index) => (index === own ? { ...part, record: check.record } : part)),
    },
    now,
  );
}

export function releaseFactsOf(check: WatchCheck, now: number): ReleaseFacts | undefined {
  if (!check.watch.release) return undefined;
  const [name, { run, next } = {}, parts] = [
    releaseNameOf(check),
    check.release?.record,
    progressSeenBy(check, now),
  ];
  const isOwn = ({ record }: Part): boolean => samePart(record, recordIdOfSubject(check));
  const [own, state] = [parts.find(isOwn), stateOfRun(parts)];
  const isUnderWay =
    state === 'rolling-out' || state === 'rolling-back' || (state === 'failed' && !next?.combination);
  if (run && isUnderWay && own?.state === 'due') {
    const evidence = { forMs: run.provenForMs, approvers: run.approvers };
    return { name, version: own.to, wait: waitOfOrder(parts, own.order), evidence, forgiven: own.forgiven };
  }
  const part = next?.combination?.parts.find((one) => isOwn(one) && one.moves);
  const wait = (isUnderWay && !part && waitOfOrder(parts, Infinity)) || next?.wait || { cause: 'unproven' };
  const proof = part && {
    version: part.to,
    evidence: { forMs: next?.combination?.provenForMs ?? 0 },
    forgiven: part.forgiven,
  };
  return { name, wait, ...proof, ...(own && turnBack(parts, own, now)) };
}

const memberStatusOf = ({
  application,
  record,
  order,
  from,
  to,
  changesUrl,
  state,
}: Part & { state: PartState }): MemberStatus => ({
  application,
  alias: record.alias,
  order,
  from,
  to: { tag: to.tag },
  state,
  changesUrl,
});

/** It shows the run while that goes on, and otherwise the combination that waits, if there is one. */
export function releaseStatusOf(check: WatchCheck, now: number): ReleaseStatus | undefined {
  const { releaseKey: key, release: read, watch } = check;
  if (!key || !read) return undefined;
  const [{ run, next }, parts, name] = [read.record, progressSeenBy(check, now), watch.release?.name];
  const state = run ? stateOfRun(parts) : 'idle';
  if (
    next?.combination &&
    (next.wait.cause === 'approval'
      ? state !== 'rolling-back'
      : ['done', 'idle', 'rolled-back', 'stopped'].includes(state))
  ) {
    const members = next.combination.parts.map((part) =>
      memberStatusOf({ ...part, state: part.moves ? 'due' : 'stays' }),
    );
    const { id, provenForMs } = next.combination;
    return { key, name, state: 'waiting', id, provenForMs, wait: next.wait, members };
  }
  const [inTurn] = partsInTurn(parts);
  const turn: ReleaseWait | undefined = inTurn && {
    cause: 'member',
    member: inTurn.application,
    why: state === 'rolling-back' ? 'goes back next' : 'goes next',
  };
  const isOver = state === 'done' || state === 'idle';
  const wait = isOver ? next?.wait : (turn ?? waitOfOrder(parts, Infinity));
  return {
    key,
    name,
    state: isOver && next ? 'waiting' : state,
    id: isOver && next ? undefined : run?.id,
    wait,
    nextWait: state === 'rolled-back' || state === 'stopped' ? next?.wait : undefined,
    members: isOver && next ? [] : parts.map(memberStatusOf),
  };
}
