import { bind, TemplateEvaluator, type Variables } from './evaluator.ts';
import type { TemplateBlock, Node, Program } from './parser.ts';
import { MAX_NESTING } from './pipeline.ts';
import {
  bounded,
  isTrue,
  NO_VALUE,
  show,
  sortedEntries,
  TemplateError,
  typeOf,
  type Value,
} from './values.ts';

type Jump = 'break' | 'continue' | undefined;

const rootScope = (data: Value): Variables => [new Map(Object.entries({ '.': data, $: data }))];
const withDot = (scope: Variables, dot: Value): Variables => [...scope, new Map([['.', dot]])];

function* entriesOf(value: Value): Generator<[Value, Value]> {
  if (Array.isArray(value)) yield* value.entries();
  else if (value instanceof Map) yield* sortedEntries(value);
  else if (typeOf(value) === 'int') for (let at = 0; at < Number(value); at++) yield [at, at];
  else if (value !== undefined) throw new TemplateError(`"range" cannot go over a ${typeOf(value)}`);
}

/** Validation takes both arms of every block, to find mistakes that only other data would reach. */
export function render(
  { nodes, definitions }: Program,
  data: Value,
  validating: boolean,
  maxSteps: number,
  onOutput: (text: string) => string = String,
): string {
  const evaluator = new TemplateEvaluator(validating, maxSteps);
  let output = '';
  let depth = 0;

  function walk(list: Node[], outer: Variables): Jump {
    if (++depth > 2 * MAX_NESTING) throw new TemplateError('its templates call each other too deeply');
    const scope = [...outer, new Map<string, Value>()];
    let jump: Jump;
    evaluator.spend(1);
    for (const node of list) {
      evaluator.spend(1);
      jump = visit(node, scope);
      if (jump && !validating) break;
    }
    depth -= 1;
    return validating ? undefined : jump;
  }

  function loop({ pipeline, body, otherwise }: TemplateBlock, scope: Variables): Jump {
    let empty = true;
    const collection = evaluator.peek(pipeline, scope);
    for (const entry of entriesOf(collection)) {
      empty = false;
      bind(scope, pipeline, entry);
      if (walk(body, withDot(scope, entry[1])) === 'break') break;
    }
    if (!empty && !validating) return undefined;
    bind(scope, pipeline, [collection, collection]);
    return walk(otherwise, scope);
  }

  function choose({ kind, pipeline, body, otherwise }: TemplateBlock, scope: Variables): Jump {
    const value = evaluator.run(pipeline, scope);
    const inner = kind === 'with' ? withDot(scope, value) : scope;
    if (!validating) return isTrue(value) ? walk(body, inner) : walk(otherwise, scope);
    walk(body, inner);
    return walk(otherwise, scope);
  }

  function visit(node: Node, scope: Variables): Jump {
    switch (node.kind) {
      case 'text':
        output = bounded(output + node.text);
        return undefined;
      case 'output': {
        const value = evaluator.run(node.pipeline, scope);
        if (node.pipeline.variables.length === 0)
          output = bounded(output + onOutput(show(value ?? NO_VALUE)));
        return undefined;
      }
      case 'template': {
        const called = definitions.get(node.name);
        if (!called) throw new TemplateError(`no template "${node.name}" is defined`);
        return walk(called, rootScope(node.pipeline && evaluator.run(node.pipeline, scope)));
      }
      case 'range':
        return loop(node, [...scope, new Map()]);
      case 'if':
      case 'with':
        return choose(node, [...scope, new Map()]);
      default:
        return node.kind;
    }
  }

  walk(nodes, rootScope(data));
  return output;
}
