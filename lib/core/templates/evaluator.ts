import { nearest } from '../model/words.ts';
import { BUILTINS } from './functions.ts';
import type { Command, Operand, Pipeline } from './pipeline.ts';
import { bounded, OutOfRange, show, TemplateError, typeOf, type Value } from './values.ts';

const CHARACTERS_PER_STEP = 16;

/** The variables in sight, innermost last. Dot is one of them. */
export type Variables = Map<string, Value>[];

function fieldOf(value: Value, name: string): Value {
  if (value === undefined) return undefined;
  if (value instanceof Map) return value.get(name);
  if (typeof value !== 'object' || Array.isArray(value)) {
    throw new TemplateError(`a ${typeOf(value)} has no field .${name}`);
  }
  if (Object.hasOwn(value, name)) return value[name];
  // An abbreviation begins as the field does, though another may be nearer.
  const alike = Object.keys(value).filter((key) => key.startsWith(name.slice(0, 4)));
  const guess = nearest(name, alike) ?? nearest(name, Object.keys(value));
  throw new TemplateError(`there is no field .${name} here (did you mean .${guess}?)`);
}

function holderOf(scope: Variables, name: string): Map<string, Value> {
  const holder = scope.findLast((variables) => variables.has(name));
  if (!holder) throw new TemplateError(`the variable ${name} is not declared`);
  return holder;
}

/** Gives the pipeline's variables their values: the last one gets the last value. */
export function bind(scope: Variables, { variables, assigns }: Pipeline, values: Value[]): void {
  if (variables.length > values.length) throw new TemplateError('only "range" can set two variables');
  variables.forEach((name, at) => {
    (assigns ? holderOf(scope, name) : scope.at(-1))?.set(name, values.at(at - variables.length));
  });
}

/** Works out the values of pipelines, within a budget of steps. */
export class TemplateEvaluator {
  readonly #validating: boolean;
  readonly #maxSteps: number;
  #steps = 0;

  constructor(validating: boolean, maxSteps: number) {
    this.#maxSteps = maxSteps;
    this.#validating = validating;
  }

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > this.#maxSteps) throw new TemplateError(`it takes more than ${this.#maxSteps} steps`);
  }

  /** The value, without setting the pipeline's variables. */
  peek({ commands }: Pipeline, scope: Variables): Value {
    let piped: Value[] = [];
    for (const command of commands) piped = [this.#command(command, piped, scope)];
    return piped[0];
  }

  run(pipeline: Pipeline, scope: Variables): Value {
    const value = this.peek(pipeline, scope);
    bind(scope, pipeline, [value]);
    return value;
  }

  #command([first, ...operands]: Command, piped: Value[], scope: Variables): Value {
    if (first.kind === 'function') return this.#call(first.name, operands, piped, scope);
    if (operands.length + piped.length > 0) throw new TemplateError('only a function can take arguments');
    return this.#operand(first, scope);
  }

  #operand(operand: Operand, scope: Variables): Value {
    if (operand.kind === 'function') return this.#call(operand.name, [], [], scope);
    const value = operand.kind === 'literal' ? operand.value : this.#chain(operand, scope);
    this.spend(1 + show(value).length / CHARACTERS_PER_STEP);
    return value;
  }

  #chain(operand: Extract<Operand, { fields: string[] }>, scope: Variables): Value {
    this.spend(operand.fields.length);
    const start =
      operand.kind === 'group'
        ? this.run(operand.pipeline, scope)
        : holderOf(scope, operand.name).get(operand.name);
    const value = operand.fields.reduce(fieldOf, start);
    // A label that the sample lacks would be text.
    return this.#validating ? (value ?? '') : value;
  }

  #call(name: string, operands: Operand[], piped: Value[], scope: Variables): Value {
    const builtin = BUILTINS.get(name);
    const count = operands.length + piped.length;
    if (!builtin || count < builtin.takes[0] || count > builtin.takes[1]) {
      throw new TemplateError(`"${name}" cannot take ${count} arguments`);
    }
    const values: Value[] = [];
    for (const operand of operands) {
      values.push(this.#operand(operand, scope));
      if (builtin.stopsAt?.(values.at(-1))) return values.at(-1);
    }
    try {
      const result = builtin.call([...values, ...piped]);
      this.spend(1 + (typeof result === 'string' ? bounded(result).length / CHARACTERS_PER_STEP : 0));
      return result;
    } catch (error) {
      if (this.#validating && error instanceof OutOfRange) return error.instead;
      throw error;
    }
  }
}
