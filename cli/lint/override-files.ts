import { existsSync } from 'node:fs';
import { basename, dirname, join, posix, resolve, sep } from 'node:path';
import { LineCounter, parseDocument } from 'yaml';
import { decode, readBytes } from '../../lib/adapters/argocd/text-files.ts';
import { isInGit, isRefOnly, sourceRefsOf } from '../../lib/core/edits/sources.ts';
import { readerOf } from '../../lib/core/edits/targets/override-files.ts';
import { KUSTOMIZATION_NAMES } from '../../lib/core/edits/tools/kustomize-images.ts';
import { fieldOf, listAt, readValuePath, textAt } from '../../lib/core/edits/tree.ts';
import type { Source } from '../../lib/core/model/application.ts';
import type { Path } from '../../lib/core/model/change.ts';
import { formatVersion, parseImage } from '../../lib/core/model/image.ts';
import { offsetOfField, type LintFinding } from './files.ts';
import type { LintedApplication } from './settings.ts';
import { mayBeFilledAs, TEMPLATE } from './templates.ts';

/** Warns of override files that mislead: one that nothing reads, and one that makes a file beside it say what is not deployed. */

/** Where the repository's root lies is not known, so a source's path has to be the end of the folder's. */
function sourcesAt(folder: string, { value }: LintedApplication): Source[] {
  const absolute = resolve(folder).replaceAll(sep, '/');
  return sourceRefsOf(value)
    .map(({ source }) => source)
    .filter((source) => {
      const path = posix.normalize(`/${source.path ?? ''}/`).slice(0, -1);
      return isInGit(source) && !isRefOnly(source) && mayBeFilledAs(TEMPLATE + path, absolute);
    });
}

function isReader({ app }: LintedApplication, file: string, argocdNamespace: string): boolean {
  if (basename(file) === '.argocd-source.yaml') return true;
  const { namespace, name } = readerOf({ namespace: argocdNamespace }, basename(file));
  return mayBeFilledAs(app.name, name) && mayBeFilledAs(app.namespace, namespace);
}

/** Every value as it was typed. Undefined if the file is missing or broken, which is for its own tool to say. */
function dataOf(file: string): unknown {
  try {
    return existsSync(file)
      ? parseDocument(decode(readBytes(file)), { schema: 'failsafe', merge: true }).toJS()
      : undefined;
  } catch {
    return undefined;
  }
}

interface Hidden {
  path: Path;
  what: string;
  value: string;
  file: string;
  theirs: string;
}

function hiddenImages(override: unknown, folder: string): Hidden[] {
  const file = KUSTOMIZATION_NAMES.map((name) => join(folder, name)).find(existsSync);
  const entries = listAt(file && dataOf(file), ['images']) ?? [];
  return (listAt(override, ['kustomize', 'images']) ?? []).flatMap((written, index) => {
    const [name, set = name] = String(written).split('=').map(parseImage);
    const entry = entries.find((one) => [fieldOf(one, 'name'), fieldOf(one, 'newName')].includes(name?.name));
    const [value, theirs] = [
      formatVersion(set ?? {}),
      formatVersion({ tag: fieldOf(entry, 'newTag'), digest: fieldOf(entry, 'digest') }),
    ];
    return file && name && value && theirs
      ? { path: ['kustomize', 'images', index], what: name.name, value, file, theirs }
      : [];
  });
}

/** `valueFiles` are the last first, since that one would count. */
function hiddenParameters(override: unknown, valueFiles: readonly string[]): Hidden[] {
  const files = valueFiles.map((file) => ({ file, data: dataOf(file) }));
  return (listAt(override, ['helm', 'parameters']) ?? []).flatMap((parameter, index) => {
    const [what = '', value = ''] = [fieldOf(parameter, 'name'), fieldOf(parameter, 'value')];
    const path = readValuePath(what);
    const setting = files
      .map(({ file, data }) => ({ file, theirs: (path && textAt(data, path)) ?? '' }))
      .find(({ theirs }) => theirs);
    return setting ? { path: ['helm', 'parameters', index], what, value, ...setting } : [];
  });
}

export function lintOverrideFile(
  file: string,
  all: readonly LintedApplication[],
  argocdNamespace: string,
): LintFinding[] {
  const [folder, lineCounter] = [dirname(file), new LineCounter()];
  const finding = (
    offset: number,
    message: string,
    level: LintFinding['level'] = 'warning',
  ): LintFinding => ({
    file,
    line: Math.max(lineCounter.linePos(offset).line, 1),
    message,
    level,
  });
  const document = parseDocument(decode(readBytes(file)), {
    schema: 'failsafe',
    lineCounter,
    prettyErrors: false,
  });
  const [error] = document.errors;
  if (error) return [finding(error.pos[0], `Not valid YAML: ${error.message}.`, 'mistake')];
  const sources = all
    .filter((one) => isReader(one, file, argocdNamespace))
    .flatMap((one) => sourcesAt(folder, one));
  if (sources.length === 0)
    return [
      finding(
        0,
        'No Application in these files reads this override file, which goes by the name and the path of its Application. Rename it if that was renamed, or else remove it.',
      ),
    ];
  const [override, written] = [
    document.toJS() as unknown,
    sources.flatMap(({ helm }) => helm?.valueFiles ?? []),
  ];
  const valueFiles = [...written.toReversed(), 'values.yaml'].map((name) => join(folder, name));
  return [...hiddenImages(override, folder), ...hiddenParameters(override, valueFiles)]
    .filter(({ value, theirs }) => value !== theirs)
    .map(({ path, what, value, file: beside, theirs }) =>
      finding(
        offsetOfField(document, path),
        `It sets ${what} to ${value}, which hides ${theirs} in ${beside}. An edit there has no effect. Remove one of the two, or set write-back-target.`,
      ),
    );
}
