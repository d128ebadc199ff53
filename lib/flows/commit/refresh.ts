import { keyOf } from '../../core/model/application.ts';
import { fingerprint, groupBy, remember } from '../../core/model/collections.ts';
import { formatOwner } from '../../core/model/owner.ts';
import type { Watch } from '../../core/model/watch.ts';
import { bestEffort, type Context } from '../context.ts';
import type { InspectedWatch } from '../read/inspect.ts';
import { findOwners, type FoundOwner } from '../read/owners.ts';

/** Asks Argo CD to read git now, once for each Application. */
export async function refreshApplications(
  context: Context,
  watches: readonly Pick<InspectedWatch, 'instance' | 'application'>[],
): Promise<void> {
  const byApplication = groupBy(
    watches,
    ({ instance, application }) => `${instance.name}/${keyOf(application.metadata)}`,
  );
  await Promise.all(
    [...byApplication.values()].map(([{ instance, application }]) =>
      bestEffort(
        context,
        `ask Argo CD to refresh ${application.metadata.name}`,
        instance.argocd.refresh(application),
      ),
    ),
  );
}

/** Whether the file that is written may be read by the Application's owner, and not by the Application itself. */
const isOwnersFile = ({ writeBack }: Watch): boolean =>
  writeBack.method === 'git' && ['application', 'yaml'].includes(writeBack.target?.kind ?? '');

type Committed = Pick<InspectedWatch, 'instance' | 'application'> & { watch: Watch };

/** Each owner once. It may be any of an Application's owners that reads the file, so all are asked. */
async function refreshOwners(
  context: Context,
  watches: readonly Committed[],
  isAsked: (found: FoundOwner) => boolean = () => true,
): Promise<void> {
  const asked = new Map<string, Promise<void>>();
  async function refreshFor({ instance, application }: Committed): Promise<void> {
    for (const { owner } of (await findOwners(instance, application.metadata)).filter(isAsked)) {
      await remember(asked, fingerprint(instance.name, owner), () =>
        bestEffort(
          context,
          `ask Argo CD to refresh ${formatOwner(owner)}`,
          instance.argocd.refreshOwner(owner),
        ),
      );
    }
  }
  await Promise.all(
    watches
      .filter(({ watch }) => isOwnersFile(watch))
      .map((one) =>
        bestEffort(context, `find the owner of ${one.application.metadata.name}`, refreshFor(one)),
      ),
  );
}

/** Asks whatever reads the files of a commit to read git now. */
export async function refreshAfterCommit(context: Context, watches: readonly Committed[]): Promise<void> {
  // Owners go first, since a change to an Application starts a pass of its ApplicationSet.
  await refreshOwners(context, watches);
  await refreshApplications(context, watches);
}

/** A pass of an ApplicationSet that is already under way can clear a request to refresh without reading git. */
export const refreshSetsAgain = (context: Context, watches: readonly InspectedWatch[]): Promise<void> =>
  refreshOwners(
    context,
    watches.map((one) => ({ ...one, watch: one.subject.watch })),
    ({ owner, resource }) => owner.kind === 'ApplicationSet' && !!resource,
  );
