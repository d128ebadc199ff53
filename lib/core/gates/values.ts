import { standingVotes } from '../ledger/approvals.ts';
import { approvalGate, approvalRequestFor } from './approval.ts';
import type { CandidateGate } from './gate.ts';

/** An approval accepts the findings that the person saw, and no later ones. */
export const valuesGate: CandidateGate = {
  stage: 'candidate',
  isSet: ({ holdsFindings }) => !!holdsFindings,
  needsDigest: (facts, tag) => !!approvalGate.needsDigest?.(facts, tag),
  async check(facts, candidate) {
    const findings = (await candidate.catalog.findings?.(candidate.tag)) ?? [];
    const request = approvalRequestFor(facts, candidate);
    const isAccepted =
      !!request &&
      standingVotes(request, facts.now).length >= request.needed &&
      findings.every((one) => request.findings?.includes(one));
    return findings.length === 0 || isAccepted ? [] : [{ gate: 'breaks-values', findings }];
  },
  evidence: (facts, candidate) => approvalGate.evidence?.(facts, candidate),
};
