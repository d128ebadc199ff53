import { parse } from 'yaml';
import { kindOf } from '../../lib/core/artifacts/index.ts';
import { Draft } from '../../lib/core/edits/draft.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import { DOCKER_NAMING, formatVersion, parseVersion } from '../../lib/core/model/image.ts';
import { locate, readWithSource } from '../../lib/core/watches/locate.ts';
import { patchApplication } from '../../lib/core/watches/patch.ts';
import { readSettings } from '../../lib/core/watches/settings.ts';

export const SHOP = 'registry.example.com/acme/shop';
/** tagwire speaks no such protocol, so a flow that reads this source connects to nothing. */
export const REPO = 'file:///acme/deploy.git';
export const [D1, D2] = ['1', '2'].map((digit) => `sha256:${digit.repeat(64)}`);
const CONTEXT = { argocdNamespace: 'argocd', naming: DOCKER_NAMING };
export const SYMLINK = Symbol('symlink');

/** Keys without a prefix get Image Updater's. */
export function prefixed(annotations) {
  const full = (key) => (key.includes('/') ? key : `argocd-image-updater.argoproj.io/${key}`);
  return Object.fromEntries(Object.entries(annotations).map(([key, value]) => [full(key), value]));
}

/** The Application `shop`, with path `app`, which watches SHOP as `app` and runs it at 1.0.0. */
export function application({
  type,
  source,
  spec,
  annotations,
  live = [`${SHOP}:1.0.0`],
  ...metadata
}: any = {}) {
  return {
    metadata: {
      name: 'shop',
      namespace: 'argocd',
      ...metadata,
      annotations: prefixed({ 'image-list': `app=${SHOP}`, ...annotations }),
    },
    spec: spec ?? { source: { repoURL: REPO, path: 'app', targetRevision: 'main', ...source } },
    status: { [Array.isArray(type) ? 'sourceTypes' : 'sourceType']: type, summary: { images: live } },
  };
}

/** The same, with git write-back, to the target if there is one. */
export function inGit(target, options: any = {}) {
  const annotations = { 'write-back-method': 'git', ...(target && { 'write-back-target': target }) };
  return application({ ...options, annotations: { ...annotations, ...options.annotations } });
}

/** Files from texts by path. `rounds` counts the requests that git would need. */
export function memoryFiles(texts) {
  let waiting;
  const round = () =>
    (waiting ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      waiting = undefined;
      files.rounds++;
    }));
  const files = {
    rounds: 0,
    async read(path) {
      await round();
      if (texts[path] === SYMLINK) throw new Fault('invalid-target', `${path} is a symlink.`);
      return texts[path];
    },
    async list(directory) {
      await round();
      const prefix = directory && `${directory}/`;
      const entries = Object.keys(texts)
        .filter((path) => path.startsWith(prefix))
        .map((path) => {
          const [name, ...deeper] = path.slice(prefix.length).split('/');
          const kind = texts[path] === SYMLINK ? 'symlink' : 'file';
          return [name, { name, kind: deeper.length > 0 ? 'directory' : kind }];
        });
      return entries.length > 0 ? Object.values(Object.fromEntries(entries)) : undefined;
    },
  };
  return files;
}

export function watchOf(app, alias?) {
  const { images } = readSettings(app.metadata, { updaters: [], legacy: true, naming: DOCKER_NAMING })!;
  const image: any = images.find((candidate) => candidate.alias === alias) ?? images[0];
  if (image.fault) throw image.fault;
  return image.watch;
}

export const targetOf = (app, alias?, context = {}): any =>
  locate(app, watchOf(app, alias), { ...CONTEXT, ...context });

/** Reads a git source from `texts`, and a packaged chart from `charts`, by its name and version. */
export function memoryReader(texts, charts = {}) {
  return {
    fromGit: (_, { from }) => from(memoryFiles(texts)),
    fromChart: async ({ name, version }, { from }) => {
      const chart = charts[`${name}-${version}`];
      return chart ? from(memoryFiles(chart)) : { unread: 'There is no route.' };
    },
    defaultBranch: async () => 'main',
  };
}

/** The patch for an Application whose source is read too, with the reading that it rests on. */
export async function patchWithSource(app, reader, version: string, more = {}) {
  const watch = watchOf(app);
  const { reading, inspect } = await readWithSource(app, watch, { ...CONTEXT, reader, ...more });
  return {
    reading,
    patch: patchApplication(app, [{ watch, version: parseVersion(version)!, inspect }], CONTEXT),
  };
}

/** By name: the parameters that a patch adds to a source without any. */
export function addedParameters(patch) {
  const added = patch.filter(({ op }) => op === 'add').flatMap(({ value }) => value.parameters ?? value);
  return Object.fromEntries(added.map(({ name, value }) => [name, value]));
}

/** The target's reading, with its versions as text. */
export async function read(app, texts = {}, alias?) {
  const target = targetOf(app, alias);
  const reading = target.reading ?? (await target.read(memoryFiles(texts)));
  return { ...reading, versions: reading.versions.map(formatVersion) };
}

const byAlias = (versions) => Object.entries(typeof versions === 'object' ? versions : { '': versions });

/** The new texts of the files that change. `versions` is one, one by alias, or undefined for the upkeep alone. */
export async function write(app, texts, versions?): Promise<Record<string, string>> {
  const draft = new Draft(memoryFiles(texts));
  for (const [alias, version] of byAlias(versions)) {
    await draft.apply(await targetOf(app, alias).write(draft, version && parseVersion(version)));
  }
  return Object.fromEntries(draft.edits().map(({ path, after }) => [path, after]));
}

export function patchFor(app, versions) {
  const updates = byAlias(versions).map(([alias, text]) => ({
    watch: watchOf(app, alias),
    editor: kindOf(watchOf(app, alias)).editor,
    version: parseVersion(text),
  }));
  return patchApplication(app, updates, CONTEXT);
}

/** `reason: message` of the Fault that the action ends in. */
export async function faultOf(action) {
  try {
    await action();
  } catch (error) {
    if (error instanceof Fault) return `${error.reason}: ${error.message}`;
    throw error;
  }
  return 'no fault';
}

function mergePatch(base, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, mergePatch(base?.[key], value)])),
  };
}

/** The source as Argo CD sees it: with both override files as merge patches, which replace lists whole. */
export function sourceWithOverrides(app, texts) {
  return ['app/.argocd-source.yaml', 'app/.argocd-source-shop.yaml']
    .map((path) => parse(texts[path] ?? '{}', { version: '1.1' }))
    .reduce(mergePatch, app.spec.source);
}
