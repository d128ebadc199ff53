import type { ApplicationSummary } from '../model/application.ts';
import type { Environment } from '../model/environment.ts';
import type { After } from '../model/watch.ts';
import { excerpt } from '../model/words.ts';

/** Which Applications of the environment before it an Application is promoted from. */

const LABEL = 'label:';

/** What two Applications must have in common. Undefined if this one has none. */
export function pairingOf(
  pairBy: string,
  { project, destination, labels }: ApplicationSummary,
): string | undefined {
  if (pairBy.startsWith(LABEL)) return labels[pairBy.slice(LABEL.length)] || undefined;
  return pairBy === 'namespace' ? destination.namespace : project;
}

export function isPaired(
  { environment, pairBy }: After,
  own: ApplicationSummary,
  other: ApplicationSummary,
): boolean {
  const pairing = pairingOf(pairBy, own);
  return other.environment === environment && pairing !== undefined && pairing === pairingOf(pairBy, other);
}

/**
 * Whether the configuration itself shows that a paired Application is not another team's. A team could give itself
 * any label or namespace, and in another instance even a project's name may be somebody else's.
 */
export function isVouchedFor(
  { match }: Environment,
  own: ApplicationSummary,
  other: ApplicationSummary,
): boolean {
  const [only, ...more] = match.projects ?? [];
  if (only === other.project && more.length === 0) return true;
  return own.project === other.project && (!match.labels || !!match.instances);
}

/** Completes "has the same". */
export function describePairing(pairBy: string, app: ApplicationSummary): string {
  const what = pairBy === 'namespace' ? 'destination namespace' : pairBy.replace(LABEL, 'label ');
  const value = pairingOf(pairBy, app);
  return `${what} (${value === undefined ? 'this Application has none' : excerpt(value, 80)})`;
}
