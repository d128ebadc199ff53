import { unique } from '../model/collections.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import type { VersionRecord } from '../model/record.ts';

/** Whether the ledger's digest for a version is missing, or is not what its pods reported. */
export const isDigestInDoubt = ({ version, digest, ranDigests = [] }: VersionRecord): boolean =>
  !version.digest && (!digest || ranDigests.some((ran) => ran !== digest));

/** The image that ran under a tag. Pods report an index or one of its platforms' images, and the tag may have moved since. */
export async function digestThatRan(
  { version: { tag = '' }, digest, ranDigests = [] }: VersionRecord,
  catalog: Catalog,
): Promise<string | undefined> {
  for (const candidate of unique([digest, await catalog.confirm(tag)])) {
    const others = ranDigests.filter((ran) => ran !== candidate);
    const parts = candidate && others.length > 0 ? await catalog.partsOf?.(candidate) : [];
    if (candidate && others.every((ran) => parts?.includes(ran))) return candidate;
  }
  return ranDigests.length === 1 ? ranDigests[0] : undefined;
}
