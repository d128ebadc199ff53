import type { ApplicationSummary } from './application.ts';
import { excerpt, nearest } from './words.ts';

/** Globs. An Application must fit each list that is given, and have every label. */
export interface EnvironmentMatch {
  instances?: string[];
  projects?: string[];
  /** The Application's own, or that of its destination. */
  namespaces?: string[];
  /** Clusters, by name or by server. */
  destinations?: string[];
  labels?: Record<string, string>;
}

/** An entry of `environments` in tagwire.yaml. */
export interface Environment {
  name: string;
  match: EnvironmentMatch;
  after?: string;
  /** `project`, `namespace` or `label:KEY`. */
  pairBy: string;
  /** By annotation key, as they would be written there. */
  defaults?: Partial<Record<string, string>>;
  require?: Partial<Record<string, string>>;
  window?: string;
  freeze?: string[];
}

/** What the environments mean for one Application. */
export interface Membership {
  environment: Environment;
  /** Those whose `require` holds for it: its own, and any that it could only have left by a name. */
  requiring: Environment[];
}

/** All that a cluster goes by. With `isPartial` the instance does not tell, so only what the Application wrote is known. */
export interface ClusterNames {
  names: string[];
  servers: string[];
  isPartial?: boolean;
}

export function noSuchEnvironment(name: string, environments: readonly Pick<Environment, 'name'>[]): string {
  const names = environments.map((one) => one.name);
  const guess = names.find((one) => one.startsWith(name) || name.startsWith(one)) ?? nearest(name, names);
  return `There is no environment "${excerpt(name, 80)}". ${guess ? `Did you mean "${guess}"?` : 'Declare it under "environments".'}`;
}

export const withEnvironment = (
  app: ApplicationSummary,
  membership: Membership | undefined,
): ApplicationSummary => (membership ? { ...app, environment: membership.environment.name } : app);

/** The labels that fleets commonly name an environment by. */
export const ENVIRONMENT_LABELS = ['environment', 'env', 'stage'];
