import type { Config } from '../../lib/config/schema.ts';
import { keyOf, type ApplicationSummary } from '../../lib/core/model/application.ts';
import { groupBy, unique } from '../../lib/core/model/collections.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import { plural } from '../../lib/core/model/words.ts';
import type { Survey } from '../../lib/flows/sweep/survey.ts';
import type { Check } from './check.ts';

function checkMembers({ environments, unselected }: Config, apps: readonly ApplicationSummary[]): Check[] {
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

/** Those that deploy an image of an environment with required gates, and so may have been meant to be in it. */
function checkOutsiders({ environments }: Config, subjects: readonly Subject[]): Check[] {
  const required = new Set(environments.flatMap(({ name, require }) => (require ? name : [])));
  const guarded = new Set(
    subjects.filter(({ app }) => required.has(app.environment ?? '')).map(({ watch }) => watch.repository),
  );
  const outsiders = subjects.filter(({ app, watch }) => !app.environment && guarded.has(watch.repository));
  if (outsiders.length === 0) return [];
  return [
    {
      area: 'environment',
      subject: 'none',
      status: 'warning',
      message:
        'These fit no environment and get no gates from one, though they deploy the same as an environment with required gates.',
      fix: 'Correct the "match" that should fit them. If they need no gates, list an environment with "match: {}" first.',
      applications: unique(outsiders.map(({ app }) => keyOf(app))),
    },
  ];
}

/** A slip in `match` leaves Applications without their gates, and nothing else would tell. */
export function checkEnvironments(config: Config, surveys: readonly Survey[]): Check[] {
  const apps = surveys.flatMap(({ known }) => [...known.values()].map(({ app }) => app));
  return [
    ...checkMembers(config, apps),
    ...checkOutsiders(
      config,
      surveys.flatMap(({ subjects }) => subjects),
    ),
  ];
}
