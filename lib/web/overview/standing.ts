import { setsVersion } from '../../core/ledger/versions.ts';
import { formatVersion, parseVersion } from '../../core/model/image.ts';
import type { Live, LiveState } from '../../core/model/live.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { versionInTarget } from '../../core/status/outcome.ts';

/** Where a watch stands, by which the console sorts and counts. */

/** In the order in which people need to see them. */
export const STANDINGS = {
  attention: 'Needs a person',
  moving: 'In flight',
  waiting: 'Waiting',
  settled: 'Up to date',
};

/** From the worst to the best: failed, asking for a person, stopped by one, moving, waiting, out of the running, and fine. */
const STANDING_OF_TONE = {
  bad: 'attention',
  ask: 'attention',
  stop: 'attention',
  busy: 'moving',
  wait: 'waiting',
  plain: 'waiting',
  good: 'settled',
} as const;
export type Tone = keyof typeof STANDING_OF_TONE;
const TONES = Object.keys(STANDING_OF_TONE);

export const standingOf = (tone: Tone): keyof typeof STANDINGS => STANDING_OF_TONE[tone];
export const worstFirst = (a: Tone, b: Tone): number => TONES.indexOf(a) - TONES.indexOf(b);

const HEALTH: Record<LiveState, [Tone, string]> = {
  healthy: ['good', 'Healthy'],
  pending: ['busy', 'Waits for Argo CD'],
  progressing: ['busy', 'Rolling out'],
  failed: ['bad', 'Failed'],
  'no-effect': ['bad', 'No effect'],
  unknown: ['plain', 'Health unknown'],
};

export function healthOf({ state, verifications = [] }: Live): [Tone, string] {
  const isUnverified = state === 'healthy' && verifications.some((one) => one.state !== 'passed');
  return isUnverified ? ['busy', 'Healthy, not yet verified'] : HEALTH[state];
}

/** What the pods run, or else what the target has. */
export function shownVersions(status: WatchStatus): string[] {
  const { versions } = status.rollout;
  return versions.length > 0 ? versions : [versionInTarget(status) ?? []].flat().map(formatVersion);
}

export const hasFailedRollout = ({ rollout: { state, failure } }: WatchStatus): boolean =>
  state === 'failed' || state === 'no-effect' || !!failure;

export const isRollingOut = ({ rollout }: WatchStatus): boolean =>
  rollout.state === 'pending' || rollout.state === 'progressing';

export const isHeldVersion = ({ holds }: WatchRecord, text: string): boolean =>
  holds.some(({ version }) => setsVersion([version], parseVersion(text) ?? { tag: text }));
