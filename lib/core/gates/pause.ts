import { describeAttribution } from '../model/attribution.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { Gate } from './gate.ts';

function whyPaused({ rollout, global, paused }: DecisionInput): string | undefined {
  if (global.pause) return 'is paused. Remove "pause" from the configuration to go on';
  if (rollout.pause) return 'is paused. Remove "pause" from the Application to go on';
  if (!paused) return undefined;
  const command = paused.everything ? 'tagwire resume --all' : 'tagwire resume';
  return `was paused ${describeAttribution(paused)}. Run "${command}" to go on`;
}

export const pauseGate: Gate = {
  stage: 'watch',
  describe: (facts) => whyPaused(facts) && (facts.paused ? `on, ${describeAttribution(facts.paused)}` : 'on'),
  check(facts) {
    const why = whyPaused(facts);
    return why ? { reason: 'paused', why } : undefined;
  },
};
