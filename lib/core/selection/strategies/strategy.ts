import type { Catalog } from '../../model/ports/catalog.ts';
import type { Selection } from '../../model/watch.ts';

export interface Entry {
  tag: string;
  /** What gets compared: the group of `sort-key`, or else the tag. */
  text: string;
}

export interface Field {
  selection: Selection;
  /** Every tag that passed the filters. The current and held ones are among them, listed or not. */
  entries: Entry[];
  current: Entry[];
  /** The current tags that did not pass. */
  outside: Entry[];
  /** The flavours that are kept. All entries have one of them, if there are any. */
  flavours: string[];
  isListed: (tag: string) => boolean;
  catalog: Catalog;
  /** When we wrote the tag, if it is the last that we wrote. It stands in for the time of one that is deleted. */
  writtenAt: (tag: string) => number | undefined;
}

export interface Ordering {
  /** The rule that leaves an entry out, if one does. */
  excludes(entry: Entry): string | undefined;
  /** Positive if `a` is the better one; 0 in a tie. */
  compare(a: Entry, b: Entry): number;
  /** Whether it would be a step back from a current tag, which may be one that is left out. */
  isOlder(entry: Entry, running: Entry): boolean;
}

export type Strategy = (field: Field) => Ordering | Promise<Ordering>;
