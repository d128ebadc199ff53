import type { Gate } from './gate.ts';

export const pauseGate: Gate = {
  stage: 'watch',
  check({ rollout, global, paused }) {
    if (global.pause) return [{ gate: 'pause', by: 'configuration' }];
    if (rollout.pause) return [{ gate: 'pause', by: 'annotation' }];
    return paused ? [{ gate: 'pause', by: paused }] : [];
  },
};
