import { currentEntry } from '../../core/ledger/versions.ts';
import type { Context } from '../context.ts';
import type { ChangedRecord } from '../store/ledger.ts';
import { RELEASES } from '../store/partitions.ts';
import type { WatchLedgerChange } from './reports.ts';
import { requeueApplications } from './requeue.ts';

/** Its target has another version than before. */
export const hasMoved = (changed: ChangedRecord | undefined): boolean =>
  !!changed?.before.versions.length && currentEntry(changed.before)?.id !== currentEntry(changed.after)?.id;

/** A member that has moved or has a verdict may make it another's turn, and changes what each of them shows. */
export async function wakeReleases(context: Context, changes: readonly WatchLedgerChange[]): Promise<void> {
  if (changes.length === 0 || !context.pace.requeues) return;
  const records = await context.store.get(
    RELEASES,
    changes.flatMap(({ releaseKey }) => releaseKey ?? []),
  );
  const members = changes.flatMap(({ watch, releaseKey = '' }) => [
    watch,
    ...(records
      .get(releaseKey)
      ?.run?.parts.map(({ application }) => ({ instance: watch.instance, application })) ?? []),
  ]);
  await requeueApplications(context, members);
}
