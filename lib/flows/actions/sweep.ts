import { randomUUID } from 'node:crypto';
import type { Attribution } from '../../core/model/attribution.ts';
import { MESSAGE_VERSION } from '../../core/model/messages.ts';
import { plural } from '../../core/model/words.ts';
import { askedChecks, type OneApplication } from '../asked-checks.ts';
import type { Context } from '../context.ts';
import type { ActionContext } from './action.ts';
import { recordActivity } from './activity.ts';

/** Queues a check of these Applications, or with none given a whole sweep, which also finds new ones. */
export async function askForSweep(
  context: ActionContext & Pick<Context, 'queues'>,
  targets: readonly OneApplication[] | undefined,
  by: Attribution,
): Promise<string> {
  const { at } = by;
  const named = new Map(
    targets?.map(({ instance, application }) => [`${instance}/${application}`, { instance, application }]),
  );
  const [only] = named.size === 1 ? named.values() : [];
  const what = only?.application ?? plural(named.size, 'Application');
  const message = targets ? `A check of ${what} is queued.` : 'A sweep of every Application is queued.';
  await context.queues.check(
    targets
      ? askedChecks(targets, at)
      : [{ v: MESSAGE_VERSION, kind: 'sweep', id: randomUUID(), at, attempt: 0 }],
  );
  await recordActivity(context, {
    action: 'sweep',
    ...only,
    ...by,
    message,
  });
  return message;
}
