import { kindOf } from '../artifacts/index.ts';
import { holdsAt } from '../ledger/holds.ts';
import { placeOf, versionsDeployed } from '../ledger/observe-target.ts';
import { currentEntry, hasReachedTarget, isRollback, withKnownDigest } from '../ledger/versions.ts';
import { blockOf, blocksOn } from '../model/block.ts';
import type { DecisionInput, GlobalGates } from '../model/decision-input.ts';
import { goesByTime } from '../model/watch.ts';
import { stayOf } from '../promotion/stay.ts';
import { releaseFactsOf } from '../releases/facts.ts';
import { artifactOf, watchIdOf, type WatchCheck } from '../watches/watch-check.ts';

/** Left out where it cannot matter, so that Applications which were written at different times share a decision. */
function lastWrittenTag({ record, watch }: WatchCheck): DecisionInput['written'] {
  if (!goesByTime(watch.selection)) return undefined;
  const entry = record.versions.findLast((one) => one.write && hasReachedTarget(one) && !isRollback(one));
  return entry?.version.tag ? { tag: entry.version.tag, at: entry.at } : undefined;
}

/** What a watch's decision rests on, once its target has been observed. */
export function decisionInputOf(
  check: WatchCheck,
  { pause, window, freeze }: GlobalGates,
  now: number,
): DecisionInput {
  const { watch, status, record, paused, observation, reading } = check;
  const inTarget = reading?.versions ?? [];
  const release = check.releaseTrial ?? releaseFactsOf(check, now);
  const holds = (observation ? holdsAt(record, placeOf(observation)) : record.holds).filter(
    (hold) => !release?.forgiven?.includes(hold.release ?? ''),
  );
  const address = kindOf(watch).display.addressOf(artifactOf(check));
  const blocks = check.blocks?.filter((block) => block.address === address) ?? [];
  const blocked = blocksOn(blocks, watchIdOf(check));
  const stay = stayOf(record, watch.rollout);
  const isKept = !!stay && now < stay.until && !blockOf(blocked, withKnownDigest(record, stay.kept));
  return {
    repository: watch.repository,
    takesDigest: kindOf(watch).catalog.takesDigest,
    selection: { ...watch.selection, dependencyRange: reading?.dependencyRange },
    ...(currentEntry(record)?.write?.reason === 'pin-written' && { wasPinned: true }),
    rollout: watch.rollout,
    current: inTarget.length > 0 ? inTarget : observation ? versionsDeployed(observation) : status.running,
    readFrom: inTarget.length > 0 ? 'target' : 'pods',
    holds: holds.map(({ version, why, isFloor, reason }) => ({ version, why, isFloor, reason })),
    approvals: record.approvals?.filter(({ votes }) => votes.length > 0),
    together: watch.together,
    group: check.group,
    isPreliminary: check.isPreliminary,
    release,
    written: lastWrittenTag(check),
    paused,
    pin: record.pin,
    ...(blocks.length > 0 && { blocks, blocked }),
    ...(isKept && { stay }),
    global: { pause, window, freeze },
    now,
  };
}
