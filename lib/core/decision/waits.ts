import { evidenceOf } from '../gates/index.ts';
import type { AwaitedVersion, Decision } from '../model/decision.ts';
import type { Finding } from './examine.ts';
import type { DecisionInput } from '../model/decision-input.ts';

/** What a decision says of the versions that gates hold back. */

const REQUESTS_KEPT = 3;

type Stopped = Extract<Finding, { kind: 'stopped' }>;

const stoppedAmong = (findings: readonly Finding[]): Stopped[] =>
  findings.filter((finding) => finding.kind === 'stopped');

const awaitsApproval = ({ stop }: Stopped): boolean => stop.reason === 'awaiting-approval';

/** The one to tell of: that which needs a person, else that which needs only time, else the best. */
export function nearestToGoing(findings: readonly Finding[]): Stopped | undefined {
  const stopped = stoppedAmong(findings);
  return stopped.find(awaitsApproval) ?? stopped.find(({ stop }) => stop.recheckAt) ?? stopped[0];
}

async function awaitedVersion(input: DecisionInput, { candidate }: Stopped): Promise<AwaitedVersion[]> {
  const { tag, catalog } = candidate;
  const digest = candidate.digest ?? (await catalog.digest(tag));
  return digest
    ? [{ version: { tag, digest }, evidence: evidenceOf({ ...input, approvals: [] }, candidate) }]
    : [];
}

export async function waitsOf(
  input: DecisionInput,
  findings: readonly Finding[],
): Promise<Pick<Decision, 'awaiting' | 'waitsForUpstream' | 'recheckAt'>> {
  const stopped = stoppedAmong(findings);
  const awaited = stopped.filter(awaitsApproval).slice(0, REQUESTS_KEPT);
  const awaiting = (await Promise.all(awaited.map((finding) => awaitedVersion(input, finding)))).flat();
  const times = stopped.flatMap(({ stop }) => stop.recheckAt ?? []).filter((time) => time > input.now);
  return {
    awaiting: awaiting.length > 0 ? awaiting : undefined,
    waitsForUpstream: stopped.some(({ stop }) => stop.reason === 'not-promoted') || undefined,
    recheckAt: times.length > 0 ? Math.min(...times) : undefined,
  };
}
