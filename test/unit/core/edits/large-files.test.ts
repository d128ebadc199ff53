import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { openYaml, peek } from '../../../../lib/core/edits/documents.ts';
import { OUTERMOST, readChart } from '../../../../lib/core/edits/helm/chart.ts';
import { metered, ParseBudget } from '../../../../lib/core/edits/parse-budget.ts';
import { composeNodes } from '../../../../lib/core/edits/yaml/compose.ts';
import { editYaml } from '../../../../lib/core/edits/yaml/edit.ts';
import { parseYaml } from '../../../../lib/core/edits/yaml/file.ts';
import { NO_NODE } from '../../../../lib/core/edits/yaml/nodes.ts';
import { atOnce } from '../../../../lib/core/edits/yaml/slices.ts';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import { application, memoryFiles, watchOf } from '../../../support/edits.ts';
import { otherValues } from '../../../support/shared-files.ts';

const MIB = 1024 * 1024;

/** All that an edit reads of the nodes. A block collection's own end is never read. */
function outline(text: string, tokensInASlice: number) {
  const { table, roots } = atOnce(composeNodes(text, tokensInASlice));
  function of(id: number) {
    if (id === NO_NODE) return null;
    const [kind, [from, to], { tag, anchor } = {} as any] = [
      table.kindOf(id),
      table.rangeOf(id),
      table.propertiesOf(id),
    ];
    const content = /map|seq/.test(kind) ? Array.from(table.childrenOf(id), of) : table.sourceOf(id);
    return [kind, from, kind === 'map' || kind === 'seq' ? 0 : to, tag, anchor, content];
  }
  return roots.map(of);
}

describe('parsing in slices', () => {
  const data = {
    a: [1, 'two', { b: [[], {}, [null, 'x y']], c: 'l1\nl2\n' }],
    d: { e: { f: '', g: "it's" } },
    h: 1,
  };
  const folder = process.env.TAGWIRE_TEST_CHARTS;

  test.each([
    stringify(data),
    'a: # note\n\n  # aside\n- 1 # note\n  # aside\n- b: >\n    c\n\n# aside\n  d: e\n     # aside\n  f:\n# aside\ng: h\n  # end\n',
    stringify(data, { collectionStyle: 'flow' }),
    JSON.stringify(data, null, 2),
    `${stringify(data)}---\n${stringify(data)}...\n# end\n`,
    '%TAG !e! tag:example.com,2026:\n---\na: !e!x 1\nb: &b !!str 2\n&k c: *b\n? [d, e, f]\n: g\nh:\ni:\n',
    'a: [b, c: d, ? e, "f" , &g h, *g, {i, j: , k: l,}, # note\n  m,]\nn:\n- - o\n  - p\n-\n- q: r\n  s: t\n',
  ])('gives the nodes of a parse in one go: %j', (text) => {
    for (const size of [1, 2, 3, 7]) expect(outline(text, size)).toEqual(outline(text, Infinity));
  });

  test.skipIf(!folder)('gives them for public charts too', () => {
    for (const name of readdirSync(folder!)
      .filter((one) => one.endsWith('.yaml'))
      .slice(0, 6)) {
      const text = readFileSync(join(folder!, name), 'utf8');
      expect(JSON.stringify(outline(text, 50))).toBe(JSON.stringify(outline(text, Infinity)));
    }
  });

  test.each([
    'a: 1\nb: c: d\ne: 1\nf: 1\n',
    '[a,,b,c,d]',
    '[a, "b" "c", d, e]',
    'a: 1\n\tb: 2\nc: 3\nd: 4\n',
    '{a: 1, b: 2, c: 3',
  ])('finds the error in %j', (text) => {
    for (const size of [1, 2, Infinity]) expect(() => outline(text, size)).toThrow(/not valid YAML at line/);
  });

  test('keeps every range around long runs of comments and blank lines', () => {
    const gap = '\n  # aside\n#\r\n'.repeat(50);
    const text = `${gap}a:${gap}b: |\n${'  # kept\n\n'.repeat(50)}c: [1,${gap}  2]${gap}d:${gap}  - e${gap}`;
    const file = parseYaml('f.yaml', text);
    expect(JSON.stringify(file.documents[0].data, (_, value) => value?.text ?? value)).toBe(
      JSON.stringify({ a: null, b: parse(text).b, c: ['1', '2'], d: ['e'] }),
    );
    const changes = [
      { path: ['a'], value: 'x' },
      { path: ['d', 0], value: 'z' },
    ];
    expect(editYaml(file, 0, changes).body).toBe(text.replace('a:', 'a: x').replace('- e', '- z'));
  });

  test('has a limit for nesting', () => {
    expect(() => outline('['.repeat(100_000), 2048)).toThrow('limit of 400');
  });

  test('lets other work run meanwhile', async () => {
    const text = otherValues(60_000);
    let [turns, isDone] = [0, false];
    const count = () => isDone || (turns++, setImmediate(count));
    setImmediate(count);
    const { documents } = await openYaml(memoryFiles({ 'values.yaml': text }), 'values.yaml');
    isDone = true;
    expect(turns).toBeGreaterThan(10);
    expect(Object.keys(documents[0].data as object)).toEqual(Object.keys(parse(text)));
  });
});

/** Large, but quick to parse. */
const padded = (name: string, mebibytes = 1.9) => `name: ${name}\n# ${'x'.repeat(mebibytes * MIB)}\n`;

describe("a batch's budget", () => {
  const reading = (budget: ParseBudget, owner: string, text: string) =>
    peek(metered(memoryFiles({ 'f.yaml': text }), budget.chargeTo(owner)), 'f.yaml');

  test('puts off who needs much once it is spent, and nobody else', async () => {
    const budget = new ParseBudget();
    for (const name of ['a', 'b', 'c']) await reading(budget, name, padded(name));
    await expect(reading(budget, 'd', padded('d'))).rejects.toMatchObject({
      reason: 'out-of-time',
      retryable: true,
    });
    expect(await reading(budget, 'usual', padded('usual', 0.3))).toEqual({ name: 'usual' });
    expect(await reading(budget, 'sharing', padded('b'))).toEqual({ name: 'b' });
    expect(await reading(budget, 'a', padded('first'))).toEqual({ name: 'first' });
  });

  test('fails an Application that needs more than all of it', async () => {
    const budget = new ParseBudget();
    for (const name of ['a', 'b', 'c']) await reading(budget, 'one', padded(name));
    const refusal = { reason: 'invalid-target', retryable: false, message: expect.stringContaining('6 MiB') };
    await expect(reading(budget, 'one', padded('d'))).rejects.toMatchObject(refusal);
  });
});

test('a chart and its subcharts share one limit', async () => {
  const texts = { 'Chart.yaml': 'name: top\n', 'values.yaml': padded('top') };
  for (const name of 'abcdefgh')
    Object.assign(texts, {
      [`charts/${name}/Chart.yaml`]: `name: ${name}\n`,
      [`charts/${name}/values.yaml`]: padded(name),
    });
  const tracked: any = { watch: watchOf(application({ type: 'Helm' })), naming: DOCKER_NAMING };
  const charts = await readChart(tracked, { files: memoryFiles(texts), path: '', label: '' }, OUTERMOST);
  expect(charts.map(({ unread }) => unread?.includes('3 MiB'))).toEqual([undefined, ...Array(8).fill(true)]);
});
