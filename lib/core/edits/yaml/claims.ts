import type { Change, Path } from '../../model/change.ts';

/** What a change may alter: a removal moves its neighbours, and a new item is known by its name. */
export function claimedPath({ path, value, newItem }: Change): Path {
  if (newItem !== undefined) return path.with(-1, `+${newItem}`);
  return value === undefined ? path.slice(0, -1) : path;
}

const keysAlong = (path: Path): string[] => path.map((_, depth) => JSON.stringify(path.slice(0, depth)));

/** The paths that some changes alter. Changes whose paths do not overlap can be made at once. */
export class Claims {
  readonly #claimed = new Set<string>();
  readonly #above = new Set<string>();

  add(path: Path): void {
    this.#claimed.add(JSON.stringify(path));
    for (const key of keysAlong(path)) this.#above.add(key);
  }

  /** Whether the path is claimed, or lies above or beneath one that is. */
  overlaps(path: Path): boolean {
    const own = JSON.stringify(path);
    return this.#above.has(own) || [own, ...keysAlong(path)].some((key) => this.#claimed.has(key));
  }
}
