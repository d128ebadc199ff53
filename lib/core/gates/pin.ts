import type { Gate } from './gate.ts';

export const pinGate: Gate = { stage: 'watch', check: ({ pin }) => (pin ? [{ gate: 'pin', pin }] : []) };
