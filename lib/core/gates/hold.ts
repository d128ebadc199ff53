import { formatVersion } from '../model/image.ts';
import { followsDigest } from '../model/watch.ts';
import type { Gate } from './gate.ts';

export const holdGate: Gate = {
  stage: 'candidate',
  describe({ holds }) {
    const versions = holds.map(({ version }) => formatVersion(version)).join(', ');
    return versions ? `on ${versions}, until a newer version or "tagwire retry"` : undefined;
  },
  check({ holds, selection }, { tag, digest, isHeld }) {
    const floor = holds.findLast(({ isFloor }) => isFloor);
    const ofTag = holds.filter(({ version }) => version.tag === tag);
    const isPushedAgain = ({ version }: (typeof holds)[number]): boolean =>
      followsDigest(selection) && !!version.digest && version.digest !== digest;
    const exact = ofTag.findLast((hold) => !isPushedAgain(hold));
    if (exact) return { reason: exact.reason ?? 'reverted', why: exact.why, isFinal: isHeld };
    if (!floor || !isHeld || ofTag.includes(floor)) return undefined;
    return {
      reason: 'reverted',
      why: `is older than ${formatVersion(floor.version)}, which ${floor.why}`,
      isFinal: true,
    };
  },
};
