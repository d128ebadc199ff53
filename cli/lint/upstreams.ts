import type { Environment } from '../../lib/core/model/environment.ts';
import { describePairing, pairingOf } from '../../lib/core/promotion/pairing.ts';
import type { ApplicationSummary } from '../../lib/core/model/application.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import type { After, UpstreamName, Watch } from '../../lib/core/model/watch.ts';
import { isSlipOf } from '../../lib/core/model/words.ts';
import { matchesSelector, parseSelector } from '../../lib/core/settings/label-selector.ts';
import type { LintFinding } from './files.ts';
import { findingOn, type LintedApplication } from './settings.ts';
import { isTemplate, mayBeFilledAs, TEMPLATE } from './templates.ts';

/** Warns of upstreams that none of the files has. They may stand in another repository, so this fails nothing. */

function mayBeNamed(
  { app }: LintedApplication,
  { namespace, name }: UpstreamName,
  own: ApplicationSummary,
): boolean {
  const wanted = namespace ?? own.namespace;
  return mayBeFilledAs(app.name, name) && (isTemplate(wanted) || mayBeFilledAs(app.namespace, wanted));
}

function mayBeSelected({ app, isPartial }: LintedApplication, text: string): boolean {
  const known = parseSelector(text).filter(({ key }) => !isTemplate(app.labels[key]));
  return isPartial || matchesSelector(known, app.labels);
}

function mayBePaired(
  other: LintedApplication,
  after: After,
  own: ApplicationSummary,
  { repository, kind }: Watch,
): boolean {
  const { app, mayBeAnywhere, watches } = other;
  const [ours, theirs] = [own, app].map((one) => pairingOf(after.pairBy, one));
  // What an Application without a list runs is not in its file, and every one has a revision.
  const mayHave =
    kind === 'revision' ||
    watches.length === 0 ||
    watches.some(
      ({ watch }) => watch.repository === repository || isTemplate([watch.repository, repository]),
    );
  return (
    (mayBeAnywhere || app.environment === after.environment) &&
    (isTemplate([ours, theirs]) || (!!ours && ours === theirs)) &&
    mayHave
  );
}

export function lintUpstreams(all: readonly LintedApplication[]): LintFinding[] {
  const byName = groupBy(all, ({ app }) => (isTemplate(app.name) ? TEMPLATE : app.name));
  const names = [...byName.keys()].filter((name) => name !== TEMPLATE);
  return all.flatMap((one) =>
    one.watches.flatMap(({ watch, origins }) => {
      const { from = [], selector, after } = watch.rollout.promotion ?? {};
      const warn = (key: string, message: string): LintFinding =>
        findingOn(one, origins[key], message, 'warning');
      const missing = from.filter(
        (name) =>
          ![...(byName.get(name.name) ?? []), ...(byName.get(TEMPLATE) ?? [])].some((other) =>
            mayBeNamed(other, name, one.app),
          ),
      );
      return [
        ...missing.map(({ namespace = one.app.namespace, name }) => {
          const guess = names.find((other) => other !== name && isSlipOf(name, other));
          return warn(
            'promote-from',
            `promote-from names ${namespace}/${name}, which none of these files has.${guess ? ` Did you mean "${guess}"?` : ''}`,
          );
        }),
        ...(selector && !all.some((other) => mayBeSelected(other, selector))
          ? [
              warn(
                'promote-from-selector',
                `promote-from-selector "${selector}" matches no Application in these files.`,
              ),
            ]
          : []),
        ...(after &&
        !one.mayBeAnywhere &&
        from.length === 0 &&
        !all.some((other) => mayBePaired(other, after, one.app, watch))
          ? [
              warn(
                'image',
                `No Application in these files is in the environment ${after.environment}, and has ${watch.name} and the same ${describePairing(after.pairBy, one.app)}. Without one, nothing is promoted. See "pairBy".`,
              ),
            ]
          : []),
      ];
    }),
  );
}

/** The files may be only a part of the fleet.  But where a required environment is empty and an Application is in none, `match` may have a slip. */
export function lintEnvironments(
  all: readonly LintedApplication[],
  environments: readonly Environment[],
): LintFinding[] {
  const firstIn = (name: string | undefined): LintedApplication | undefined =>
    all.find(({ app }) => name && app.environment === name);
  const outside = all.find(({ app, watches }) => !app.environment && watches.length > 0);
  if (!outside || all.some(({ mayBeAnywhere }) => mayBeAnywhere)) return [];
  return environments
    .filter(({ name, require }) => require && !firstIn(name))
    .map(({ name }) =>
      findingOn(
        outside,
        undefined,
        `This Application is in no environment, and none of these files has one in ${name}. Check that environment's "match".`,
        'warning',
      ),
    );
}
