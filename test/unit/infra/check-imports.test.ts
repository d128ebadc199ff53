import { expect, it } from 'vitest';
import { folderCycles, looseFlows, violation } from '../../../infra/check-imports.ts';

it.each([
  ['lib/core/model/image.ts', 'lib/adapters/net/http.ts', 'is above'],
  ['lib/core/edits/draft.ts', 'node:fs', 'is pure'],
  ['lib/core/model/image.ts', 'lib/core/gates/gate.ts', 'none of its siblings'],
  ['lib/adapters/git/git.ts', 'lib/runtime/platform.ts', 'is above'],
  ['lib/flows/write/write.ts', 'lib/adapters/git/git.ts', 'only through ports'],
  ['cli/sweep.ts', 'test/support/world.ts', 'never imports tests'],
  ['lib/new/thing.ts', 'zod/mini', 'no layer'],
])('refuses %s importing %s', (file, imported, words) => {
  expect(violation(file, imported)).toContain(words);
});

it('lets imports go down', () => {
  expect(violation('lib/flows/write/write.ts', 'lib/core/model/image.ts')).toBeUndefined();
});

it.each([
  ['two folders', ['core/gates/a core/ledger/b', 'core/ledger/c core/gates/d'], 1],
  [
    'three folders',
    ['flows/read/a flows/check/b', 'flows/check/b flows/write/c', 'flows/write/d flows/read/e'],
    1,
  ],
  ['a folder and a loose file', ['flows/lanes.ts flows/read/a', 'flows/read/b flows/lanes.ts'], 1],
  ['the files of one folder', ['core/gates/a core/gates/b', 'core/gates/b core/gates/a'], 0],
  ['two ways to one folder', ['flows/a/a flows/b/b', 'flows/a/a flows/c/c', 'flows/b/b flows/c/c'], 0],
])('counts the cycles between %s', (_, imports, count) => {
  expect(folderCycles(imports.map((pair) => pair.split(' ').map((path) => `lib/${path}`)))).toHaveLength(
    count,
  );
});

it('refuses a ninth loose file in lib/flows', () => {
  const files = Array.from('abcdefghi', (name) => `lib/flows/${name}.ts`);
  expect(looseFlows([...files.slice(1), 'lib/flows/read/a.ts'])).toEqual([]);
  expect(looseFlows(files)).toEqual([expect.stringContaining('has 9 loose files')]);
});
