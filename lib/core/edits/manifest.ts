import type { ApplicationId } from '../model/application.ts';
import type { Path } from '../model/change.ts';
import { groupBy, oncePer } from '../model/collections.ts';
import { listAt, textAt, valueAt } from './tree.ts';
import type { YamlFile } from './yaml/file.ts';

/** An Application's manifest in a file: in which document, and where in it. */
export interface ManifestLocation {
  document: number;
  at: Path;
  data: unknown;
}

/** Other projects have a kind of that name too. */
function isApplication(data: unknown): boolean {
  const [group] = (textAt(data, ['apiVersion']) ?? 'argoproj.io').split('/');
  return group === 'argoproj.io' && textAt(data, ['kind']) === 'Application';
}

const manifestsByName = oncePer((documents: YamlFile['documents']) => {
  const objects = documents.flatMap(({ data }, document): ManifestLocation[] => {
    const items = textAt(data, ['kind'])?.endsWith('List') ? listAt(data, ['items']) : undefined;
    const places: Path[] = items?.map((_, index) => ['items', index]) ?? [[]];
    return places.map((at) => ({ document, at, data: valueAt(data, at) }));
  });
  return groupBy(
    objects.filter(({ data }) => isApplication(data)),
    ({ data }) => textAt(data, ['metadata', 'name']),
  );
});

/** Looks through every document, and the items of a list. One that leaves out its namespace fits any. */
export function findManifest(
  { documents }: YamlFile,
  { namespace, name }: ApplicationId,
): ManifestLocation | undefined {
  const named: ManifestLocation[] = manifestsByName(documents).get(name) ?? [];
  const namespaceOf = ({ data }: ManifestLocation): string | undefined =>
    textAt(data, ['metadata', 'namespace']);
  return (
    named.find((manifest) => namespaceOf(manifest) === namespace) ??
    named.find((manifest) => !namespaceOf(manifest))
  );
}
