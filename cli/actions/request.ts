import { userInfo } from 'node:os';
import type { ActionRequest } from '../../lib/flows/actions/act.ts';
import type { ActionChange } from '../../lib/flows/actions/action.ts';
import { checkMessagesFor } from '../../lib/core/model/check-messages.ts';
import { ENVIRONMENT } from '../../lib/runtime/platform.ts';
import type { CommonOptions } from '../options.ts';

export interface ActionOptions extends CommonOptions {
  reason?: string;
  all?: boolean;
}

/** An action's arguments. Without a name it is for every Application. */
export interface TypedAction extends Pick<ActionRequest, 'alias' | 'version'> {
  name?: string;
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

export const whoAndWhy = ({ reason }: ActionOptions): Pick<ActionRequest, 'actor' | 'note'> => ({
  actor: ENVIRONMENT.TAGWIRE_ACTOR?.trim() || loginName(),
  note: reason,
});

/** Has the stack check what an action changed. */
export async function askStack(stack: string, changes: readonly ActionChange[], at: number): Promise<void> {
  const queues = await (await import('../../lib/runtime/aws/stack.ts')).openStackQueues(stack);
  await queues.check(
    checkMessagesFor(
      changes.map(({ watch }) => watch),
      at,
    ),
  );
}

export const STACK_IS_LOOKING = 'The stack is looking at it now.';
