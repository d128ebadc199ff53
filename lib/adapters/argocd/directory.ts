import { basename, relative } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { InstanceConfig } from '../../config/instances.ts';
import { applyPatchesToYaml, type ApplicationPatch, type PatchFaults } from '../../core/edits/yaml-patch.ts';
import { keyOf, type Application, type ApplicationId } from '../../core/model/application.ts';
import { cancellable, outOfTime } from '../../core/model/cancellation.ts';
import { groupBy, remember } from '../../core/model/collections.ts';
import { Fault, messageOf } from '../../core/model/fault.ts';
import { applicationConflict, NO_PROJECTS, scopeOf, WITHOUT_KUBERNETES, type Backend } from './backend.ts';
import { parseManifests, type Manifests } from './manifest-file.ts';
import type { AppProject } from './resources.ts';
import { decode, editFile, listManifestFiles, readBytes } from './text-files.ts';

interface Listing {
  applications: Map<string, { app: Application; path: string }>;
  projects: AppProject[];
  unreadable: { name: string; message: string }[];
}

/** A folder of manifests. It lasts as long as the process, and parses a file again only when its bytes change. */
export class ManifestFolder {
  readonly #folder: string;
  readonly #namespace: string;
  readonly #parsed = new Map<string, { bytes: Buffer; manifests: Manifests }>();

  constructor(folder: string, defaultNamespace: string) {
    this.#folder = folder;
    this.#namespace = defaultNamespace;
  }

  read(path: string): Manifests {
    try {
      const bytes = readBytes(path);
      const known = this.#parsed.get(path);
      if (known?.bytes.equals(bytes)) return known.manifests;
      const manifests = parseManifests(decode(bytes), this.#namespace);
      this.#parsed.set(path, { bytes, manifests });
      return manifests;
    } catch (error) {
      return { applications: [], projects: [], problems: [`Cannot read it: ${messageOf(error)}.`] };
    }
  }

  list(): Listing {
    const files = this.#paths().map((path) => ({
      path,
      name: relative(this.#folder, path),
      ...this.read(path),
    }));
    const unreadable = files.flatMap(({ name, problems }) =>
      problems.map((problem) => ({ name, message: `${name}: ${problem}` })),
    );
    const found = files.flatMap(({ path, name, applications }) =>
      applications.map((app) => ({ app, path, name })),
    );
    const applications: Listing['applications'] = new Map();
    for (const [key, [first, ...others]] of groupBy(found, ({ app }) => keyOf(app.metadata))) {
      if (others.length === 0) applications.set(key, first);
      else
        unreadable.push({
          name: first.name,
          message: `${key} is defined in ${[first, ...others].map(({ name }) => name).join(' and ')}. Keep one.`,
        });
    }
    return { applications, projects: files.flatMap(({ projects }) => projects), unreadable };
  }

  #paths(): string[] {
    try {
      return listManifestFiles(this.#folder);
    } catch (error) {
      const message = `Cannot list the folder of Applications: ${messageOf(error)}. "directory" is relative to the configuration file.`;
      throw new Fault('cluster-unreachable', message);
    }
  }
}

function faultOfWrite(path: string, id: ApplicationId, error: unknown): Fault {
  if (error instanceof Fault) return error;
  if ((error as NodeJS.ErrnoException).code === 'ENOENT') return applicationConflict(id);
  return new Fault(
    'cluster-error',
    `Cannot write ${path}: ${messageOf(error)}. Check its folder's permissions.`,
  );
}

/** Writes the file once for all the patches. Gives the faults of those that are not in it. */
function patchFile(path: string, patches: readonly ApplicationPatch[]): PatchFaults {
  let faults: PatchFaults = new Map();
  function edit(before: string): string {
    const patched = applyPatchesToYaml(basename(path), before, patches);
    faults = patched.faults;
    return patched.text;
  }
  try {
    return editFile(path, edit) ? faults : new Map(patches.map((one) => [one, applicationConflict(one.id)]));
  } catch (error) {
    return new Map(patches.map((one) => [one, error]));
  }
}

/** Calls about one file that are made in the same turn of the event loop share one piece of work, done after them all. */
function sharedByFile<Item, Result>(
  work: (path: string, items: Item[]) => Result,
): (path: string, item: Item) => Promise<Result> {
  const waiting = new Map<string, { items: Item[]; done: Promise<Result> }>();
  return (path, item) => {
    const batch = remember(waiting, path, () => {
      const items: Item[] = [];
      return { items, done: nextTurn().then(() => (waiting.delete(path), work(path, items))) };
    });
    batch.items.push(item);
    return batch.done;
  };
}

/** Applications as files, with no cluster. Whoever can write the folder could write its projects too. */
export function directoryBackend(
  config: InstanceConfig,
  folder: ManifestFolder,
  signal?: AbortSignal,
): Backend {
  // So that a failure of synchronous work arrives as a rejection.
  const later = <T>(work: () => T | Promise<T>): Promise<T> => cancellable(signal, async () => work());
  const inScope = scopeOf(config, config.applicationNamespaces ?? ['*']);
  let last: Listing | undefined;
  const listing = (): Listing => (last ??= folder.list());
  const pathOf = (id: ApplicationId): string | undefined => listing().applications.get(keyOf(id))?.path;

  const readAfresh = sharedByFile((path) =>
    groupBy(folder.read(path).applications, ({ metadata }) => keyOf(metadata)),
  );
  const patchTogether = sharedByFile((path, patches: ApplicationPatch[]) => {
    // Whoever asked has been told already that the time is up.
    if (signal?.aborted) throw outOfTime();
    return patchFile(path, patches);
  });

  function listAfresh(): Application[] {
    last = folder.list();
    return [...last.applications.values()].map(({ app }) => app).filter(({ metadata }) => inScope(metadata));
  }

  return {
    projects: { ...NO_PROJECTS, list: () => later(() => listing().projects) },
    argocd: {
      ...WITHOUT_KUBERNETES,
      getOwner: () => Promise.resolve(undefined),
      refreshOwner: () => Promise.resolve(),
      async *listApplications() {
        yield* await later(listAfresh);
      },
      listMetadata: () => later(() => listAfresh().map(({ metadata }) => metadata)),
      getApplication: (id) =>
        later(async () => {
          const path = pathOf(id);
          const found = path === undefined ? undefined : (await readAfresh(path, id)).get(keyOf(id));
          return found?.find(({ metadata }) => inScope(metadata));
        }),
      patchesAtOnce: Infinity,
      patchApplication: (id, patch) =>
        later(async () => {
          const [path, own] = [pathOf(id), { id, patch }];
          if (!path) throw applicationConflict(id);
          const faults = await patchTogether(path, own);
          if (faults.has(own)) throw faultOfWrite(path, id, faults.get(own));
        }),
      refresh: () => Promise.resolve(),
      unreadable: () => last?.unreadable ?? [],
    },
  };
}
