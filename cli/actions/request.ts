import { userInfo } from 'node:os';
import type { OrderName } from '../../lib/core/model/journal.ts';
import type { OrderRequest } from '../../lib/core/model/order.ts';
import type { Result } from '../../lib/core/model/result.ts';
import { EVERYTHING } from '../../lib/core/model/watch-id.ts';
import { ENVIRONMENT } from '../../lib/runtime/platform.ts';
import type { CommonOptions } from '../options.ts';
import { print, printable, printJson } from '../terminal.ts';

export interface ActionOptions extends CommonOptions {
  reason?: string;
  all?: boolean;
  environment?: string;
  dryRun?: boolean;
  seen?: string;
  override?: boolean;
  untilNewer?: boolean;
  from?: string;
}

/** An action's arguments. Without a name it is for every Application. */
export interface TypedAction extends Pick<OrderRequest, 'alias' | 'image' | 'version' | 'verdict'> {
  name?: string;
}

/** The answer to an order, wherever it was given. */
export interface GivenOrder {
  changed: boolean;
  message: string;
  effects?: string[];
  /** The value for `--seen`, after a dry run. */
  seen?: string;
  /** On a local store: the results of the checks that ran here. */
  results: Result[];
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

export const whoAndWhy = ({ reason }: ActionOptions): Pick<OrderRequest, 'actor' | 'note'> => ({
  actor: ENVIRONMENT.TAGWIRE_ACTOR?.trim() || loginName(),
  note: reason,
});

export function typedRequest(
  { name: _name, ...typed }: TypedAction,
  application: string | undefined,
  options: ActionOptions,
): OrderRequest {
  const { instance, environment, seen, override, untilNewer } = options;
  return {
    ...typed,
    application: application ?? EVERYTHING,
    instance,
    environment,
    seen,
    override,
    untilNewer,
    ...whoAndWhy(options),
  };
}

export function printPreview(
  action: OrderName,
  { message, effects = [] }: { message: string; effects?: string[] },
  seen: string | undefined,
  json?: boolean,
): number {
  if (json) printJson({ action, changed: false, message, effects, seen, results: [] });
  else
    print(
      'A dry run: nothing is stored. The order would be answered like this.',
      '',
      ...[...message.split('\n'), ...effects].map(printable),
      ...(seen ? ['', `To give it only while nothing has changed, add --seen ${seen}`] : []),
    );
  return 0;
}
