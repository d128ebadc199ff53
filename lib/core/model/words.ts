import { distance } from 'fastest-levenshtein';
import { DAY, HOUR, MINUTE, SECOND } from './duration.ts';

// The cost of a comparison grows with both lengths, and a word's start tells enough.
const comparable = (word: string): string => word.slice(0, 64).toLowerCase();

const sortedLetters = (word: string): string => word.split('').sort().join('');

/** People swap letters and cut long words short, and each of those is one slip. */
function howFar(word: string, option: string): number {
  const isOneSlip =
    sortedLetters(word) === sortedLetters(option) || (word.length >= 8 && option.startsWith(word));
  return Math.min(distance(word, option), isOneSlip ? 1.5 : Infinity);
}

/** The options that a mistyped word most likely meant, the likeliest first. */
export function nearestFew(word: string, options: readonly string[], count: number): string[] {
  return options
    .map((option) => ({ option, away: howFar(comparable(word), comparable(option)) }))
    .sort((a, b) => a.away - b.away)
    .slice(0, count)
    .map(({ option }) => option);
}

export const nearest = (word: string, options: readonly string[]): string | undefined =>
  nearestFew(word, options, 1)[0];

/** Whether a word is another but for its case and two letters. A short one may only be one off, or have two swapped. */
export function isSlipOf(written: string, real: string): boolean {
  if (Math.abs(written.length - real.length) > 2) return false;
  const [a, b] = [written.toLowerCase(), real.toLowerCase()];
  const away = distance(a, b);
  return away <= 1 || (away === 2 && (b.length > 4 || sortedLetters(a) === sortedLetters(b)));
}

/** Booleans as people type them. */
export function parseBoolean(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  if (['true', 'yes', 'on', '1'].includes(word)) return true;
  if (['false', 'no', 'off', '0'].includes(word)) return false;
  return undefined;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Also without the marks that would turn the text after it around. */
export const oneLine = (text: string): string =>
  text.replaceAll(/[\s\p{Cc}\u202A-\u202E\u2066-\u2069]+/gu, ' ').trim();

/** Outside text, made fit for one line of a message. Every cut is marked, so that the redactor finds a cut secret. */
export function excerpt(text: string, length = 300): string {
  const line = oneLine(text.slice(0, length * 4));
  return line.length > length || text.length > length * 4 ? `${line.slice(0, length)}…` : line;
}

/** In UTC, to the second. */
export function formatTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** As a duration is written in the settings, to its largest units: `1h30m`. */
export function formatDuration(ms: number, units = 2): string {
  const counts = { d: ms / DAY, h: (ms % DAY) / HOUR, m: (ms % HOUR) / MINUTE, s: (ms % MINUTE) / SECOND };
  const parts = Object.entries(counts).filter(([, count]) => count >= 1);
  return (
    parts
      .slice(0, units)
      .map(([unit, count]) => `${Math.floor(count)}${unit}`)
      .join('') || '0s'
  );
}

/** Cuts the digest in a version to a length that people can compare. */
export function shortVersion(version: string): string {
  return version
    .replace(/(sha\d+:[0-9a-f]{12})[0-9a-f]+/, '$1')
    .replace(/^([0-9a-f]{12})[0-9a-f]{28}$/, '$1');
}
