import * as z from 'zod/mini';
import { listAt, textAt, valueAt } from '../../core/edits/tree.ts';
import { composeNodes } from '../../core/edits/yaml/compose.ts';
import { atOnce, withPauses, type Sliced } from '../../core/edits/yaml/slices.ts';
import { resolvedValue } from '../../core/edits/yaml/values.ts';
import { Fault, messageOf } from '../../core/model/fault.ts';
import { lenient, parseJson } from '../../core/model/parsing.ts';
import { IndexCutter } from './index-cutter.ts';

/** Reads an index.yaml as it arrives. Parsing a large one whole would take gigabytes. */

const flag = z.optional(
  z.pipe(
    z.unknown(),
    z.transform((value) => /^true$/i.test(String(value))),
  ),
);

const entry = z.object({
  version: z.string(),
  urls: lenient(z.array(z.string())),
  digest: lenient(z.string()),
  created: lenient(z.string()),
  deprecated: flag,
  removed: flag,
});

export type IndexEntry = z.output<typeof entry>;

export const MAX_INDEX_BYTES = 64 * 1024 * 1024;
const MAX_PARSED_WHOLE_MIB = 8;
const MAX_ITEM_LENGTH = 64 * 1024;

/** Every scalar stays text, so that the version `1.10` is not a number. */
function* parsed(text: string): Sliced<unknown> {
  const { table, roots } = yield* composeNodes(text);
  return roots[0] === undefined ? null : yield* resolvedValue(table, roots[0]);
}

function fieldsOf(item: unknown): unknown {
  const texts = Object.keys(entry.shape).map((field) => [field, textAt(item, [field])]);
  return { ...Object.fromEntries(texts), urls: listAt(item, ['urls'])?.map((url) => textAt(url)) };
}

const unreadable = (problem: string): Fault =>
  new Fault(
    'registry-error',
    `The chart repository's index.yaml cannot be read: ${problem}. Have its publisher write it with "helm repo index".`,
  );

export class IndexFile {
  readonly #cutter = new IndexCutter(Object.keys(entry.shape), MAX_INDEX_BYTES);
  /** The whole text, while it is small, or JSON, which cannot be cut by lines. */
  readonly #parts: Buffer[] = [];
  #size = 0;
  #startsAsJson: boolean | undefined;
  /** Set where the cut items are not enough. */
  #whole: { data: unknown } | { fault: Fault } | undefined;

  write(part: Buffer): void {
    this.#startsAsJson ??= part.toString('utf8', 0, 64).trimStart().startsWith('{');
    this.#size += part.length;
    if (this.#startsAsJson || this.#isSmall()) this.#parts.push(part);
    else this.#parts.length = 0;
    if (!this.#startsAsJson) this.#cutter.write(part);
  }

  /** Gives whether the text was an index at all, and not, say, a page to sign in on. */
  async end(): Promise<boolean> {
    const cutter = this.#cutter;
    cutter.write(Buffer.from('\n'));
    const parts = this.#parts.splice(0);
    const obstacle = cutter.obstacle ?? [...cutter.obstacles.values()][0];
    if (cutter.hasEntries && !obstacle) return true;
    const text = Buffer.concat(parts)
      .toString()
      .replace(/^\ufeff/, '');
    this.#whole = await this.#parseWhole(text, obstacle ?? 'flow style');
    if ('data' in this.#whole)
      return cutter.hasEntries || valueAt(this.#whole.data, ['entries']) !== undefined;
    return cutter.hasEntries || /\bentries["']?\s*:/.test(text) || (!this.#isSmall() && !!obstacle);
  }

  /** With `version`, entries that cannot be of that version are not parsed, and may be left out. Fails with `registry-error`. */
  entriesOf(name: string, version = ''): IndexEntry[] {
    return this.#itemsOf(name, version)
      .flatMap((item) => entry.safeParse(fieldsOf(item)).data ?? [])
      .filter(({ urls, removed }) => urls?.length && !removed);
  }

  #isSmall(): boolean {
    return this.#size <= MAX_PARSED_WHOLE_MIB * 1024 * 1024;
  }

  async #parseWhole(text: string, obstacle: string): Promise<{ data: unknown } | { fault: Fault }> {
    const json = this.#startsAsJson ? parseJson(text) : undefined;
    if (json) return { data: json };
    if (!this.#isSmall()) {
      const problem = `it uses ${obstacle}, and is past the limit of ${MAX_PARSED_WHOLE_MIB} MiB for such an index`;
      return { fault: unreadable(problem) };
    }
    try {
      return { data: await withPauses(parsed(text)) };
    } catch (error) {
      return { fault: unreadable(`it uses ${obstacle}, and ${messageOf(error)}`) };
    }
  }

  #itemsOf(name: string, version: string): unknown[] {
    const [whole, { hasEntries, obstacle, obstacles }] = [this.#whole, this.#cutter];
    if (whole && 'data' in whole) return listAt(whole.data, ['entries', name]) ?? [];
    if (whole && (!hasEntries || obstacle || obstacles.has(name))) throw whole.fault;
    const items = this.#cutter.itemsOf(name).filter((item) => item.includes(version));
    if (items.some(({ length }) => length > MAX_ITEM_LENGTH))
      throw unreadable(`an entry of ${name} is past the limit of ${MAX_ITEM_LENGTH} characters`);
    try {
      return items.map((item) => atOnce(parsed(item)));
    } catch {
      // To pass over it could hide the newest version.
      throw unreadable(`an entry of ${name} is not valid YAML`);
    }
  }
}
