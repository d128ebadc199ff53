/** Cuts the items out of a Kubernetes list as its JSON arrives, so that megabytes of it are never in memory at once. */

const QUOTE = 34;
const BACKSLASH = 92;
const OPEN_ARRAY = 91;
const CLOSE_ARRAY = 93;
const OPEN_OBJECT = 123;
const CLOSE_OBJECT = 125;

// Inside the list, and inside one of its fields.
const ITEM_DEPTH = 2;

/** The position of the quote that ends a string. Past the end if it goes on, and by one more if it stops at a backslash. */
function endOfString(part: Uint8Array, from: number): number {
  const { length } = part;
  let at = from;
  while (at < length && part[at] !== QUOTE) at += part[at] === BACKSLASH ? 2 : 1;
  return at;
}

export class ItemCutter {
  readonly #onItem: (json: string) => void;
  /** A character for each byte. Small buffers would each keep a large one in memory. */
  #outline = '';
  /** The parts of the item that is being read. */
  #item: Buffer[] | undefined;
  #depth = 0;
  #isInArray = false;
  /** Where in the next part a string goes on that the last part ended in. */
  #stringGoesOnAt: number | undefined;

  constructor(onItem: (json: string) => void) {
    this.#onItem = onItem;
  }

  write(part: Buffer): void {
    let start = 0;
    for (const end of this.#itemBounds(part)) {
      this.#keep(part.subarray(start, end));
      start = end;
      if (this.#item) this.#endItem(this.#item);
      else this.#item = [];
    }
    this.#keep(part.subarray(start));
  }

  /** The list with a 0 in place of each item. It is valid JSON only if the list came whole. */
  outline(): Buffer {
    return Buffer.from(this.#outline, 'latin1');
  }

  /** Where items begin and end. */
  #itemBounds(part: Uint8Array): number[] {
    const bounds: number[] = [];
    const { length } = part;
    let depth = this.#depth;
    let at = this.#stringGoesOnAt === undefined ? 0 : endOfString(part, this.#stringGoesOnAt) + 1;
    for (; at < length; at++) {
      const byte = part[at];
      if (byte === QUOTE) at = endOfString(part, at + 1);
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (depth === ITEM_DEPTH - 1) this.#isInArray = byte === OPEN_ARRAY;
        if (depth++ === ITEM_DEPTH && this.#isInArray) bounds.push(at);
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--depth === ITEM_DEPTH && this.#isInArray) bounds.push(at + 1);
      }
    }
    this.#depth = depth;
    this.#stringGoesOnAt = at > length ? at - length - 1 : undefined;
    return bounds;
  }

  #keep(bytes: Buffer): void {
    if (this.#item) this.#item.push(bytes);
    else this.#outline += bytes.toString('latin1');
  }

  #endItem(parts: Buffer[]): void {
    this.#item = undefined;
    this.#outline += '0';
    this.#onItem(Buffer.concat(parts).toString());
  }
}
