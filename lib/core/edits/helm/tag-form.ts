import type { Path } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import { compileGlob } from '../../selection/patterns.ts';
import { runningTags, type Tracked } from '../tracked.ts';
import type { Chart } from './chart.ts';
import { ANY_BLOCK } from './template-sketch.ts';
import type { Addition, TagUse } from './templates.ts';

/** What a template writes around the value of a tag. */
export interface TagForm {
  prefix: string;
  suffix: string;
  /** The running tag, if nothing shows whether a tag that is set gets what `appVersion` got. */
  doubtful?: string;
}

export const PLAIN_TAG: TagForm = { prefix: '', suffix: '' };

const PREFIX = /^(?:v|[a-z]+-v?)?$/i;
// `1.0.0-rc1` is the version before `1.0.0`, not a form of it.
const SUFFIX = /^(?:[-_](?!(?:rc|alpha|beta|pre|snapshot)(?![a-z]))[a-z][\w.-]*)?$/i;

/** The form that turns the value into the tag, if the tag is the value with something around it. */
export function formBetween(value: string | undefined, tag: string | undefined): TagForm | undefined {
  if (!value || !tag?.includes(value) || tag === value) return undefined;
  const start = tag.indexOf(value);
  const [prefix, suffix] = [tag.slice(0, start), tag.slice(start + value.length)];
  return PREFIX.test(prefix) && SUFFIX.test(suffix) ? { prefix, suffix } : undefined;
}

/** Whether the value gives one of these tags, as it is or in some form. */
export const givesTag = (value: string | undefined, tags: readonly string[]): boolean =>
  tags.some((tag) => tag === value || formBetween(value, tag));

/** Undefined if the value gives none of the tags. */
function formShown(value: string | undefined, tags: readonly string[]): TagForm | undefined {
  if (value && tags.includes(value)) return PLAIN_TAG;
  return tags.map((tag) => formBetween(value, tag)).find(Boolean);
}

/** The templates' uses of a value. A helper's count where none names the value itself, and a label's where no image has one. */
function usesOf({ at, hints }: Chart, path: Path): TagUse[] {
  const [own, handed] = [path.slice(at.length).join('.'), ANY_BLOCK + String(path.at(-1))];
  const naming = (name: string): TagUse[] => hints?.uses.filter(({ paths }) => paths.includes(name)) ?? [];
  const inReference = (name: string): TagUse[] => naming(name).filter(({ isInReference }) => isInReference);
  return (
    [inReference(own), inReference(handed), naming(own), naming(handed)].find(({ length }) => length) ?? []
  );
}

/** How much of what `appVersion` got on one side is added to a tag too. Undefined if the templates do not show it. */
function addedToTag(
  got: string,
  additions: readonly Addition[],
  isOuter: (part: string) => boolean,
): string | undefined {
  if (!got) return '';
  const answers = additions.flatMap(({ pattern, isAll }) => {
    // Beside others, a place that cannot have made it is another container's. Alone, a condition made it.
    if (isAll && !compileGlob(pattern)(got)) return !pattern && additions.length === 1 ? [''] : [];
    if (isAll) return [got];
    if (pattern.includes('*')) return [undefined];
    return isOuter(pattern) ? [pattern] : [];
  });
  return unique(answers).length === 1 ? answers[0] : undefined;
}

/** Many charts add a `v` or a suffix to `appVersion` and nothing to a tag, so only the templates can tell. */
function formOfFallback(
  chart: Chart | undefined,
  path: Path,
  running: readonly string[],
): TagForm | undefined {
  const form = formShown(chart?.appVersion, running);
  if (!chart || !form) return undefined;
  const uses = usesOf(chart, path);
  const prefix = addedToTag(
    form.prefix,
    uses.map(({ before }) => before),
    (part) => form.prefix.startsWith(part),
  );
  const suffix = addedToTag(
    form.suffix,
    uses.map(({ after }) => after),
    (part) => form.suffix.endsWith(part),
  );
  if (prefix !== undefined && suffix !== undefined) return { prefix, suffix };
  return { ...PLAIN_TAG, doubtful: `${form.prefix}${chart.appVersion}${form.suffix}` };
}

/**
 * `values` are the tag's value in force and then those beneath it, one of which the pods may still run.
 * `chart` is the one whose `appVersion` stands in for an empty tag.
 */
export function tagFormOf(tracked: Tracked, values: readonly string[], path: Path, chart?: Chart): TagForm {
  const running = runningTags(tracked);
  const [inForce = '', ...beneath] = values;
  const shown = formShown(inForce, [...(tracked.earlier?.tags ?? []), ...running]);
  if (shown) return shown;
  const lacksV = /^\d/.test(inForce) && running.length > 0 && running.every((tag) => /^v\d/.test(tag));
  const { prefix, suffix, doubtful }: TagForm =
    (inForce ? beneath.map((value) => formShown(value, running)).find(Boolean) : undefined) ??
    formOfFallback(chart, path, running) ??
    (lacksV ? { prefix: 'v', suffix: '' } : PLAIN_TAG);
  if (doubtful && !inForce) return { ...PLAIN_TAG, doubtful };
  return { prefix: inForce.startsWith(prefix) ? '' : prefix, suffix: inForce.endsWith(suffix) ? '' : suffix };
}
