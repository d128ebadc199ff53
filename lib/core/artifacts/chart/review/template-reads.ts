import { startsWith } from '../../../edits/tree.ts';
import { mappingAt, type HelmValues } from './helm-values.ts';

/** Which values the text of templates reads. Nothing is rendered, so what is in doubt counts as read. */

interface Reference {
  path: string[];
  /** `whole` is printed or walked as it is, `tested` only decides an `if`, and `named` gets another name, as by `with`. */
  use: 'whole' | 'tested' | 'named';
}

export interface TemplateReads {
  references: Reference[];
  /** The fields that are taken from something other than `.Values`, as in `.tag`, `$image.tag` or `"tag"`. */
  fields: Set<string>;
}

const VALUES = /(?:\.Values\b|\b(?:index|get) [$.]+ "Values")((?:\)?\.\w+)*)((?:\)? +"[^"\n]{1,200}")*)/g;
const TAKES_ALL = /\b(?:to\w*(?:Yaml|Json|Toml)\w*|range|keys|values|dig|pluck)\b|tplvalues|[Rr]ender/;
const TAKES_DOT =
  /\b(?:to\w*(?:Yaml|Json|Toml)\w*|range(?: [^=]{1,80}=)?|omit) \(?\.(?!\w)|(?:^|[\s(])\. *\|/;
const ACTIONS_AHEAD = 8;

function actionsOf(text: string): string[] {
  const actions = text
    .split('{{')
    .slice(1)
    .map((part) => part.split('}}', 1)[0] ?? '');
  return actions
    .map((action) => action.replaceAll(/^-|-$/g, '').replaceAll(/\s+/g, ' ').trim())
    .filter((action) => !action.startsWith('/*'));
}

function useIn(actions: readonly string[], index: number): Reference['use'] {
  const action = actions[index] ?? '';
  if (TAKES_ALL.test(action.replaceAll(/\.\w+/g, (field) => (/render|tplvalues/i.test(field) ? field : ''))))
    return 'whole';
  if (/^(?:else )?if\b/.test(action) && !/\b(?:include|hasKey)\b/.test(action)) return 'tested';
  const block = actions.slice(index + 1, index + 1 + ACTIONS_AHEAD);
  const end = block.findIndex((next) => /^(?:end|with)\b/.test(next));
  return /^(?:else )?with\b/.test(action) &&
    block.slice(0, end < 0 ? undefined : end).some((next) => TAKES_DOT.test(next))
    ? 'whole'
    : 'named';
}

/** Charts test a value that they have given up, only to fail with a hint. That does not read it. */
const isRefusal = (action: string, next = ''): boolean =>
  /^(?:else )?(?:if|with) [$\w.()]+$/.test(action) && /^fail\b|\| ?fail$/.test(next);

export function templateReads(text: string): TemplateReads {
  const [actions, fields] = [actionsOf(text), new Set<string>()];
  const references = actions.flatMap((action, index) => {
    for (const [, field, quoted] of action
      .replaceAll(/\.Values(?:\.\w+)*/g, ' ')
      .matchAll(/\.(\w+)|"([\w./-]+)"/g))
      fields.add(field ?? quoted ?? '');
    if (isRefusal(action, actions[index + 1])) return [];
    const takesKeys = /\b(?:index|get)\b/.test(action);
    return [...action.matchAll(VALUES)].map(([, dotted = '', keys = '']) => ({
      path: [
        ...(dotted.replace(/\.AsMap$/, '').match(/\w+/g) ?? []),
        ...(takesKeys ? [...keys.matchAll(/"([^"]*)"/g)].map(([, key = '']) => key) : []),
      ],
      use: useIn(actions, index),
    }));
  });
  const distinct = new Map(references.map((one) => [JSON.stringify(one), one]));
  return { references: [...distinct.values()], fields };
}

/** A map under another name is passed on whole, unless the templates are seen to pick the chart's own keys out of it. */
export function readsValue(
  { references, fields }: TemplateReads,
  defaults: HelmValues,
  path: readonly string[],
): boolean {
  return references.some(({ path: read, use }) => {
    if (startsWith(read, path)) return true;
    if (!startsWith(path, read) || use === 'tested') return false;
    if (use === 'whole') return true;
    for (let depth = read.length; depth < path.length; depth++) {
      const isPickedApart = Object.keys(mappingAt(defaults, path.slice(0, depth))).some((key) =>
        fields.has(key),
      );
      if (!fields.has(path[depth] ?? '')) return !isPickedApart && depth > 0;
    }
    return true;
  });
}
