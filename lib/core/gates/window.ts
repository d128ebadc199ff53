import type { GateSettings } from '../model/decision-input.ts';
import type { Gate } from './gate.ts';
import { isOpen, nextOpening, parseWindows } from './window-schedule.ts';

/** The configuration's, the environment's and the watch's own. All must be open. */
export const windowsOf = ({ global, rollout }: GateSettings): string[] =>
  [global.window, rollout.environment?.window, rollout.window].filter((text) => text !== undefined);

export const windowShutAt = (gates: GateSettings, at: number): string | undefined =>
  windowsOf(gates).find((text) => !isOpen(parseWindows(text), at));

export const windowGate: Gate = {
  stage: 'time',
  check(facts, at) {
    const schedule = windowShutAt(facts, at);
    return schedule
      ? [{ gate: 'window', schedule, until: nextOpening(windowsOf(facts).map(parseWindows), at) }]
      : [];
  },
};
