import { compareText } from '../../model/collections.ts';
import type { Entry, Strategy } from './strategy.ts';

/** Puts each number's length before it, so that plain text order compares numbers of any size by value. */
function sortable(text: string): string {
  return text.replaceAll(
    /0*(\d+)/g,
    (_, digits: string) => `${String(digits.length).padStart(3, '0')}${digits}`,
  );
}

export const compareNumerically = (a: string, b: string): number => compareText(sortable(a), sortable(b));

const startOfTag = ({ text }: Entry): string | undefined => /^v?(\D*)\d/.exec(text)?.[1];
const numbersOf = ({ text }: Entry): string => /\d+(?:[._-]\d+(?![\da-z]))*/.exec(text)?.[0] ?? '';

/** Whether their names can tell which is older: `build-5` and `build-7-hotfix`, but not `latest`. */
export const areAlike = (a: Entry, b: Entry): boolean =>
  startOfTag(a) !== undefined && startOfTag(a) === startOfTag(b);

export const numeric: Strategy = ({ entries }) => {
  const keys = new Map(entries.map((entry) => [entry, sortable(entry.text)]));
  return {
    excludes: ({ text }) => (/\d/.test(text) ? undefined : 'without a number'),
    compare: (a, b) => compareText(keys.get(a) ?? '', keys.get(b) ?? ''),
    isOlder: (entry, running) =>
      areAlike(entry, running) && compareNumerically(numbersOf(entry), numbersOf(running)) < 0,
  };
};
