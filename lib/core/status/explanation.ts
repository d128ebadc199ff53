import type { Decision } from '../model/decision.ts';
import { formatVersion } from '../model/image.ts';
import type { Result } from '../model/result.ts';
import type { Subject } from '../model/subject.ts';
import type { VerificationStatus } from '../model/verification.ts';
import type { StatusReport, WatchStatus } from '../model/watch-status.ts';
import type { Watch } from '../model/watch.ts';
import { formatDuration } from '../model/words.ts';
import { describeGates } from './gate-words.ts';

/** What `explain` shows beside a result. */

export interface Explanation extends Result, Pick<Decision, 'excluded'> {
  candidates: { tag: string; verdict: string }[];
  remedy: string;
  /** The cluster that the Application deploys to, and how it is logged in to. */
  destination?: string;
  settings?: Watch & { image: string };
  /** By setting: the annotation or resource that it came from. */
  origins: Record<string, string>;
  current?: { versions: string[]; readFrom: string; live: string[] };
  /** By gate that is set: what it says now. */
  gates: Record<string, string>;
  /** With each query as it was sent, and its last values. */
  verifications: VerificationStatus[];
  notes: string[];
  /** Annotations that are passed over, and an owner that would undo a patch. */
  warnings: string[];
}

export function explainedGates({ instance, basis }: WatchStatus, now: number): Record<string, string> {
  if (!basis?.gates) return {};
  const { rollbackMs, deadlineMs, verify } = basis.gates.rollout;
  return {
    ...describeGates(basis.gates, instance, now),
    ...(verify && { verify: `a version must pass ${verify.map(({ name }) => name).join(' and ')} here` }),
    ...(deadlineMs && {
      deadline: `a rollout fails unless it is healthy within ${formatDuration(deadlineMs)}`,
    }),
    ...(rollbackMs && {
      rollback: `if a version fails within ${formatDuration(rollbackMs)} of being applied`,
    }),
  };
}

export function explainedVersions(
  { status: { running: live }, where }: Subject,
  { reading }: StatusReport,
): Explanation['current'] {
  const read = reading ?? (where.kind === 'spec' ? where.reading : undefined);
  if (!read) return undefined;
  const place =
    where.kind === 'git'
      ? `${read.origin}, in ${where.url} (${where.branch ?? 'default branch'})`
      : read.origin;
  const inTarget = read.versions.length > 0;
  return {
    versions: (inTarget ? read.versions : live).map(formatVersion),
    readFrom: inTarget ? place : `the live pods; nothing is set yet at ${place}`,
    live: live.map(formatVersion),
  };
}
