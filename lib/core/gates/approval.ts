import { describeVotes, isRequestFor, standingVotes } from '../ledger/approvals.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { ApprovalRequest, Vote } from '../model/record.ts';
import type { UpdateSize } from '../model/watch.ts';
import { isAtLeast, sizeOfUpdate } from '../selection/size.ts';
import type { CandidateGate, GateCandidate } from './gate.ts';

/** Where the current versions differ, the largest step counts. */
function sizeOf({ current }: DecisionInput, tag: string): UpdateSize {
  const sizes = (current.length > 0 ? current : [undefined]).map((from) => sizeOfUpdate(from, { tag }));
  return sizes.reduce((a, b) => (isAtLeast(a, b) ? a : b));
}

const needsApproval = (facts: DecisionInput, tag: string): boolean =>
  isAtLeast(sizeOf(facts, tag), facts.rollout.approval?.size ?? 'patch');

/** An approval is bound to the digest, and to the version that it replaces. */
export function approvalRequestFor(
  { approvals = [], current }: DecisionInput,
  { tag, digest }: GateCandidate,
): ApprovalRequest | undefined {
  const replaceable = current.length > 0 ? current : [undefined];
  return approvals.find((one) => replaceable.some((from) => isRequestFor(one, { tag, digest }, from)));
}

function votesFor(facts: DecisionInput, candidate: GateCandidate): Vote[] {
  const request = approvalRequestFor(facts, candidate);
  return request ? standingVotes(request, facts.now) : [];
}

export const approvalGate: CandidateGate = {
  stage: 'candidate',
  needsDigest: ({ approvals = [] }, tag) => approvals.some(({ version }) => version.tag === tag),
  // A release is approved as a whole, but a pin goes alone.
  isSet: ({ rollout, release, pin }) => !!rollout.approval && (!release || !!pin),
  check(facts, candidate) {
    const [needed, given] = [
      facts.rollout.approval?.count ?? 1,
      votesFor(facts, candidate).map(({ actor }) => actor),
    ];
    if (!needsApproval(facts, candidate.tag) || given.length >= needed) return [];
    return [{ gate: 'approval', size: sizeOf(facts, candidate.tag), needed, approvers: given }];
  },
  evidence(facts, candidate) {
    const given = describeVotes(votesFor(facts, candidate));
    return given.length > 0 ? { approvers: given } : undefined;
  },
};
