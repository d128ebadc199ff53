import { invalidSettings } from '../model/fault.ts';
import { parse } from './parser.ts';
import { render } from './render.ts';
import { bounded, TemplateError, type Struct } from './values.ts';

// Far more than any message needs, and little enough to end within a moment.
const MAX_STEPS = 200_000;

/** A template in the language of Go's text/template. Both methods fail with `invalid-settings`. */
export interface Template {
  /** `onOutput` may replace what each action prints. */
  render(data: Struct, onOutput?: (text: string) => string): string;
  /** Fails on a mistake that any data of this shape could reach, such as a mistyped field. */
  validate(sample: Struct): void;
}

/** `what` names the template in messages. Fails with `invalid-settings`. */
export function parseTemplate(text: string, what = 'The template', maxSteps = MAX_STEPS): Template {
  function attempt<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      throw invalidSettings(`${what} cannot be rendered: ${error.message}. Correct it.`);
    }
  }
  const program = attempt(() => parse(bounded(text)));
  return {
    render: (data, onOutput) => attempt(() => render(program, data, false, maxSteps, onOutput)),
    validate: (sample) => void attempt(() => render(program, sample, true, maxSteps)),
  };
}
