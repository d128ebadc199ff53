import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ItemCutter } from '../../../../lib/adapters/clusters/item-cutter.ts';

function cut(text: string, partSize: number) {
  const items: string[] = [];
  const cutter = new ItemCutter((json) => items.push(json));
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += partSize) cutter.write(bytes.subarray(at, at + partSize));
  return { items, outline: cutter.outline().toString() };
}

const words = fc.string({ unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', ',', 'a', 'é', '😀', '\n') });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    words,
    fc.nat(),
    fc.array(tie('value')),
    fc.dictionary(words, tie('value')),
  ),
}));
const object = fc.dictionary(words, value);

it('gives the items and the rest of a list, wherever its parts end and whatever its strings contain', () => {
  fc.assert(
    fc.property(
      fc.array(object),
      object,
      fc.integer({ min: 1, max: 40 }),
      fc.nat(2),
      (items, metadata, size, indent) => {
        const textOf = (some) =>
          JSON.stringify({ before: metadata, items: some, metadata }, undefined, indent);
        const nested = (item) =>
          JSON.stringify(item, undefined, indent).replaceAll('\n', `\n${' '.repeat(2 * indent)}`);
        expect(cut(textOf(items), size)).toEqual({
          items: items.map(nested),
          outline: textOf(items.map(() => 0)),
        });
      },
    ),
    { seed: 19, numRuns: 200 },
  );
});

it('leaves no valid outline of a list that is cut short anywhere', () => {
  const text = JSON.stringify({ items: [{ a: '}]}' }, { b: [{}] }], metadata: {} });
  for (let length = 0; length < text.length; length++)
    expect(() => JSON.parse(cut(text.slice(0, length), 7).outline)).toThrow(SyntaxError);
});
