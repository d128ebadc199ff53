import { posix } from 'node:path';
import { peek } from '../../edits/documents.ts';
import { invalidTarget, unlessInvalid } from '../../edits/faults.ts';
import { childOf, inRepository } from '../../edits/paths.ts';
import { findKustomization } from '../../edits/tools/kustomize-images.ts';
import { fieldOf, isMapping, listAt, textAt, valueAt } from '../../edits/tree.ts';
import { compareText, fingerprint, unique } from '../../model/collections.ts';
import type { Layout, Trees } from '../../model/revision.ts';
import type { DirectoryEntry, Files } from '../../model/target.ts';

/** Finds the files and folders of one commit that an Application is rendered from. */

const MAX_PATHS = 3000;
const CHART_PARTS =
  /^(?:Chart\.(?:yaml|lock)|requirements\.(?:yaml|lock)|values\.(?:yaml|schema\.json)|\.helmignore|templates|charts|crds)$/;
const OVERRIDE_FILE = /^\.argocd-source-(?:.*_)?(.+)$/;
const PROSE = /^(?:README|CHANGELOG|LICENSE|CODEOWNERS|OWNERS)\b/i;

async function readsOtherFiles(files: Files, folder: string): Promise<boolean> {
  const found = ((await files.list(folder)) ?? []).map(async ({ name, kind }) =>
    kind === 'directory'
      ? readsOtherFiles(files, childOf(folder, name))
      : !!(await files.read(childOf(folder, name)).catch(unlessInvalid))?.includes('.Files'),
  );
  return (await Promise.all(found)).includes(true);
}

/** Every text in a kustomization may be a path, also after the `key=` of a generator. */
function textsIn(data: unknown): string[] {
  if (Array.isArray(data)) return data.flatMap(textsIn);
  if (isMapping(data)) return Object.values(data).flatMap(textsIn);
  const text = textAt(data) ?? '';
  return /^\S{1,300}$/.test(text) && !text.includes('://') ? [text.slice(text.indexOf('=') + 1)] : [];
}

class TreeReader {
  readonly trees: Trees = {};
  readonly #files: Files;
  readonly #layout: Layout;
  readonly #visited = new Set<string>();

  constructor(files: Files, layout: Layout) {
    [this.#files, this.#layout] = [files, layout];
  }

  /** A folder counts whole, unless a chart or a kustomization there tells what it uses. */
  async add(path: string | undefined, isSource = false): Promise<void> {
    if (path === undefined || this.#visited.has(path)) return;
    this.#visited.add(path);
    const entries = await this.#files.list(path).catch(unlessInvalid);
    if (!entries) return this.#take(path);
    if (Object.keys(this.trees).length > MAX_PATHS)
      throw invalidTarget(
        `The Application reads more than ${MAX_PATHS} files and folders, which is the limit of promote-revision.`,
      );
    const own = entries.filter(
      ({ name }) =>
        !PROSE.test(name) &&
        (OVERRIDE_FILE.exec(name)?.[1] ?? this.#layout.overrideFile) === this.#layout.overrideFile,
    );
    const kustomization = await findKustomization(this.#files, path);
    if (isSource && this.#layout.readsAll) return this.#takeAll(path, own);
    if (own.some(({ name }) => name === 'Chart.yaml')) return this.#addChart(path, own);
    if (kustomization) return this.#addKustomization(path, own, kustomization);
    return isSource
      ? this.#takeAll(
          path,
          own.filter(({ kind }) => kind !== 'directory'),
        )
      : this.#take(path);
  }

  /** Beside its own parts a chart reads only the values files that are named, unless a template asks for files. */
  async #addChart(folder: string, entries: readonly DirectoryEntry[]): Promise<void> {
    const [readsFiles, manifest] = await Promise.all([
      readsOtherFiles(this.#files, childOf(folder, 'templates')),
      peek(this.#files, childOf(folder, 'Chart.yaml')),
    ]);
    const isRead = ({ name }: DirectoryEntry): boolean =>
      CHART_PARTS.test(name) || name.startsWith('.argocd-source') || (readsFiles && !/values/i.test(name));
    const local = (listAt(manifest, ['dependencies']) ?? []).flatMap(
      (one) => /^file:\/\/(.*)$/.exec(fieldOf(one, 'repository') ?? '')?.[1] ?? [],
    );
    await Promise.all([
      this.#takeAll(folder, entries.filter(isRead)),
      ...local.map((path) => this.add(inRepository(folder, path))),
    ]);
  }

  async #addKustomization(folder: string, entries: readonly DirectoryEntry[], path: string): Promise<void> {
    const data = await peek(this.#files, path);
    const named = [...textsIn(data), ...(valueAt(data, ['helmCharts']) ? ['charts'] : [])].filter(
      (text) => !posix.isAbsolute(text),
    );
    const paths = unique(named.map((text) => inRepository(folder, text))).filter((one) => !!one);
    await Promise.all([
      this.#takeAll(
        folder,
        entries.filter(({ kind }) => kind !== 'directory'),
      ),
      ...paths.map((one) => this.add(one)),
    ]);
  }

  async #takeAll(folder: string, entries: readonly DirectoryEntry[]): Promise<void> {
    await Promise.all(entries.map(({ name }) => this.#take(childOf(folder, name))));
  }

  async #take(path: string): Promise<void> {
    const id = await this.#files.idOf?.(path).catch(unlessInvalid);
    if (id) this.trees[path] = id.slice(0, 16);
  }
}

export async function readTrees(files: Files, layout: Layout): Promise<Trees> {
  const reader = new TreeReader(files, layout);
  await reader.add(layout.folder, true);
  await Promise.all(layout.paths.map((path) => reader.add(path)));
  return Object.fromEntries(Object.entries(reader.trees).sort(([a], [b]) => compareText(a, b)));
}

export const configurationId = (trees: Trees): string => fingerprint(trees);

/** What of `own` the other Application reads too. A folder that only one of them reads whole counts by the other's part. */
export function sharedTrees(own: Trees, other: Trees): Trees {
  const within = (all: Trees, path: string): boolean =>
    path.split('/').some((_, index, steps) => Object.hasOwn(all, steps.slice(0, index + 1).join('/')));
  const shared = [
    ...Object.entries(own).filter(([path]) => within(other, path)),
    ...Object.entries(other).filter(([path]) => within(own, path)),
  ];
  return Object.fromEntries(shared.sort(([a], [b]) => compareText(a, b)));
}
