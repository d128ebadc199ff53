import { groupBy } from '../../lib/core/model/collections.ts';
import { namedChange } from '../../lib/core/orders/outcome-events.ts';
import { EVERY_VERSION } from '../../lib/core/orders/retry.ts';
import { act } from '../../lib/flows/actions/act.ts';
import { retryOnServer } from '../server/commands.ts';
import { openServer } from '../server/open.ts';
import { print, printable, printJson, progress } from '../terminal.ts';
import { actionCommand } from './command.ts';
import { openPlace, STACK_IS_LOOKING } from './places.ts';
import { whoAndWhy, type ActionOptions } from './request.ts';

/** It lifts the holds in every instance that has the Application, and leaves the write to the next check. */
export async function retryCommand(name: string, options: ActionOptions): Promise<number> {
  if (options.dryRun ?? options.seen) return actionCommand('retry', { name }, options);
  const server = openServer(options);
  if (server) return retryOnServer(server, name, options);
  const { context, known: statuses } = await openPlace('retry', { name }, options);
  const outcomes = await Promise.all(
    [...groupBy(statuses, ({ instance }) => instance).values()].map(([{ instance, application }]) =>
      act(context, 'retry', { instance, application, ...whoAndWhy(options) }, statuses),
    ),
  );
  const changes = outcomes.flatMap((outcome) => outcome.changes);
  progress('');

  if (options.json) {
    const lifted = changes
      .map(namedChange)
      .map((change) => ({ ...change, version: change.version ?? EVERY_VERSION }));
    printJson({ lifted });
  } else if (changes.length === 0)
    print(`${outcomes[0]?.message} "tagwire explain ${name}" tells why it is where it is.`);
  else {
    print(...changes.map(({ message }) => printable(message)));
    print(options.stack ? STACK_IS_LOOKING : `The next sweep takes it up: tagwire sweep --app ${name}`);
  }
  return 0;
}
