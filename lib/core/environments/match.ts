import type { ApplicationSummary } from '../model/application.ts';
import { oncePer } from '../model/collections.ts';
import type { ClusterNames, Environment, EnvironmentMatch, Membership } from '../model/environment.ts';
import { Fault } from '../model/fault.ts';
import { anyOf } from '../model/glob.ts';
import { excerpt } from '../model/words.ts';

/** Which environment an Application is in. */

/** One way to read where an Application is. */
interface Reading {
  instance: string;
  project: string;
  namespaces: string[];
  destinations: string[];
  labels: Record<string, string>;
}

const LISTS = ['instances', 'projects', 'namespaces', 'destinations'] as const;

const isServer = (text: string): boolean => text.includes('://');
const matcherOf = oncePer((patterns: string[]) => anyOf(patterns.map((one) => one.replace(/\/+$/, ''))));

function fits(match: EnvironmentMatch, { instance, project, labels, ...others }: Reading): boolean {
  const values = { instances: [instance], projects: [project], ...others };
  return (
    LISTS.every((list) => !match[list] || values[list].some(matcherOf(match[list]))) &&
    Object.entries(match.labels ?? {}).every(([key, value]) => labels[key] === value)
  );
}

export const matchesDestinations = (environments: readonly Environment[]): boolean =>
  environments.some(({ match }) => match.destinations);

/** A gate that cannot be read is shut, so a cluster that may have a required environment's name stops the Application. */
function assertNoDoubt(environments: readonly Environment[], written: Reading): void {
  const [destination = ''] = written.destinations;
  if (environments.some(({ match }) => match.destinations && matcherOf(match.destinations)(destination)))
    return;
  const doubted = environments.find(
    ({ require, match: { destinations, ...others } }) =>
      require &&
      destinations?.every((one) => isServer(one) !== isServer(destination)) &&
      fits(others, written),
  );
  if (!doubted) return;
  const [known, lacking] = isServer(destination) ? ['server', 'name'] : ['name', 'server'];
  throw new Fault(
    'cluster-unknown',
    `The ${lacking} of the cluster ${excerpt(destination, 120)} cannot be read, so it may be in the environment ${doubted.name}. List that ${known} under "destinations" of its own environment, or give spec.destination a ${lacking}.`,
  );
}

/**
 * The last environment that matches. A team chooses its labels, its destination's namespace and the name by which it
 * calls a cluster, so none of those takes it out of an environment with `require`.
 */
export function membershipOf(
  environments: readonly Environment[],
  instance: string,
  { project, namespace, destination, labels }: ApplicationSummary,
  { names, servers, isPartial }: ClusterNames,
): Membership | undefined {
  const namespaces = [namespace, destination.namespace ?? namespace];
  const written = { instance, project, namespaces, labels, destinations: [...names, ...servers] };
  if (isPartial) assertNoDoubt(environments, written);
  const lastFor = (reading: Reading): Environment | undefined =>
    environments.findLast(({ match }) => fits(match, reading));
  const byName = names.length > 1 ? names.map((name) => [name, ...servers]) : [written.destinations];
  const others = byName.flatMap((destinations) =>
    [namespaces, [namespace]].map((some) =>
      lastFor({ ...written, destinations, namespaces: some, labels: {} }),
    ),
  );
  const requiring = environments.filter((one) => one.require && others.includes(one));
  const environment = requiring.at(-1) ?? lastFor(written);
  return environment && { environment, requiring };
}
