import { remember } from '../model/collections.ts';
import { invalidSettings } from '../model/fault.ts';
import { excerpt, formatTime } from '../model/words.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { Gate } from './gate.ts';

interface Freeze {
  /** As YYYY-MM-DD, both included. */
  first: string;
  last: string;
  calendar: Intl.DateTimeFormat;
}

const FREEZE = /^(\d{4}-\d\d-\d\d)(?: *\.\. *(\d{4}-\d\d-\d\d))?(?: +(\S+))?$/;
const calendars = new Map<string, Intl.DateTimeFormat>();

const isDate = (day: string): boolean => !!Date.parse(day) && formatTime(Date.parse(day)).startsWith(day);

function calendarOf(timeZone: string): Intl.DateTimeFormat {
  try {
    // Sweden writes dates as ISO 8601 does, so they compare as text.
    return remember(calendars, timeZone, () => new Intl.DateTimeFormat('sv-SE', { timeZone }));
  } catch {
    throw invalidSettings(`"${excerpt(timeZone, 60)}" is not a time zone. Write one such as Europe/Berlin.`);
  }
}

/** Reads `DAY[..DAY] [ZONE]`. Fails with `invalid-settings`. */
export function parseFreeze(text: string): Freeze {
  const [, first = '', last = first, zone = 'UTC'] = FREEZE.exec(text.trim()) ?? [];
  const written = `"${excerpt(text, 60)}"`;
  if (!first)
    throw invalidSettings(`${written} is not a freeze. Write it as "2026-12-20..2027-01-03 Europe/Berlin".`);
  const wrong = [first, last].find((day) => !isDate(day));
  if (wrong) throw invalidSettings(`There is no day ${wrong}. Write it as YEAR-MONTH-DAY.`);
  if (last < first) throw invalidSettings(`${written} ends before it begins. Check the years.`);
  return { first, last, calendar: calendarOf(zone) };
}

function currentFreeze({ global: { freeze = [] }, now }: DecisionInput): string | undefined {
  return freeze.find((text) => {
    const { first, last, calendar } = parseFreeze(text);
    const today = calendar.format(now);
    return first <= today && today <= last;
  });
}

export const freezeGate: Gate = {
  stage: 'write',
  describe(facts) {
    const { freeze = [] } = facts.global;
    return freeze.length > 0 ? `${currentFreeze(facts) ? 'on' : 'off'} now: ${freeze.join(', ')}` : undefined;
  },
  check(facts) {
    const freeze = currentFreeze(facts);
    return freeze
      ? { reason: 'outside-window', why: `waits for the end of the freeze "${freeze}"` }
      : undefined;
  },
};
