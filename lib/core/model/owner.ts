import type { ApplicationId, ObjectMeta } from './application.ts';

/** What generates an Application, or applies it from git. */
export interface Owner extends ApplicationId {
  kind: string;
}

/** The parts of an ApplicationSet, or of a parent Application, that tell what it does to its Applications. */
export interface OwnerResource {
  metadata: ObjectMeta;
  spec: {
    syncPolicy?: { applicationsSync?: string; syncOptions?: string[] };
    ignoreApplicationDifferences?: IgnoreRule[];
    ignoreDifferences?: IgnoreRule[];
  };
  status?: { resources?: { kind?: string; name?: string }[] };
}

export interface IgnoreRule {
  group?: string;
  kind?: string;
  name?: string;
  jsonPointers?: string[];
  jqPathExpressions?: string[];
  managedFieldsManagers?: string[];
}

const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const TRACKING_LABEL = 'argocd.argoproj.io/instance';
// Argo CD before 3.0 tracks by this label, but so does many a Helm chart.
const SHARED_LABEL = 'app.kubernetes.io/instance';

/** An id that names another object was copied, and Argo CD ignores it. */
function trackedBy({ namespace, name, annotations, labels }: ObjectMeta): string | undefined {
  const [parent, , object] = annotations?.[TRACKING_ID]?.split(':') ?? [];
  return object === `${namespace}/${name}` ? parent : labels?.[TRACKING_LABEL];
}

/** Argo CD writes `namespace_name` for an Application outside its own namespace. */
function parentNamed(text: string, argocdNamespace: string): Owner {
  const [name = '', namespace = argocdNamespace] = text.split('_').reverse();
  return { kind: 'Application', namespace, name };
}

/** The owner that an object's metadata names beyond doubt. */
export function ownerOf(metadata: ObjectMeta, argocdNamespace = metadata.namespace): Owner | undefined {
  const [reference] = metadata.ownerReferences ?? [];
  if (reference) return { kind: reference.kind, namespace: metadata.namespace, name: reference.name };
  const parent = trackedBy(metadata);
  return parent && parent !== metadata.name ? parentNamed(parent, argocdNamespace) : undefined;
}

/** An Application that may be the parent. It is only if it lists the object among its resources. */
export function possibleParentOf(
  { name, labels }: Pick<ObjectMeta, 'name' | 'labels'>,
  argocdNamespace: string,
): Owner | undefined {
  const parent = labels?.[SHARED_LABEL];
  return parent && parent !== name ? parentNamed(parent, argocdNamespace) : undefined;
}

export const formatOwner = ({ kind, name }: Owner): string => `${kind}/${name}`;

export const RESPECT_IGNORED = 'RespectIgnoreDifferences=true';

/** `field` is a JSON pointer, where it is known. */
export function ownerRemedy(kind: string, field = 'the field'): string {
  const inGit = 'Set write-back-method to "git"';
  if (kind === 'ApplicationSet')
    return `${inGit}, or list ${field} under ignoreApplicationDifferences on the ApplicationSet`;
  if (kind !== 'Application') return inGit;
  return `${inGit}, or list ${field} under ignoreDifferences on the parent and give it the sync option ${RESPECT_IGNORED}`;
}
