import { isDeepStrictEqual } from 'node:util';
import type { GlobalGates } from '../model/decision-input.ts';
import type { WatchRecord } from '../model/record.ts';
import type { Subject } from '../model/subject.ts';
import { cosignKeysOf, type UpstreamName } from '../model/watch.ts';
import { formatDuration } from '../model/words.ts';
import { isOlderReading } from './future-times.ts';

/** The settings that hold updates back or undo them, as a record keeps them to notice a change. */

const durationOf = (ms: number | undefined): string | undefined => (ms ? formatDuration(ms, 4) : undefined);

const formatUpstream = ({ instance, namespace, name }: UpstreamName): string =>
  `${instance ? `${instance}:` : ''}${namespace ? `${namespace}/` : ''}${name}`;

/** By annotation key, as they would be written. */
export function gateSettingsOf(
  { app, watch: { rollout, together, writeBack, release } }: Pick<Subject, 'app' | 'watch'>,
  global: GlobalGates,
): Record<string, string> {
  const { promotion, approval } = rollout;
  const pullRequest = writeBack.method === 'git' ? writeBack.pullRequest : undefined;
  const settings = {
    environment: app.environment,
    after: promotion?.after?.environment,
    pause: rollout.pause && 'true',
    together: together?.join(', '),
    release: release?.name,
    'release-order': !!release?.order && String(release.order),
    'promote-from': promotion?.from.map(formatUpstream).join(', '),
    'promote-from-selector': promotion?.selector,
    soak: durationOf(promotion?.soakMs),
    verify: rollout.verify?.map(({ name }) => name).join(', '),
    'min-age': durationOf(rollout.minAgeMs),
    'cosign-key': cosignKeysOf(rollout).join(', '),
    approval: approval?.size === 'patch' ? 'always' : approval?.size,
    'approval-count': approval && approval.count > 1 && String(approval.count),
    window: rollout.window,
    'pull-request': pullRequest?.forge,
    'auto-merge': pullRequest?.autoMerge,
    rollback: durationOf(rollout.rollbackMs),
    deadline: durationOf(rollout.deadlineMs),
    'window of the environment': rollout.environment?.window,
    'freeze of the environment': rollout.environment?.freeze?.join(', '),
    'pause in tagwire.yaml': global.pause && 'true',
    'window in tagwire.yaml': global.window,
    'freeze in tagwire.yaml': global.freeze?.join(', '),
  };
  return Object.fromEntries(
    Object.entries(settings).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  );
}

/** A reading that is older than the last change counts for nothing. */
export function withGateSettings(
  record: WatchRecord,
  gates: NonNullable<WatchRecord['gates']>,
  now: number,
): WatchRecord {
  const known = record.gates;
  if (
    known &&
    (isOlderReading(gates.readAt, known.readAt, now) || isDeepStrictEqual(known.settings, gates.settings))
  )
    return record;
  return { ...record, gates };
}
