import { groupBy, unique } from '../../model/collections.ts';
import type { Files } from '../../model/target.ts';
import { unlessInvalid } from '../faults.ts';
import { childOf } from '../paths.ts';
import { BARE_AFTER, BARE_BEFORE, CLOSE, OPEN, sketchOf, UNKNOWN } from './template-sketch.ts';

/** What a template writes on one side of a tag. */
export interface Addition {
  /** With `*` for what a value or a condition decides. */
  pattern: string;
  /** An empty tag falls back to `appVersion` with nothing more on this side. */
  isAll: boolean;
}

/** One place at which a template writes a tag. */
export interface TagUse {
  /** The values that may give it. */
  paths: string[];
  before: Addition;
  after: Addition;
  /** It follows a colon, as in an image's reference and unlike in a label. */
  isInReference: boolean;
}

/** What the text of a chart's templates shows of a tag that its values leave empty. Helm is not run. */
export interface TemplateHints {
  uses: TagUse[];
  /** The tags that stand in one expression, so that one falls back to another. */
  fallbacks: string[][];
}

const MAX_TEMPLATES = 200;
const MAX_DEPTH = 2;

const MAX_USES = 200;
const MAX_ADDITION = 40;
const TAG_VALUE = /\.Values\.([\w.]{0,200}tag)\b/gi;

const captured = (text: string, pattern: RegExp): string[] =>
  unique([...text.matchAll(pattern)].map(([, found = '']) => found));

async function textsIn(files: Files, directory: string, depth: number): Promise<string[]> {
  const entries = ((await files.list(directory)) ?? []).slice(0, MAX_TEMPLATES);
  const texts = entries.map(async ({ name, kind }) => {
    const path = childOf(directory, name);
    if (kind === 'directory')
      return depth < MAX_DEPTH && name !== 'crds' ? textsIn(files, path, depth + 1) : [];
    return /\.(?:ya?ml|tpl)$/.test(name) ? ((await files.read(path).catch(unlessInvalid)) ?? []) : [];
  });
  return (await Promise.all(texts)).flat();
}

function usesIn(sketch: string): TagUse[] {
  const pieces = sketch.split(OPEN);
  const uses = pieces.slice(1, 20 * MAX_USES).map((piece, index) => {
    const [inside = '', following = ''] = piece.split(CLOSE);
    const names = unique(inside.split(' '));
    const [, colon, before = ''] =
      /(:?)([\w\ue002-]*)$/.exec(pieces[index]?.slice(-MAX_ADDITION) ?? '') ?? [];
    const [after = ''] = /^[\w.\ue002-]*/.exec(following.slice(0, MAX_ADDITION)) ?? [];
    const addition = (text: string, bare: string): Addition => ({
      pattern: text.replaceAll(UNKNOWN, '*'),
      isAll: names.includes(bare),
    });
    return {
      paths: names.filter((name) => name !== BARE_BEFORE && name !== BARE_AFTER),
      before: addition(before, BARE_BEFORE),
      after: addition(after, BARE_AFTER),
      isInReference: !!colon,
    };
  });
  return [...groupBy(uses, (use) => JSON.stringify(use)).values()].slice(0, MAX_USES).map(([use]) => use);
}

/** Undefined if no template speaks of `appVersion`. `allowance` is how much text may still be gone through. */
export async function readTemplateHints(
  files: Files,
  chart: string,
  allowance: { templates: number },
): Promise<TemplateHints | undefined> {
  const all = (await textsIn(files, childOf(chart, 'templates'), 1).catch(unlessInvalid)) ?? [];
  const texts = all.filter((one) => /image|AppVersion|\bdefine\b|tag\b/i.test(one));
  allowance.templates -= texts.reduce((sum, { length }) => sum + length, 0);
  const text = allowance.templates < 0 ? '' : texts.join('\n');
  if (!text.includes('AppVersion')) return undefined;
  const fallbacks = text
    .split('{{')
    .filter((action) => /\b(?:default|coalesce|or)\b/.test(action))
    .map((action) => captured(action, TAG_VALUE))
    .filter(({ length }) => length > 1);
  return { uses: usesIn(sketchOf(texts)), fallbacks };
}
