import type { Files } from '../model/target.ts';
import { OverBudget } from './faults.ts';
import { MAX_YAML_BYTES } from './yaml/file.ts';

/** All that one batch may parse. A text counts once, however many Applications read it. */

const BUDGET_MIB = 6;
const BUDGET = BUDGET_MIB * 1024 * 1024;
// Each Application has this much to itself, so that one with a usual chart never depends on its neighbours.
const OWN_SHARE = 512 * 1024;

/** Throws unless the text may be parsed now. */
export type Charge = (path: string, text: string) => void;

const charges = new WeakMap<Files, Charge>();

/** The same files, for one Application. Parsing one of them is charged first. */
export function metered(files: Files, charge: Charge | undefined): Files {
  if (!charge) return files;
  const own: Files = {
    read: (path) => files.read(path),
    readBytes: async (path) => files.readBytes?.(path),
    list: (directory) => files.list(directory),
  };
  charges.set(own, charge);
  return own;
}

export const chargeFor = (files: Files, path: string, text: string): void => charges.get(files)?.(path, text);

export class ParseBudget {
  #spent = 0;
  readonly #spentBy = new Map<unknown, number>();
  /** The first to draw on it is never put off, so that each batch gets some work done. */
  #first: unknown;
  readonly #paid = new Set<string>();

  chargeTo(owner: unknown): Charge {
    return (path, text) => this.#charge(owner, path, text);
  }

  #charge(owner: unknown, path: string, text: string): void {
    // A file past its own limit is refused unparsed.
    if (text.length > MAX_YAML_BYTES || this.#paid.has(text)) return;
    const own = (this.#spentBy.get(owner) ?? 0) + text.length;
    if (own > BUDGET) {
      const message = `With ${path}, the YAML that this Application needs is past the limit of ${BUDGET_MIB} MiB. Make its files smaller, or narrow write-back-target.`;
      throw new OverBudget('invalid-target', message);
    }
    if (own > OWN_SHARE) {
      this.#first ??= owner;
      if (owner !== this.#first && this.#spent + text.length > BUDGET) {
        const message = `This batch has parsed its limit of ${BUDGET_MIB} MiB of YAML. ${path} is read in a later one.`;
        throw new OverBudget('out-of-time', message, { retryable: true });
      }
      this.#spent += text.length;
    }
    this.#spentBy.set(owner, own);
    this.#paid.add(text);
  }
}
