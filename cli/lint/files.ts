import { statSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import {
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  parseDocument,
  visit,
  type Document,
  type Scalar,
} from 'yaml';
import {
  applicationIn,
  assertUnwatched,
  isArgoCds,
  objectsOf,
} from '../../lib/adapters/argocd/manifest-file.ts';
import { application, IMAGE_UPDATERS } from '../../lib/adapters/argocd/resources.ts';
import { decode, isManifestFile, readBytes } from '../../lib/adapters/argocd/text-files.ts';
import { textAt, valueAt } from '../../lib/core/edits/tree.ts';
import type { Application } from '../../lib/core/model/application.ts';
import type { Path } from '../../lib/core/model/change.ts';
import { isRecord, unique } from '../../lib/core/model/collections.ts';
import { messageOf, UsageError } from '../../lib/core/model/fault.ts';
import type { ImageUpdater } from '../../lib/core/model/image-updater.ts';
import { excerpt } from '../../lib/core/model/words.ts';
import { OLD_PREFIX, PREFIX } from '../../lib/core/settings/prefixes.ts';
import { isList } from '../../lib/core/watches/mistakes.ts';
import { isTemplate, TEMPLATE, withoutTemplates } from './templates.ts';

/** Reads the files that `lint` is given, and keeps the line of everything in them. */

export interface LintFinding {
  file: string;
  line: number;
  message: string;
  /** A warning does not fail the command. */
  level: 'mistake' | 'warning';
}

/** An object in a file. For an ApplicationSet, it is the Application of its template. */
export interface Located<T> {
  value: T;
  file: string;
  /** The line of a field, or else of the nearest one above it that exists. */
  lineOf: (path: Path) => number;
  /** It has lines that a template has yet to make, so some of its settings are not known. */
  isPartial: boolean;
}

export interface LintedFiles {
  applications: Located<Application>[];
  updaters: Located<ImageUpdater>[];
  overrideFiles: string[];
  findings: LintFinding[];
  count: number;
}

const isOverrideFile = (path: string): boolean => /^\.argocd-source(-.+)?\.yaml$/.test(basename(path));

function filesUnder(path: string): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    return readdirSync(path, { withFileTypes: true }).flatMap((entry) => {
      const [child, isHidden] = [
        join(path, entry.name),
        entry.name.startsWith('.') || entry.name === 'node_modules',
      ];
      if (entry.isDirectory()) return isHidden ? [] : filesUnder(child);
      return (isHidden ? isOverrideFile(child) : isManifestFile(child)) ? [child] : [];
    });
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`Cannot read ${path}: ${messageOf(error)}. Correct the path.`);
  }
}

/** Other files in a repository may be anything, so only one that names these is ours to find fault with. */
const mayBeOurs = (text: string): boolean =>
  text.includes(PREFIX) || text.includes(OLD_PREFIX) || text.includes('ImageUpdater');

