import { remember } from '../model/collections.ts';
import type { GateSettings } from '../model/decision-input.ts';
import { DAY, MINUTE } from '../model/duration.ts';
import { invalidSettings } from '../model/fault.ts';
import { excerpt, formatTime } from '../model/words.ts';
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

export const freezesOf = ({ global, rollout }: GateSettings): string[] => [
  ...(global.freeze ?? []),
  ...(rollout.environment?.freeze ?? []),
];

export function freezeAt(freezes: readonly string[], at: number): string | undefined {
  return freezes.find((text) => {
    const { first, last, calendar } = parseFreeze(text);
    const today = calendar.format(at);
    return first <= today && today <= last;
  });
}

/** The first minute after its last day, by bisection. No time zone is a day away from UTC. */
function endOf({ last, calendar }: Freeze): number {
  let [inside, after] = [Date.parse(last), Date.parse(last) + 2 * DAY];
  while (after - inside > MINUTE) {
    const middle = inside + Math.floor((after - inside) / MINUTE / 2) * MINUTE;
    if (calendar.format(middle) > last) after = middle;
    else inside = middle;
  }
  return after;
}

/** One freeze may lead into the next. */
function thawAfter(freezes: readonly string[], at: number): number {
  const freeze = freezeAt(freezes, at);
  const end = freeze ? endOf(parseFreeze(freeze)) : at;
  return end > at ? thawAfter(freezes, end) : at;
}

export const freezeGate: Gate = {
  stage: 'time',
  check(facts, at) {
    const schedule = freezeAt(freezesOf(facts), at);
    return schedule ? [{ gate: 'freeze', schedule, until: thawAfter(freezesOf(facts), at) }] : [];
  },
};
