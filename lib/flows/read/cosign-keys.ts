import type { Access } from '../../core/model/ports/access.ts';
import type { Subject } from '../../core/model/subject.ts';
import { cosignKeysOf } from '../../core/model/watch.ts';

/** A key that an environment requires is the operator's: tenancy does not apply, and no team's cluster is asked. */
export function readCosignKey(
  access: Access,
  { app, watch }: Pick<Subject, 'app' | 'watch'>,
  reference: string,
): Promise<string> {
  return access.secretValue(
    watch.rollout.environment?.cosignKeys?.includes(reference) ? undefined : app,
    reference,
  );
}

/** By reference. Undefined if no key is set. */
export async function readCosignKeys(
  access: Access,
  subject: Subject,
): Promise<Record<string, string> | undefined> {
  const keys = cosignKeysOf(subject.watch.rollout).map(
    async (key) => [key, await readCosignKey(access, subject, key)] as const,
  );
  return keys.length > 0 ? Object.fromEntries(await Promise.all(keys)) : undefined;
}
