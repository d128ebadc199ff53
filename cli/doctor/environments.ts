import type { Config } from '../../lib/config/schema.ts';
import type { ApplicationSummary } from '../../lib/core/model/application.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import { plural } from '../../lib/core/model/words.ts';
import type { Check } from './check.ts';

/** A slip in `match` leaves a whole environment without its gates, and nothing else would tell. */
export function checkEnvironments(
  { environments, unselected }: Config,
  apps: readonly ApplicationSummary[],
): Check[] {
  const members = groupBy(apps, ({ environment }) => environment);
  return environments.flatMap(({ name, require }): Check[] => {
    const [topic, count] = [{ area: 'environment', subject: name } as const, members.get(name)?.length];
    if (count) return [{ ...topic, status: 'ok', message: `Has ${plural(count, 'Application')}.` }];
    const message = `No Application is in it${require ? ', so its required gates hold for none' : ''}.`;
    return unselected?.length
      ? []
      : [
          {
            ...topic,
            status: 'warning',
            message,
            fix: 'Correct its "match", unless it is meant to be empty.',
          },
        ];
  });
}
