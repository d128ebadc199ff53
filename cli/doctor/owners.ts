import pLimit from 'p-limit';
import { keyOf } from '../../lib/core/model/application.ts';
import { unique } from '../../lib/core/model/collections.ts';
import { possibleParentOf } from '../../lib/core/model/owner.ts';
import type { Instance } from '../../lib/core/model/ports/access.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import type { Context } from '../../lib/flows/context.ts';
import { inspectByName } from '../../lib/flows/read/inspect.ts';
import { warnOfOwner } from '../../lib/flows/read/owners.ts';
import { failure, type Check } from './check.ts';

const AT_ONCE = 16;

/** Warns of each owner that would undo a patch. Only Applications that may have one are read again. */
export async function checkOwners(
  context: Context,
  instance: Instance,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const owned = subjects.filter(
    ({ app, where }) => where.kind === 'spec' && (app.owner ?? possibleParentOf(app, instance.namespace)),
  );

  async function checksOf(key: string): Promise<Check[]> {
    const { watches } = await inspectByName(context, instance, key);
    const warnings = await Promise.all(watches.map((watch) => warnOfOwner(context, watch)));
    return warnings.flatMap((warning): Check[] => {
      if (!warning) return [];
      const { owner, message, fix } = warning;
      return [{ area: 'application', subject: owner, status: 'warning', message, fix, applications: [key] }];
    });
  }

  const checks = await pLimit(AT_ONCE).map(unique(owned.map(({ app }) => keyOf(app))), (key) =>
    checksOf(key).catch((error: unknown) => failure({ area: 'application', subject: key }, error, 'warning')),
  );
  return checks.flat();
}
