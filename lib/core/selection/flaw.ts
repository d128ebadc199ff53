import type { Catalog } from '../model/ports/catalog.ts';

/** Why a listed tag cannot be deployed, which only its manifest tells. It completes a sentence that starts with the tag. */
export async function flawOf(
  catalog: Catalog,
  tag: string,
  running: string | undefined,
): Promise<string | undefined> {
  return (
    (await catalog.whyOtherKind?.(tag, running)) ??
    ((await catalog.isDeprecated?.(tag)) ? 'is deprecated' : undefined)
  );
}
