import { globSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { groupBy } from '../lib/core/model/collections.ts';

/** Imports go one way, down this list. The linter refuses cycles within a layer. */
const LAYERS = [
  ['cli', 'functions', 'infra'],
  ['lib/runtime'],
  ['lib/web'],
  ['lib/flows'],
  ['lib/adapters'],
  ['lib/config'],
  ['lib/core'],
];
const PURE = ['lib/core', 'lib/config'];
const DOES_IO = /^node:(fs|https?|child_process|dns|tls|net)\b/;

const folderOf = (path: string): string => path.split('/', path.startsWith('lib/') ? 2 : 1).join('/');
const layerOf = (path: string): number => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));

/** Why a file may not import a path or a package, or undefined if it may. */
export function violation(file: string, imported: string): string | undefined {
  const [from, to] = [folderOf(file), folderOf(imported)];
  if (layerOf(file) < 0) return 'its folder belongs to no layer';
  if (to === 'test') return 'source never imports tests';
  if (PURE.includes(from) && DOES_IO.test(imported)) return `${from} is pure`;
  if (layerOf(imported) < 0) return undefined;
  if (layerOf(imported) < layerOf(file)) return `${to} is above ${from}`;
  if (groupOf(file) === 'lib/core/model' && groupOf(imported) !== groupOf(file))
    return 'the model imports none of its siblings';
  return from === 'lib/flows' && to === 'lib/adapters' ? 'flows meet adapters only through ports' : undefined;
}

/** Within these, folders and loose files import each other in one direction alone, types included. */
const ACYCLIC = ['lib/core', 'lib/flows'];
const MAX_LOOSE_FLOWS = 8;

type Import = [file: string, imported: string];

/** The folder of `lib/core` or `lib/flows` that has the path. A loose file counts as a folder of its own. */
const groupOf = (path: string): string => path.split('/', 3).join('/');

/** A sentence for each pair of folders that closes a cycle between folders. */
export function folderCycles(imports: readonly Import[]): string[] {
  const across = imports.filter(
    ([file, imported]) => ACYCLIC.includes(folderOf(file)) && groupOf(file) !== groupOf(imported),
  );
  const edges = [...groupBy(across, (pair) => pair.map(groupOf).join()).values()].map(([first]) => first);
  const byGroup = groupBy(edges, ([file]) => groupOf(file));
  const [visited, cycles] = [new Set<string>(), [] as string[]];
  function visit(group: string, path: readonly string[]): void {
    if (visited.has(group)) return;
    visited.add(group);
    for (const [file, imported] of byGroup.get(group) ?? []) {
      const start = path.indexOf(groupOf(imported));
      if (start < 0) visit(groupOf(imported), [...path, groupOf(imported)]);
      else cycles.push(`${file} imports ${imported}, which closes a cycle: ${path.slice(start).join(', ')}`);
    }
  }
  for (const group of byGroup.keys()) visit(group, [group]);
  return cycles;
}

export function looseFlows(files: readonly string[]): string[] {
  const { length } = files.filter((file) => posix.dirname(file) === 'lib/flows');
  return length > MAX_LOOSE_FLOWS
    ? [`lib/flows has ${length} loose files, and may have ${MAX_LOOSE_FLOWS}. Move some into its folders`]
    : [];
}

function importsOf(file: string): Import[] {
  return [...readFileSync(file, 'utf8').matchAll(/(?:from |import\(?) ?'([^']+)'/g)].map(([, name = '']) => [
    file,
    name.startsWith('.') ? posix.join(posix.dirname(file), name) : name,
  ]);
}

if (import.meta.main) {
  const files = globSync('{cli,functions,infra,lib}/**/*.ts');
  const imports = files.flatMap(importsOf);
  const problems = [
    ...imports.flatMap(([file, imported]) => {
      const problem = violation(file, imported);
      return problem ? `${file} imports ${imported}: ${problem}` : [];
    }),
    ...folderCycles(imports),
    ...looseFlows(files),
  ];
  process.stderr.write(problems.map((problem) => `${problem}\n`).join(''));
  process.exitCode = problems.length > 0 ? 1 : 0;
}
