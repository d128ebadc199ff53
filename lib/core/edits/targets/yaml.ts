import { posix } from 'node:path';
import type { Path } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import type { Files, GitTarget } from '../../model/target.ts';
import { excerpt } from '../../model/words.ts';
import { candidateSources } from '../choose-source.ts';
import { parseFrom, plannedEdits, type Opened } from '../documents.ts';
import { invalidTarget, noTarget } from '../faults.ts';
import { inRepository, resolvePath } from '../paths.ts';
import { directoryOf, isInGit, sameRepository } from '../sources.ts';
import { annotationFor, distinct, isAtVersion, type Tracked, type TrackedInGit } from '../tracked.ts';
import { formatValuePath, textAt, valueAt } from '../tree.ts';
import { parseYamlKey, pathsAtKey } from '../yaml-key.ts';
import { checkoutOf, gitTarget, type Loaded } from './target.ts';

/** The target `yaml:PATH#KEY`: one value in any YAML or JSON file. */

/** Where the value stands. `data` is its whole document. */
interface Found {
  document: number;
  data: unknown;
  path: Path;
}

async function open(files: Files, paths: readonly string[]): Promise<Opened> {
  const texts = await Promise.all(paths.map((path) => files.read(path)));
  const index = texts.findIndex((text) => text !== undefined);
  if (index >= 0) return parseFrom(files, paths[index] ?? '', texts[index]);
  throw invalidTarget(
    `${paths[0]} does not exist. Correct the path in write-back-target, git-repository or git-branch.`,
  );
}

/** A key that is missing is not added: nothing would read a mistyped one. */
function find({ name, documents }: Opened, key: string): Found {
  const steps = parseYamlKey(key);
  const [found, ...others] = documents.flatMap(({ data }, document) =>
    pathsAtKey(data, steps).map((path) => ({ document, data, path })),
  );
  if (!found)
    throw invalidTarget(
      `${name} has no value at ${key}. Correct the key in write-back-target, or add it to the file.`,
    );
  if (others.length === 0) return found;
  throw invalidTarget(
    `${key} leads to ${others.length + 1} values in ${name}. Make the key narrower, or split the file.`,
  );
}

async function load(files: Files, tracked: Tracked, paths: readonly string[], key: string): Promise<Loaded> {
  const file = await open(files, paths);
  const { document, data, path } = find(file, key);
  const origin = `${file.name}: ${key}`;
  if (/^(?:Chart|requirements)\.(?:yaml|lock)$/.test(posix.basename(file.name)) && path[0] === 'dependencies')
    throw invalidTarget(
      `${origin} is a dependency, whose lock must move with it. Set write-back-target to "chart".`,
    );
  const text = valueAt(data, path) === null ? '' : textAt(data, path)?.trim();
  if (text === undefined)
    throw invalidTarget(`${origin} is a list or a mapping. Let the key end at the version.`);
  const value = tracked.editor.valueInYaml(tracked, {
    origin,
    text,
    file,
    parent: valueAt(data, path.slice(0, -1)),
  });
  const versions = distinct([value.version]);
  // An index would shift when an item is added before it, and the place would then pass for another.
  const place = key.includes('=') ? key : formatValuePath(path);
  return {
    reading: {
      versions,
      named: true,
      origin,
      places: [`${file.name}#${place}`],
      files: [file.name],
      notes: [],
      chart: value.chart,
    },
    edits: (version) =>
      isAtVersion(versions, version)
        ? []
        : plannedEdits(file, [{ path: [document, ...path], value: value.textOf(version) }]),
  };
}

/** The path counts from the source's folder. A generator's file seldom lies there, so the root is tried next. */
export function yamlTarget(tracked: TrackedInGit): GitTarget {
  const { repository, target: { path = '', key = '' } = {} } = tracked.git;
  const sources = candidateSources(tracked)
    .map(({ source }) => source)
    .filter(isInGit);
  const home = sources.find(({ repoURL }) => sameRepository(repoURL, repository ?? repoURL));
  if (!home && !repository) {
    throw noTarget(
      `No source of the Application is in git. Set ${annotationFor(tracked, 'git-repository')} to the repository that has ${excerpt(path, 200)}.`,
    );
  }
  const paths = unique(
    [resolvePath(home ? directoryOf(home) : '', path), inRepository('', path) ?? []].flat(),
  );
  return gitTarget(checkoutOf(tracked, home ?? { repoURL: '' }), (files) => load(files, tracked, paths, key));
}
