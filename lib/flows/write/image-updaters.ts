import { currentEntry } from '../../core/ledger/versions.ts';
import { groupBy } from '../../core/model/collections.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { Context } from '../context.ts';
import { updateImageUpdaterStatus } from '../updater-status.ts';
import type { Update } from './update.ts';

/** Adds the versions that have reached their targets to the status of the ImageUpdater resources that asked for them. */
export async function reportToImageUpdaters(context: Context, updates: readonly Update[]): Promise<void> {
  const claims = updates.flatMap(({ instance, updaters, watch: { alias, name: image }, stored, record }) => {
    const entry = currentEntry(record);
    if (!entry?.write || entry.id === currentEntry(stored)?.id) return [];
    return updaters.map((updater) => ({
      instance,
      updater,
      update: { alias, image, newVersion: formatVersion(entry.version) },
    }));
  });
  for (const [instance, some] of groupBy(claims, (claim) => claim.instance)) {
    const facts = [...groupBy(some, ({ updater }) => updater)].map(([updater, own]) => {
      const alike = [...groupBy(own, ({ update }) => JSON.stringify(update)).values()];
      return [
        updater,
        { updates: alike.map((group) => ({ ...group[0].update, applicationsUpdated: group.length })) },
      ] as const;
    });
    await updateImageUpdaterStatus(context, instance, new Map(facts));
  }
}
