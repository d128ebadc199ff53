import type { InstanceConfig } from '../lib/config/instances.ts';
import { idOf, keyOf, type OneApplication } from '../lib/core/model/application.ts';
import { unique } from '../lib/core/model/collections.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import { nearest } from '../lib/core/model/words.ts';
import type { Context } from '../lib/flows/context.ts';

/** What `[NS/]NAME` names, in each instance. A bare name means Argo CD's own namespace, or the only one that has it. */
export function pickApplication<T extends OneApplication>(
  known: readonly T[],
  written: string,
  { argocd }: { argocd: Pick<InstanceConfig, 'name' | 'namespace'>[] },
): T[] {
  const own = ({ instance, application }: T): boolean =>
    idOf(application).namespace === argocd.find(({ name }) => name === instance)?.namespace;
  const named = known.filter(
    ({ application }) => application === written || idOf(application).name === written,
  );
  const picked = named.some(own) ? named.filter(own) : named;

  const keys = unique(picked.map(({ application }) => application));
  if (keys.length > 1 && !named.some(own))
    throw new UsageError(`"${written}" could be ${keys.join(' or ')}. Add the namespace.`);
  if (picked.length > 0) return picked;

  const spelled = ({ application }: T): string =>
    written.includes('/') ? application : idOf(application).name;
  const guess = nearest(written, unique(known.map(spelled)));
  throw new UsageError(
    `No Application "${written}" is known. ${guess ? `Did you mean "${guess}"?` : 'Check the instance and its namespaces.'}`,
  );
}

/** Looks the name up in the instances. One that does not answer matters only if no other has the Application. */
export async function findApplication(context: Context, written: string): Promise<OneApplication[]> {
  const lists = await Promise.allSettled(
    context
      .openInstances()
      .map(async ({ name, argocd }) =>
        (await argocd.listMetadata()).map((metadata) => ({ instance: name, application: keyOf(metadata) })),
      ),
  );
  try {
    return pickApplication(
      lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : [])),
      written,
      context.config,
    );
  } catch (error) {
    throw lists.find((list) => list.status === 'rejected')?.reason ?? error;
  }
}
