import { isPair, isScalar, LineCounter, parseAllDocuments, visit, type Document } from 'yaml';
import * as z from 'zod/mini';
import type { Application } from '../../core/model/application.ts';
import { isRecord } from '../../core/model/collections.ts';
import { messageOf } from '../../core/model/fault.ts';
import { excerpt } from '../../core/model/words.ts';
import { application, appProject, ARGOCD_API, type AppProject } from './resources.ts';

export interface Manifests {
  applications: Application[];
  projects: AppProject[];
  problems: string[];
}

const text = z.nullish(z.string());
const strings = z.nullish(z.record(z.string(), z.string()));
const source = z.object({
  repoURL: z.string(),
  path: text,
  helm: z.nullish(
    z.object({
      parameters: z.nullish(z.array(z.object({ name: text }))),
      valueFiles: z.nullish(z.array(z.string())),
      values: text,
    }),
  ),
  kustomize: z.nullish(z.object({ images: z.nullish(z.array(z.string())) })),
  plugin: z.nullish(
    z.object({
      env: z.nullish(z.array(z.object({ name: z.string() }))),
      parameters: z.nullish(z.array(z.object({}))),
    }),
  ),
});

/** What an API server would have checked. */
const applicationShape = z.object({
  metadata: z.object({
    name: z.string().check(z.minLength(1)),
    namespace: text,
    labels: strings,
    annotations: strings,
  }),
  spec: z.object({
    project: text,
    destination: z.nullish(z.object({ server: text, name: text, namespace: text })),
    source: z.nullish(source),
    sources: z.nullish(z.array(source)),
    sourceHydrator: z.nullish(z.object({ drySource: source })),
  }),
});

const TEXT_FIELDS = new Set<unknown>([
  'name',
  'namespace',
  'project',
  'path',
  'chart',
  'ref',
  'targetRevision',
  'value',
  'string',
]);

/** People leave out the quotes of `"true"` and `"1.10"`. Where only text can stand, it means what was typed. */
function keepAsTyped(document: Document): void {
  const keyOf = (node: unknown): unknown => isPair(node) && isScalar(node.key) && node.key.value;
  visit(document, {
    Pair(_, pair, ancestors) {
      const { value } = pair;
      if (keyOf(pair) === 'valuesObject') return visit.SKIP;
      if (!isScalar(value) || typeof value.value === 'string') return undefined;
      const parent = keyOf(ancestors.at(-2));
      if (
        parent === 'labels' ||
        parent === 'annotations' ||
        (TEXT_FIELDS.has(keyOf(pair)) && value.value !== null)
      ) {
        value.value = value.source ?? '';
      }
      return undefined;
    },
  });
}

export function objectsOf(document: Document): Record<string, unknown>[] {
  keepAsTyped(document);
  const value: unknown = document.toJS();
  const objects: unknown[] =
    isRecord(value) && String(value.kind).endsWith('List') && Array.isArray(value.items)
      ? value.items
      : [value];
  return objects.filter(isRecord);
}

export function isArgoCds({ apiVersion = 'argoproj.io/', kind }: Record<string, unknown>): boolean {
  // Other projects have a kind named Application too.
  const inGroup = typeof apiVersion === 'string' && apiVersion.startsWith('argoproj.io/');
  return inGroup && (kind === 'Application' || kind === 'AppProject');
}

/** An object that lists images was meant to be an Application, so a typo in its type must not hide it. */
export function assertUnwatched({ metadata }: Record<string, unknown>): void {
  const annotations = isRecord(metadata) && isRecord(metadata.annotations) ? metadata.annotations : {};
  if (!Object.keys(annotations).some((key) => key.endsWith('/image-list'))) return;
  throw new Error(`it has an image-list, but not "kind: Application" and "apiVersion: ${ARGOCD_API}"`);
}

function assertShape(shape: z.ZodMiniType, object: Record<string, unknown>): void {
  const [issue] = shape.safeParse(object).error?.issues ?? [];
  if (issue) throw new Error(`${String(object.kind)} has no valid ${issue.path.join('.')}`);
}

export function applicationIn(object: Record<string, unknown>): Application {
  assertShape(applicationShape, object);
  return application.parse(object);
}

function add(found: Manifests, object: Record<string, unknown>, namespace: string): void {
  if (!isArgoCds(object)) return assertUnwatched(object);
  if (object.kind === 'AppProject') {
    assertShape(appProject, object);
    return void found.projects.push(appProject.parse(object));
  }
  const metadata = isRecord(object.metadata) && {
    ...object.metadata,
    namespace: object.metadata.namespace || namespace,
  };
  found.applications.push(applicationIn({ ...object, metadata }));
}

/** The Applications and AppProjects in a YAML or JSON file. A broken document spoils no other. */
export function parseManifests(content: string, defaultNamespace: string): Manifests {
  const found: Manifests = { applications: [], projects: [], problems: [] };
  const lineCounter = new LineCounter();
  for (const document of parseAllDocuments(content, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    strict: false,
  })) {
    const [error] = document.errors;
    try {
      if (error) throw new Error(`not valid YAML: ${error.message}`);
      for (const object of objectsOf(document)) add(found, object, defaultNamespace);
    } catch (problem) {
      const { line } = lineCounter.linePos(error?.pos[0] ?? document.contents?.range[0] ?? 0);
      found.problems.push(
        `Line ${line}: ${excerpt(messageOf(problem), 200)}. Mend it, or move the file out of the folder.`,
      );
    }
  }
  return found;
}
