import * as z from 'zod/mini';
import { lenient, parseJson } from '../../core/model/parsing.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { parseAnswer, parsedOrFault } from './answers.ts';
import { ItemCutter } from './item-cutter.ts';

const position = z.object({ metadata: lenient(z.object({ continue: lenient(z.string()) })) });
const outline = z.extend(position, { items: z.nullable(z.array(z.literal(0))) });

interface Named {
  metadata?: { namespace?: string; name?: string };
}

/** The snapshot of a paged list has expired. The refusal tells where the same list goes on in today's data. */
export function resumedPosition({ status, body }: HttpResponse): string | undefined {
  return status === 410 ? position.safeParse(parseJson(body.toString())).data?.metadata?.continue : undefined;
}

/** Parses the items of one list as they arrive, over all its pages and tries. */
export class ListReader<T> {
  readonly #schema: z.ZodMiniType<T>;
  readonly #onItem: (item: T) => void;
  readonly #mentioning: readonly string[] | undefined;
  /** A try that broke off has given some items already. */
  readonly #seen = new Set<string>();
  #cutter: ItemCutter | undefined;
  #invalidItem: z.util.SafeParseResult<T> | undefined;

  constructor(schema: z.ZodMiniType<T>, onItem: (item: T) => void, mentioning?: readonly string[]) {
    this.#mentioning = mentioning;
    this.#schema = schema;
    this.#onItem = onItem;
  }

  readonly openSink = (): ((part: Buffer) => void) => {
    const cutter = (this.#cutter = new ItemCutter((json) => this.#take(json)));
    return (part) => cutter.write(part);
  };

  /** Fails unless the page came whole. Gives where the list goes on, if it does. */
  endPage(doing: string, response: HttpResponse): string | undefined {
    const body = response.status === 200 && this.#cutter ? this.#cutter.outline() : response.body;
    const { metadata } = parseAnswer(outline, doing, { ...response, body });
    if (this.#invalidItem) parsedOrFault(this.#invalidItem, doing, response);
    return metadata?.continue || undefined;
  }

  #take(json: string): void {
    if (this.#mentioning?.every((word) => !json.includes(word))) return;
    const item = parseJson(json) as Named | undefined;
    const parsed = this.#schema.safeParse(item);
    const key = `${item?.metadata?.namespace}/${item?.metadata?.name}`;
    if (!parsed.success) this.#invalidItem ??= parsed;
    else if (!this.#seen.has(key)) this.#onItem(parsed.data);
    this.#seen.add(key);
  }
}
