import type { ReleaseWait } from '../model/release.ts';
import type { CandidateGate } from './gate.ts';

export const releaseGate: CandidateGate = {
  stage: 'candidate',
  isSet: ({ release }) => !!release,
  needsDigest: ({ release }, tag) => release?.version?.tag === tag,
  check({ release }, { tag, digest }) {
    if (!release) return [];
    const { name, version, wait } = release;
    const isNext = version?.tag === tag && version.digest === digest;
    if (isNext) return wait ? [{ gate: 'release', name, wait, isNext, until: wait.until }] : [];
    const other: ReleaseWait = version
      ? { cause: 'other-version', version }
      : (wait ?? { cause: 'unproven' });
    return [{ gate: 'release', name, wait: other, until: other.until }];
  },
  evidence({ release }) {
    const { name, evidence } = release ?? {};
    return name && evidence
      ? { release: { name, forMs: evidence.forMs }, approvers: evidence.approvers }
      : undefined;
  },
};
