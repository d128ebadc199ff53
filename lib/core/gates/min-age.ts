import type { Gate } from './gate.ts';

export const minAgeGate: Gate = {
  stage: 'candidate',
  needsDigest: () => true,
  isSet: ({ rollout }) => !!rollout.minAgeMs,
  async check({ rollout: { minAgeMs = 0 }, now }, { tag, digest = '', catalog }) {
    const until = (await catalog.availableSince(tag, digest)) + minAgeMs;
    return now < until ? [{ gate: 'min-age', until }] : [];
  },
};
