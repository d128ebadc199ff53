import type { Gate } from './gate.ts';

export const stayGate: Gate = {
  stage: 'time',
  check: ({ stay }, at) => (stay && at < stay.until ? [{ gate: 'kept-for-soak', ...stay }] : []),
};
