import { describeAttribution } from '../model/attribution.ts';
import { formatVersion } from '../model/image.ts';
import type { Gate } from './gate.ts';

export const pinGate: Gate = {
  stage: 'watch',
  describe: ({ pin }) => pin && `on ${formatVersion(pin.version)}, ${describeAttribution(pin)}`,
  check: ({ pin }) =>
    pin && {
      reason: 'pinned',
      why: `was pinned to ${formatVersion(pin.version)} ${describeAttribution(pin)}. Run "tagwire unpin" to follow the policy again`,
    },
};
