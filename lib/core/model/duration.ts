export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const PART = /(\d+(?:\.\d+)?)(ms|[smhdw])/gy;

/** Reads Go's durations (`90s`, `1h30m`), and days and weeks too. Milliseconds, or undefined. */
export function parseDuration(text: string): number | undefined {
  const compact = text.replaceAll(/\s/g, '').toLowerCase();
  if (compact === '0') return 0;
  const parts = [...compact.matchAll(PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== compact) return undefined;
  return Math.round(
    parts.reduce((sum, [, count, unit]) => sum + Number(count) * (UNITS[unit ?? ''] ?? 0), 0),
  );
}

/** Doubles with each attempt from 0, with jitter over the upper half so that workers drift apart. */
export function backoffMs(attempt: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** attempt, maxMs) * (0.5 + Math.random() / 2);
}

/** The number of the minute that a time falls in. */
export const minuteOf = (at: number): number => Math.floor(at / MINUTE);
