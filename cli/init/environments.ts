import { pairingOf } from '../../lib/core/promotion/pairing.ts';
import type { ApplicationSummary } from '../../lib/core/model/application.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import { ENVIRONMENT_LABELS, type EnvironmentMatch } from '../../lib/core/model/environment.ts';

/** Guesses a fleet's environments from the words in its labels and names. People review the guess, so it is only a comment. */

/** In the order of promotion, each with the words that mean it. */
const STAGES: Record<string, string[]> = {
  dev: ['dev', 'develop', 'development'],
  test: ['test', 'testing', 'qa'],
  staging: ['staging', 'stage', 'stg', 'uat', 'preprod'],
  production: ['production', 'prod', 'prd', 'live'],
};
const MAX_LISTED = 12;

function stageOf({ labels, name, project, namespace, destination }: ApplicationSummary): string | undefined {
  const texts = [
    ...ENVIRONMENT_LABELS.map((key) => labels[key]),
    name,
    destination.name,
    project,
    destination.namespace,
    namespace,
  ];
  const words = texts.flatMap(
    (text) =>
      text
        ?.toLowerCase()
        .replace(/(pre|non)-prod/, '$1prod')
        .split(/[^a-z]+/)
        .toReversed() ?? [],
  );
  return words.flatMap((word) => Object.keys(STAGES).filter((stage) => STAGES[stage]?.includes(word)))[0];
}

/** Those that a team cannot choose for itself come first. */
const LISTS: [keyof EnvironmentMatch, (app: ApplicationSummary) => string | undefined][] = [
  ['destinations', ({ destination }) => destination.name || destination.server],
  ['projects', ({ project }) => project],
  ['namespaces', ({ destination }) => destination.namespace],
];

/** What these Applications have, and none of the `others`. */
function matchOf(
  own: readonly ApplicationSummary[],
  others: readonly ApplicationSummary[],
): EnvironmentMatch | undefined {
  const exclusive = (read: (app: ApplicationSummary) => string | undefined): string[] => {
    const values = new Set(own.map(read));
    return values.has(undefined) || others.some((app) => values.has(read(app)))
      ? []
      : [...values].map(String).sort();
  };
  const lists = LISTS.map(([key, read]) => ({ key, values: exclusive(read) })).filter(
    ({ values }) => values.length > 0,
  );
  const labels = ENVIRONMENT_LABELS.map((key) => ({ key, values: exclusive((app) => app.labels[key]) }));
  const [short, label] = [
    lists.find(({ values }) => values.length <= MAX_LISTED),
    labels.find(({ values }) => values.length === 1),
  ];
  if (!short && label) return { labels: { [label.key]: String(label.values) } };
  const list = short ?? lists[0];
  return list && { [list.key]: list.values };
}

/** The first way by which each of these finds one of those. */
function pairByOf(
  own: readonly ApplicationSummary[],
  before: readonly ApplicationSummary[],
): string | undefined {
  const ways = ['project', 'namespace', 'label:app', 'label:app.kubernetes.io/name'];
  return ways.find((way) => {
    const known = new Set(before.map((app) => pairingOf(way, app)));
    return own.every((app) => pairingOf(way, app) !== undefined && known.has(pairingOf(way, app)));
  });
}

/** None unless at least two can be told apart. */
export function proposeEnvironments(apps: readonly ApplicationSummary[]): object[] {
  const byStage = groupBy(apps, stageOf);
  const found = Object.keys(STAGES).flatMap((name) => {
    const own = byStage.get(name);
    const others = [...byStage].flatMap(([stage, some]) => (stage && stage !== name ? some : []));
    const match = own && matchOf(own, others);
    return match ? { name, match, own } : [];
  });
  if (found.length < 2) return [];
  return found.map(({ name, match, own }, index) => {
    const before = found[index - 1];
    const pairBy = before && pairByOf(own, before.own);
    const gates =
      name === 'production' && before ? { soak: '30m', approval: 'minor', rollback: '15m' } : undefined;
    return {
      name,
      match,
      after: before?.name,
      pairBy: pairBy === 'project' ? undefined : pairBy,
      [gates && !match.labels ? 'require' : 'defaults']: gates ?? { rollback: '15m' },
    };
  });
}
