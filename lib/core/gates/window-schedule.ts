import { remember } from '../model/collections.ts';
import { DAY, MINUTE } from '../model/duration.ts';
import { invalidSettings, type Fault } from '../model/fault.ts';
import { nearest } from '../model/words.ts';

const DAYS = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];
const EVERY_DAY = [0, 1, 2, 3, 4, 5, 6];
const MINUTES_A_DAY = DAY / MINUTE;
const HOURS = /^(\d\d?):(\d\d)-(\d\d?):(\d\d)$/;

/** Days count from Monday, 0, and times are minutes on the zone's wall clock. A span belongs to the day it starts on. */
export interface Window {
  days: number[];
  start: number;
  end: number;
  zone: string;
}

// Making a formatter costs far more than using one.
const wallClocks = new Map<string, Intl.DateTimeFormat>();

function wallClock(timeZone: string): Intl.DateTimeFormat {
  const options = {
    timeZone,
    weekday: 'long',
    hour: 'numeric',
    minute: 'numeric',
    hourCycle: 'h23',
  } as const;
  return remember(wallClocks, timeZone.toLowerCase(), () => new Intl.DateTimeFormat('en-US', options));
}

function invalid(problem: string): Fault {
  return invalidSettings(`${problem} Write a window like "Mon-Thu 09:00-16:00 Europe/Berlin".`);
}

const dayNumber = (word: string): number =>
  word.length < 3 ? -1 : DAYS.findIndex((day) => day.toLowerCase().startsWith(word.toLowerCase()));

function parseDays(text: string): number[] {
  return text.split(',').flatMap((range) => {
    const words = range.split('-');
    const wrong = words.find((word) => dayNumber(word) < 0);
    if (wrong !== undefined) {
      const guess = nearest(
        wrong,
        DAYS.map((day) => day.slice(0, 3)),
      );
      throw invalid(`"${wrong}" is not a day. Did you mean "${guess}"?`);
    }
    if (words.length > 2) throw invalid(`"${range}" is not a range of days.`);
    const [first = 0, last = first] = words.map(dayNumber);
    return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, offset) => (first + offset) % 7);
  });
}

function parseHours(text: string): [number, number] {
  const [startHour = NaN, startMinute = 0, endHour = 0, endMinute = 0] =
    HOURS.exec(text)?.slice(1).map(Number) ?? [];
  const [start, end] = [startHour * 60 + startMinute, endHour * 60 + endMinute];
  const valid = startMinute < 60 && endMinute < 60 && start < MINUTES_A_DAY && end <= MINUTES_A_DAY;
  if (!valid || start === end) throw invalid(`"${text}" is not a span of hours.`);
  return [start, end];
}

function parseZone(zone: string): string {
  try {
    wallClock(zone);
    return zone;
  } catch {
    throw invalid(
      `"${zone}" is not a time zone. Did you mean "${nearest(zone, Intl.supportedValuesOf('timeZone'))}"?`,
    );
  }
}

function parseWindow(text: string): Window {
  const words = text
    .replaceAll(/\s+/g, ' ')
    .replaceAll(/ ?([,-]) ?/g, '$1')
    .split(' ');
  const startsWithDigit = (): boolean => /^\d/.test(words[0] ?? '');
  const days = startsWithDigit() ? EVERY_DAY : parseDays(words.shift() ?? '');
  const [start, end] = startsWithDigit() ? parseHours(words.shift() ?? '') : [0, MINUTES_A_DAY];
  const zone = parseZone(words.shift() ?? 'UTC');
  if (words.length > 0)
    throw invalid(`"${words.join(' ')}" is one part too many; separate windows with ";".`);
  return { days, start, end, zone };
}

/** Reads `[DAYS] [HH:MM-HH:MM] [ZONE]`, several separated by `;`. Fails with `invalid-settings`. */
export function parseWindows(text: string): Window[] {
  const parts = text
    .split(';')
    .map((part) => part.trim())
    .filter(Boolean);
  if (parts.length === 0) throw invalid('The window is empty.');
  return parts.map(parseWindow);
}

function wallTime(zone: string, at: number): { day: number; minute: number } {
  const parts = Object.fromEntries(
    wallClock(zone)
      .formatToParts(at)
      .map(({ type, value }) => [type, value]),
  );
  return { day: DAYS.indexOf(parts.weekday ?? ''), minute: Number(parts.hour) * 60 + Number(parts.minute) };
}

function covers({ days, start, end, zone }: Window, at: number): boolean {
  const { day, minute } = wallTime(zone, at);
  if (start < end) return days.includes(day) && minute >= start && minute < end;
  return (days.includes(day) && minute >= start) || (days.includes((day + 6) % 7) && minute < end);
}

export function isOpen(windows: readonly Window[], at: number): boolean {
  return windows.some((window) => covers(window, at));
}

/** When the wall clock next shows the window's start. Before the clock is changed, it is the next full hour instead. */
function nextStart({ start, zone }: Window, at: number): number {
  const { minute } = wallTime(zone, at);
  const minutes = (start - minute + MINUTES_A_DAY) % MINUTES_A_DAY || MINUTES_A_DAY;
  const isClockChanged = wallTime(zone, at + minutes * MINUTE).minute !== start;
  return at + (isClockChanged ? Math.min(minutes, 60 - (minute % 60)) : minutes) * MINUTE;
}

// Schedules repeat each week. A second week covers one in which the clocks are changed.
const SEARCHED_MS = 15 * DAY;

/** The first minute after `from` in which every schedule is open. Undefined if they never are at once. */
export function nextOpening(schedules: readonly Window[][], from: number): number | undefined {
  for (let at = from - (from % MINUTE); at < from + SEARCHED_MS;) {
    const shut = schedules.find((windows) => !isOpen(windows, at));
    if (!shut) return at;
    at = Math.min(...shut.map((window) => nextStart(window, at)));
  }
  return undefined;
}
