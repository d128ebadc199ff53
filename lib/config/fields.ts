import * as z from 'zod/mini';
import { parseDuration } from '../core/model/duration.ts';
import { messageOf } from '../core/model/fault.ts';
import { nearest, parseBoolean } from '../core/model/words.ts';

/** Building blocks of tagwire.yaml. Each says, in its errors, what to write instead. */

/** A mapping that refuses unknown keys and names the nearest known one. */
export function section<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniObject<Shape, z.core.$strict> {
  const unknown = (key: string): string =>
    `unknown key "${key}". Did you mean "${nearest(key, Object.keys(shape))}"?`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? issue.keys.map(unknown).join(' ') : undefined),
  });
}

export const text = z.string().check(z.trim(), z.minLength(1, 'is empty. Give it a value, or remove it.'));

/** Text that `parse` accepts. What it throws becomes the message. */
export function checkedText(parse: (value: string) => unknown): z.ZodMiniString<string> {
  return text.check((context) => {
    try {
      if (context.value !== '') parse(context.value);
    } catch (error) {
      context.issues.push({ code: 'custom', input: context.value, message: messageOf(error) });
    }
  });
}

/** One of some words, in any letter case. */
export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodMiniType<Word> {
  const lowered = z.transform((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value));
  return z.pipe(lowered, z.enum(words));
}

export const flag: z.ZodMiniType<boolean> = z.pipe(
  z.transform((value) => (typeof value === 'string' ? (parseBoolean(value) ?? value) : value)),
  z.boolean(),
);

/** With quotes around it or without. */
export const number: z.ZodMiniType<number> = z.pipe(
  z.transform((value) =>
    typeof value === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value,
  ),
  z.number(),
);

/** A list, or its only item alone. */
export function oneOrMore<Item extends z.ZodMiniType>(item: Item): z.ZodMiniType<z.output<Item>[]> {
  return z.pipe(
    z.transform((value): unknown => (Array.isArray(value) || value === undefined ? value : [value])),
    z.array(item),
  );
}

/** Read as milliseconds. `help` is the error for any other text. */
export const durationOr = (help: string): z.ZodMiniType<number, string> =>
  z.pipe(
    z.string(help).check(z.refine((value) => parseDuration(value) !== undefined, help)),
    z.transform((value) => parseDuration(value) ?? 0),
  );

export const duration = durationOr('is not a duration. Write it like 90s, 5m or 1h30m.');

const INTERVAL_HELP = 'is not an interval. Write it like 90s, 5m or 1h, or "never".';
const isNever = (value: string): boolean => value.trim().toLowerCase() === 'never';

/** Read as milliseconds, or `'never'`. */
export const interval = z.pipe(
  z.string(INTERVAL_HELP).check(z.refine((value) => isNever(value) || !!parseDuration(value), INTERVAL_HELP)),
  z.transform((value): number | 'never' => parseDuration(value) ?? 'never'),
);

/** The value is never repeated in the message: it may be the secret itself. */
export const secretReference = text.check(
  z.regex(
    /^(env|file|secretsmanager):\S/,
    'must refer to the secret, not contain it. Write env:NAME, file:PATH or secretsmanager:ID[#JSON_KEY].',
  ),
);

export const httpUrl = text.check(
  z.refine(
    (value) => /^https?:\/\//i.test(value) && URL.canParse(value),
    'must be a URL that starts with https:// or http://.',
  ),
  z.refine(
    (value) => !/^\w+:\/\/[^/]*@/.test(value),
    'must not contain a login. Refer to it as a secret instead.',
  ),
);

export const roleArn = text.check(
  z.regex(/^arn:[\w-]+:iam::\d{12}:role\/.+$/, 'must look like arn:aws:iam::111122223333:role/NAME.'),
);

/** An annotation's value is text, but in YAML people leave out the quotes and write lists as lists. */
export const asText = (schema: z.ZodMiniString<string>): z.ZodMiniType<string> =>
  z.pipe(
    z.transform((value) =>
      Array.isArray(value)
        ? value.join(', ')
        : typeof value === 'number' || typeof value === 'boolean'
          ? String(value)
          : value,
    ),
    schema,
  );
