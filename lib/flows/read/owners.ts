import { ownerWarning, type OwnerWarning } from '../../core/edits/owner-undo.ts';
import { patchedFields } from '../../core/watches/patch.ts';
import type { ObjectMeta } from '../../core/model/application.ts';
import { ownerOf, possibleParentOf, type Owner, type OwnerResource } from '../../core/model/owner.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Context } from '../context.ts';
import type { InspectedWatch } from './inspect.ts';

/** An ApplicationSet under a parent Application, which has a parent itself. */
const OWNERS_FOLLOWED = 3;

export interface FoundOwner {
  owner: Owner;
  /** Undefined if it cannot be read. */
  resource?: OwnerResource;
}

/** The owner of an Application or an ApplicationSet. A parent that does not list it is none. */
export async function findOwner(
  { argocd, namespace }: Instance,
  metadata: ObjectMeta,
): Promise<FoundOwner | undefined> {
  const named = ownerOf(metadata, namespace);
  const owner = named ?? possibleParentOf(metadata, namespace);
  if (!owner) return undefined;

  const resource = await argocd.getOwner(owner);
  if (!resource) return named && { owner };
  const isListed = resource.status?.resources?.some(
    ({ kind, name }) => name === metadata.name && kind?.startsWith('Application'),
  );
  return owner.kind !== 'Application' || isListed ? { owner, resource } : undefined;
}

/** The owner, its owner, and so on, as far as they can be read. */
export async function findOwners(
  instance: Instance,
  metadata: ObjectMeta,
  most = OWNERS_FOLLOWED,
): Promise<FoundOwner[]> {
  const found = most > 0 ? await findOwner(instance, metadata) : undefined;
  if (!found?.resource) return found ? [found] : [];
  return [found, ...(await findOwners(instance, found.resource.metadata, most - 1))];
}

/** Set if the watch is patched, and the Application's owner would undo that. */
export async function warnOfOwner(
  { naming }: Context,
  { instance, application, subject, target }: InspectedWatch,
): Promise<OwnerWarning | undefined> {
  const found = target.kind === 'spec' ? await findOwner(instance, application.metadata) : undefined;
  if (!found) return undefined;
  const fields = patchedFields(application, subject.watch, { argocdNamespace: instance.namespace, naming });
  return ownerWarning(application, fields, found.owner, found.resource);
}
