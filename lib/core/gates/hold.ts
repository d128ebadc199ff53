import { followsDigest } from '../model/watch.ts';
import type { Gate } from './gate.ts';

export const holdGate: Gate = {
  stage: 'candidate',
  isSet: ({ holds }) => holds.length > 0,
  check({ holds, selection }, { tag, digest, isHeld }) {
    const floor = holds.findLast(({ isFloor }) => isFloor);
    const ofTag = holds.filter(({ version }) => version.tag === tag);
    const isPushedAgain = ({ version }: (typeof holds)[number]): boolean =>
      followsDigest(selection) && !!version.digest && version.digest !== digest;
    const exact = ofTag.findLast((hold) => !isPushedAgain(hold));
    if (exact)
      return [{ gate: 'hold', why: exact.why, isRejected: exact.reason === 'rejected' || undefined }];
    return floor && isHeld && !ofTag.includes(floor)
      ? [{ gate: 'hold', why: floor.why, floor: floor.version }]
      : [];
  },
};
