import { groupBy } from '../../lib/core/model/collections.ts';
import { act } from '../../lib/flows/actions/act.ts';
import { namedChange } from '../../lib/flows/actions/action.ts';
import { EVERY_VERSION } from '../../lib/flows/actions/retry.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { openSession } from '../options.ts';
import { pickRecorded } from '../recorded.ts';
import { retryOnServer } from '../server/commands.ts';
import { openServer } from '../server/open.ts';
import { print, printable, printJson } from '../terminal.ts';
import { askStack, STACK_IS_LOOKING, whoAndWhy, type ActionOptions } from './request.ts';

/** It lifts the holds in every instance that has the Application, and leaves the write to the next check. */
export async function retryCommand(name: string, options: ActionOptions): Promise<number> {
  const server = openServer(options);
  if (server) return retryOnServer(server, name, options);
  const { config, platform, openStore } = openSession(options);
  const context = { ...platform, ...(await openStore('write')) };
  const statuses = pickRecorded(await listStatuses(context.store), name, options, config);
  const outcomes = await Promise.all(
    [...groupBy(statuses, ({ instance }) => instance).values()].map(([{ instance, application }]) =>
      act(context, 'retry', { instance, application, ...whoAndWhy(options) }, statuses),
    ),
  );
  const changes = outcomes.flatMap((outcome) => outcome.changes);
  if (options.stack && changes.length > 0) await askStack(options.stack, changes, platform.clock.now());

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
