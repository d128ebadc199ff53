import { shortCommit } from '../commits/words.ts';
import { describeAttribution } from '../model/attribution.ts';
import { formatVersion, type Version } from '../model/image.ts';
import type { Combination, Part, ReleaseState, ReleaseStatus, ReleaseWait } from '../model/release.ts';
import type { ReleaseResult } from '../model/result.ts';
import { isCommitId } from '../model/revision.ts';
import { formatTime, plural, shortVersion } from '../model/words.ts';

/** The words for a release. */

/** A commit stands by its first digits. */
export const versionName = ({ tag, digest = '' }: Version): string =>
  isCommitId(tag) ? shortCommit(tag ?? '') : (tag ?? shortVersion(digest));

/** A clause that stands by itself. */
export function describeReleaseWait(wait: ReleaseWait): string {
  switch (wait.cause) {
    case 'member':
      return `${wait.member ?? 'another member'} ${wait.why}`;
    case 'unproven':
      if (wait.until) return `the versions that run upstream soak together until ${formatTime(wait.until)}`;
      return wait.member
        ? `the upstream of ${wait.member} has no healthy, verified version just now`
        : 'no newer combination has been healthy upstream for long enough';
    case 'approval':
      return `it needs ${plural(wait.needed, 'approval')}${wait.approvers.length > 0 ? `, and has that of ${wait.approvers.join(' and ')}` : ''}`;
    case 'rejected':
      return `it was rejected ${describeAttribution(wait.by)}. Push a newer version, or run "tagwire retry"`;
    case 'other-version':
      return `${versionName(wait.version)} goes first, as the version that ran with the others`;
  }
}

export const describeMove = (
  { application, from, to }: Pick<Part, 'application' | 'from' | 'to'>,
  alias: string,
): string => `${application} ${alias} ${versionName(from)} → ${versionName(to)}`;

export const describeMoves = ({ parts }: Combination): string =>
  parts
    .filter(({ moves }) => moves)
    .map((part) => describeMove(part, part.record.alias))
    .join(', ');

const STATES: Record<ReleaseState, string> = {
  idle: 'has nothing new',
  waiting: 'waits',
  'rolling-out': 'is rolling out',
  failed: 'has failed',
  'rolling-back': 'has failed, and is being taken back',
  'rolled-back': 'has failed, and was taken back',
  stopped: 'was stopped',
  done: 'is out',
};

export function releaseResultOf({ name, state, id, wait, nextWait, members }: ReleaseStatus): ReleaseResult {
  return {
    name: name ?? null,
    id,
    state,
    waitsFor: wait && 'member' in wait ? wait.member : undefined,
    message: `${name ? `The release ${name}` : 'Its combination of revision and versions'} ${STATES[state]}${wait ? `: ${describeReleaseWait(wait)}` : ''}.${nextWait ? ` The next waits: ${describeReleaseWait(nextWait)}.` : ''}`,
    members: members.map(({ from, to, ...member }) => ({
      ...member,
      from: formatVersion(from),
      to: formatVersion(to),
    })),
  };
}
