import type { DecisionInput } from '../model/decision-input.ts';
import type { Gate } from './gate.ts';
import { isOpen, parseWindows } from './window-schedule.ts';

const windowsOf = ({ global, rollout }: DecisionInput): string[] =>
  [global.window, rollout.window].filter((text) => text !== undefined);

const closedWindow = (facts: DecisionInput): string | undefined =>
  windowsOf(facts).find((text) => !isOpen(parseWindows(text), facts.now));

export const windowGate: Gate = {
  stage: 'write',
  describe(facts) {
    const windows = windowsOf(facts).join(' and ');
    return windows ? `${closedWindow(facts) ? 'closed' : 'open'} now: ${windows}` : undefined;
  },
  check(facts) {
    const closed = closedWindow(facts);
    return closed ? { reason: 'outside-window', why: `waits for the window "${closed}"` } : undefined;
  },
};