export function offsetOfField(document: Document, path: Path): number {
  for (let length = path.length; length > 0; length--) {
    const [parent, key] = [document.getIn(path.slice(0, length - 1), true), path[length - 1]];
    const node = isMap(parent)
      ? parent.items.findLast((pair) => isScalar(pair.key) && pair.key.value === key)?.key
      : document.getIn(path.slice(0, length), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return document.contents?.range?.[0] ?? 0;
}

/** With the annotations that an ApplicationSet's `templatePatch` may add. */
function withPatch(metadata: unknown, patch = ''): unknown {
  const document = parseDocument(patch, { schema: 'failsafe', uniqueKeys: false });
  const added =
    document.errors.length > 0 ? undefined : valueAt(document.toJS(), ['metadata', 'annotations']);
  if (!isRecord(added) || !isRecord(metadata)) return metadata;
  return {
    ...metadata,
    annotations: { ...(isRecord(metadata.annotations) && metadata.annotations), ...added },
  };
}

/** Kubernetes refuses an annotation that is not text. */
function unquotedIn(document: Document): Scalar[] {
  const found: Scalar[] = [];
  visit(document, {
    Pair(_, { key, value }) {
      const isOurs =
        isScalar(key) && [PREFIX, OLD_PREFIX].some((prefix) => String(key.value).startsWith(prefix));
      if (isOurs && isScalar(value) && ['boolean', 'number'].includes(typeof value.value)) found.push(value);
    },
  });
  return found;
}

function add(
  found: LintedFiles,
  object: Record<string, unknown>,
  at: (path: Path) => Omit<Located<unknown>, 'value'>,
  namespace: string,
): void {
  const own = isRecord(object.metadata) ? object.metadata : {};
  const inNamespace = (metadata: unknown): object => ({
    name: TEMPLATE,
    ...(isRecord(metadata) && metadata),
    namespace: textAt(metadata, ['namespace']) || textAt(own, ['namespace']) || namespace,
  });
  if (object.kind === 'ImageUpdater')
    return void found.updaters.push({
      ...at([]),
      value: IMAGE_UPDATERS.schema.parse({ ...object, metadata: inNamespace(own) }),
    });
  const misplaced = Object.keys(own).find(
    (key) => key !== 'annotations' && [key, ...Object.keys(isRecord(own[key]) ? own[key] : {})].some(isList),
  );
  if (misplaced)
    throw new Error(`the list stands at metadata.${misplaced}, and counts only under metadata.annotations`);
  if (object.kind === 'Application' && isArgoCds(object))
    return void found.applications.push({
      ...at([]),
      value: applicationIn({ ...object, metadata: inNamespace(own) }),
    });
  if (object.kind !== 'ApplicationSet') return assertUnwatched(object);
  if (Object.keys(isRecord(own.annotations) ? own.annotations : {}).some(isList))
    throw new Error(
      "an ApplicationSet's own annotations do not reach its Applications; they belong under spec.template.metadata",
    );
  const template = valueAt(object, ['spec', 'template']);
  if (!isRecord(template)) return;
  const place = at(['spec', 'template']);
  // A patch or a generator may add the rest.
  const isPartial =
    place.isPartial ||
    !!valueAt(object, ['spec', 'templatePatch']) ||
    JSON.stringify(valueAt(object, ['spec', 'generators']) ?? '').includes('"template":');
  const spec = isRecord(template.spec) ? template.spec : {};
  found.applications.push({
    ...place,
    isPartial,
    value: application.parse({
      metadata: inNamespace(withPatch(template.metadata, textAt(object, ['spec', 'templatePatch']))),
      spec,
    }),
  });
}

function readFile(found: LintedFiles, file: string, namespace: string): void {
  const written = decode(readBytes(file));
  if (!written.includes('argoproj.io') && !mayBeOurs(written)) return;
  const [text, lineCounter] = [
    /\.json$/i.test(file) ? written.replaceAll(/\{\{[^"]*?\}\}/g, TEMPLATE) : withoutTemplates(written),
    new LineCounter(),
  ];
  const hasLogic = text.includes(`# ${TEMPLATE}`);
  for (const document of parseAllDocuments(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    strict: false,
    uniqueKeys: !hasLogic,
  })) {
    const [[error], source] = [document.errors, text.slice(document.range[0], document.range[2])];
    const isPartial = source.includes(`# ${TEMPLATE}`);
    const report = (offset: number, problem: string): void => {
      const line = Math.max(lineCounter.linePos(offset).line, 1);
      if (!mayBeOurs(source)) return;
      found.findings.push(
        isPartial || (!error && isTemplate(source) && !(document.get('kind') === 'ApplicationSet'))
          ? {
              file,
              line,
              level: 'warning',
              message: `This template is passed over: ${problem}. Lint what it renders.`,
            }
          : {
              file,
              line,
              level: 'mistake',
              message: `${problem.replace(/^./, (first) => first.toUpperCase())}.`,
            },
      );
    };
    try {
      if (error) throw new Error(`not valid YAML: ${error.message}`);
      for (const { range, source: typed } of unquotedIn(document)) {
        const { line } = lineCounter.linePos(range?.[0] ?? 0);
        found.findings.push({
          file,
          line,
          level: 'warning',
          message: `Kubernetes takes only text here. Write "${typed}", with the quotes.`,
        });
      }
      const objects = objectsOf(document);
      const isListed = document.has('items') && String(document.get('kind')).endsWith('List');
      objects.forEach((object, index) => {
        const at = (root: Path): Omit<Located<unknown>, 'value'> => ({
          file,
          isPartial,
          lineOf: (path) =>
            lineCounter.linePos(
              offsetOfField(document, [...(isListed ? ['items', index] : []), ...root, ...path]),
            ).line,
        });
        add(found, object, at, namespace);
      });
    } catch (problem) {
      report(error?.pos[0] ?? offsetOfField(document, []), excerpt(messageOf(problem), 200));
    }
  }
}

/** `namespace` is that of the objects that name none. */
export function readFiles(paths: readonly string[], namespace: string): LintedFiles {
  const files = unique(paths.flatMap(filesUnder).map((path) => join(path))).sort();
  const found: LintedFiles = {
    applications: [],
    updaters: [],
    overrideFiles: files.filter(isOverrideFile),
    findings: [],
    count: files.length,
  };
  for (const file of files.filter((one) => !isOverrideFile(one))) {
    try {
      readFile(found, file, namespace);
    } catch (error) {
      found.findings.push({
        file,
        line: 1,
        level: paths.includes(file) ? 'mistake' : 'warning',
        message: `Cannot read it: ${messageOf(error)}.`,
      });
    }
  }
  return found;
}
