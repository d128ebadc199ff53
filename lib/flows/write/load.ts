import { hasReachedTarget, transitionsBetween } from '../../core/ledger/versions.ts';
import { higherPriorityTrace } from '../../core/model/check-messages.ts';
import { groupBy, unique, type NonEmpty } from '../../core/model/collections.ts';
import { decided } from '../../core/model/decision.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Pending } from '../../core/model/stored-work.ts';
import { applicationKey, watchKey } from '../../core/model/watch-id.ts';
import { readWithSource } from '../../core/watches/locate.ts';
import { withFault } from '../../core/watches/watch-check.ts';
import { commit } from '../commit/commit.ts';
import { refreshAfterCommit } from '../commit/refresh.ts';
import { reportOf, type Report } from '../../core/reports/report.ts';
import { inTime } from '../context.ts';
import { Observer } from '../read/observe.ts';
import { loadRecords } from '../read/records.ts';
import { checkOut } from './check-out.ts';
import { loadRelated } from './related.ts';
import { Round } from './round.ts';
import { isCheckedOut, type Update } from '../../core/writing/update.ts';
import { mergedDelivery } from '../../core/writing/merge-reports.ts';

/** Step 1: reads the pending watches' Applications, their records and their targets. */

/** The settings changed after `check` chose the lane, so `check` has to choose again. */
function isMisplaced({ target, fingerprint }: Update, { git }: Pending): boolean {
  return git ? git.fingerprint !== fingerprint : target.kind !== 'spec';
}

async function readPending(
  round: Round,
  entries: NonEmpty<Pending>,
): Promise<{ update?: Update; refusal?: Report }> {
  const [{ alias }] = entries;
  const { updates, refusals } = await round.read(
    entries[0],
    entries.map(({ trace }) => trace).reduce(higherPriorityTrace),
  );
  const update = updates.find(({ watch }) => watch.alias === alias);
  if (!update)
    return { refusal: refusals.find(({ status }) => status.alias === null || status.alias === alias) };
  if (!entries.every((entry) => isMisplaced(update, entry))) return { update };
  const message = 'The Application changed while it was being updated. It is looked at again.';
  return {
    refusal: reportOf(withFault(update, new Fault('application-changed', message, { retryable: true }))),
  };
}

async function observeAll(round: Round, observer: Observer, updates: readonly Update[]): Promise<Update[]> {
  const loaded = await loadRecords(round.context, updates);
  // Started together, so that they share each request for a level of the tree.
  const observed = await Promise.all(
    loaded.map(async (update) => {
      if (update.fault) return update;
      const observe = async (): Promise<Update> => {
        if (update.target.kind === 'spec') {
          const { reading, inspect } = await readWithSource(
            update.application,
            update.watch,
            round.editContext(update),
          );
          return observer.observe({ ...update, inspect }, { reading });
        }
        const { checkedOut, read } = await checkOut(round, update);
        return read ? observer.observe(checkedOut, read) : checkedOut;
      };
      return inTime(round.context, observe).catch((error: unknown) => withFault(update, error));
    }),
  );
  for (const { id, fault, reading } of observed) if (fault && !reading) round.unread.set(id, fault);
  return observed;
}

/** A write or a merge whose answer never came is announced as if it had. */
function recoveredWrites(update: Update): Report[] {
  return transitionsBetween(update.stored, update.record).flatMap(({ before, after }) => {
    const { id, write, replaces, version } = after;
    if (!before || !hasReachedTarget(after) || !write) return [];
    const wasMerged = before.proposal?.mergeAwaitedSince !== undefined && !hasReachedTarget(before);
    if (before.state !== 'intended' && !wasMerged) return [];
    const decision = { ...decided(write.reason, write.detail, replaces, version), evidence: write.evidence };
    const merge = wasMerged
      ? mergedDelivery(decision, after.commit, before.proposal?.verdict?.url)
      : undefined;
    return [{ ...reportOf({ ...update, decision }, merge), entry: id }];
  });
}

export async function load(round: Round, pending: readonly Pending[]): Promise<Update[]> {
  const { context } = round;
  const observer = new Observer(
    context,
    unique(pending.map(applicationKey)).length > 1 ? context.pace.slowRegistryMs : Infinity,
  );
  const read = await Promise.all(
    [...groupBy(pending, watchKey).values()].map((entries) => readPending(round, entries)),
  );
  const asked = await observeAll(
    round,
    observer,
    read.flatMap(({ update }) => update ?? []),
  );
  const updates = [
    ...asked,
    ...(await loadRelated(round, asked, (others) => observeAll(round, observer, others))),
  ];
  const recovered = context.config.dryRun
    ? []
    : updates.filter((update) => recoveredWrites(update).length > 0);
  const refusals = read.flatMap(({ refusal }) => refusal ?? []);
  await commit(
    context,
    [...refusals, ...recovered.flatMap(recoveredWrites)].map((report) => ({ report })),
  );
  await refreshAfterCommit(context, recovered.filter(isCheckedOut));
  return updates;
}
