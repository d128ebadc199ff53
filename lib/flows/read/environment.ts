import { matchesDestinations, membershipOf } from '../../core/environments/match.ts';
import type { ApplicationSummary } from '../../core/model/application.ts';
import type { Membership } from '../../core/model/environment.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Context } from '../context.ts';

/** The environment that an Application is in, if any. Clusters are read only where an environment goes by them. */
export async function readMembership(
  { config: { environments } }: Context,
  { name, access }: Instance,
  app: ApplicationSummary,
): Promise<Membership | undefined> {
  if (environments.length === 0) return undefined;
  const cluster = matchesDestinations(environments)
    ? await access.clusterNames(app.destination)
    : { names: [], servers: [] };
  return membershipOf(environments, name, app, cluster);
}
