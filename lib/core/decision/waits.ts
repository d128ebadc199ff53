import { allShutFor, evidenceOf } from '../gates/index.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { AwaitedVersion, Candidate, Decision } from '../model/decision.ts';
import { asksApproval, leadingWait, type Wait } from '../model/waits.ts';
import type { Finding } from './examine.ts';

/** What a decision says of the versions that gates hold back. */

const REQUESTS_KEPT = 3;

type Stopped = Extract<Finding, { kind: 'stopped' }>;

const firstWaitOf = ({ shut: [first], version }: Stopped): Wait => ({ ...first, version });

async function awaitedVersion(
  input: DecisionInput,
  { candidate, shut: [first] }: Stopped,
): Promise<AwaitedVersion[]> {
  const findings = first.gate === 'breaks-values' ? first.findings : undefined;
  const { tag, catalog } = candidate;
  const digest = candidate.digest ?? (await catalog.digest(tag));
  return digest
    ? [{ version: { tag, digest }, evidence: evidenceOf({ ...input, approvals: [] }, candidate), findings }]
    : [];
}

/** The one that time alone frees first. */
function soonestOf(stopped: readonly Stopped[]): Stopped | undefined {
  const timed = stopped.filter(({ shut: [{ until }] }) => until);
  return timed.sort((a, b) => (a.shut[0].until ?? 0) - (b.shut[0].until ?? 0))[0];
}

/** Hundreds of versions may wait. Those that are `shown` are listed, with those that are nearest to going. */
export async function waitsOf(
  input: DecisionInput,
  findings: readonly Finding[],
  shown: readonly Candidate[],
): Promise<Pick<Decision, 'waits' | 'awaiting'>> {
  const stopped = findings.filter((finding) => finding.kind === 'stopped');
  const awaited = stopped.filter(({ shut }) => asksApproval(shut[0])).slice(0, REQUESTS_KEPT);
  const nearest = [leadingWait(stopped.map(firstWaitOf)), soonestOf(stopped), ...awaited];
  const tags = new Set([...shown.map(({ tag }) => tag), ...nearest.map((one) => one?.version?.tag)]);
  const waits = stopped
    .filter(({ version }) => tags.has(version.tag))
    .map(async ({ version, candidate, shut }) =>
      (await allShutFor(input, candidate, shut)).map((gate) => ({ ...gate, version })),
    );
  const awaiting = (await Promise.all(awaited.map((finding) => awaitedVersion(input, finding)))).flat();
  return { waits: (await Promise.all(waits)).flat(), awaiting: awaiting.length > 0 ? awaiting : undefined };
}
