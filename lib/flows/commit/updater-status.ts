import { currentEntry } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import { asFault } from '../../core/model/fault.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { nextUpdaterStatus } from '../../core/settings/updater-status.ts';
import { bestEffort, type Context } from '../context.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';

type Facts = Omit<Parameters<typeof nextUpdaterStatus>[1], 'now'>;

const TRIES = 3;

async function setStatus(
  context: Context,
  instance: Instance,
  key: string,
  facts: Facts,
  triesLeft: number,
): Promise<void> {
  const updater = (await instance.argocd.imageUpdaters()).find(({ metadata }) => keyOf(metadata) === key);
  const status = updater && nextUpdaterStatus(updater, { ...facts, now: context.clock.now() });
  if (!status) return;
  try {
    await instance.argocd.setImageUpdaterStatus(updater, status);
  } catch (error) {
    const reopened = context.openInstances().find(({ name }) => name === instance.name);
    if (asFault(error).reason !== 'write-conflict' || triesLeft <= 1 || !reopened) throw error;
    await setStatus(context, reopened, key, facts, triesLeft - 1);
  }
}

/** Keeps the status of ImageUpdater resources true. The facts are by `namespace/name`. */
export async function updateImageUpdaterStatus(
  context: Context,
  instance: Instance,
  facts: Map<string, Facts>,
): Promise<void> {
  if (context.config.dryRun) return;
  await Promise.all(
    [...facts].map(([key, some]) =>
      bestEffort(
        context,
        `set the status of ImageUpdater ${key}`,
        setStatus(context, instance, key, some, TRIES),
      ),
    ),
  );
}

/** Adds the versions that have reached their targets to the status of the ImageUpdater resources that asked for them. */
export async function reportToImageUpdaters(
  context: Context,
  updates: readonly (WatchCheck & { updaters: string[] })[],
): Promise<void> {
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
