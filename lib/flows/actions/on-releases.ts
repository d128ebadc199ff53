import { voteCounts } from '../../config/rights.ts';
import { idOf } from '../../core/model/application.ts';
import { noLongerApplies } from '../../core/model/order.ts';
import type { ReleaseRecord } from '../../core/model/release.ts';
import { recordIdOfStatus } from '../../core/model/watch-status.ts';
import { RELEASE_RULES, type ReleaseRule } from '../../core/orders/releases.ts';
import type { OrderOutcome } from '../../core/orders/rule.ts';
import { RELEASES } from '../store/partitions.ts';
import { readOrdered, type CheckedOrder, type OrderContext, type OrderPlan } from './context.ts';

/** For an order on a member that may be about its release. `onWatches` plans what it does to the member's own records. */
export async function planOnRelease(
  context: OrderContext,
  { order, watches }: CheckedOrder,
  onWatches: () => Promise<OrderPlan>,
): Promise<OrderPlan> {
  const [{ store, config }, rule] = [context, RELEASE_RULES[order.name]];
  const members = watches.filter(({ release }) => release);
  const [member] = members;
  if (!rule || !member?.release) return onWatches();
  const { key, name = idOf(member.application).name } = member.release;
  const vote = { ...order.by, subjects: order.rights?.subjects };
  const apply = (record: ReleaseRecord = {}): ReturnType<ReleaseRule> =>
    rule(
      {
        name,
        record,
        named: members.flatMap((watch) => recordIdOfStatus(watch) ?? []),
        mayApprove: (application) => voteCounts(config, vote, { ...member, application }),
      },
      order,
    );

  const records = await store.get(RELEASES, [key]);
  if (order.name === 'retry' && records.damaged.length > 0) await store.delete(RELEASES, [key]);
  // A pin or a chart's findings are asked about on the watch itself.
  const isOwn = (await readOrdered(context, watches)).some(({ record }) =>
    record.approvals?.some(({ version }) => version.tag === order.version?.tag),
  );
  const [stored, planned] = [records.get(key), isOwn ? undefined : apply(records.get(key))];
  if (!planned) return onWatches();

  const own = order.name === 'retry' ? await onWatches() : undefined;
  function outcomeOfRule(
    applied: NonNullable<typeof planned>,
    changed: boolean,
    more?: OrderOutcome,
  ): OrderOutcome {
    const { message, recorded = message, version } = applied;
    const changes = changed && member ? [{ watch: member, message: recorded, version }] : [];
    return more?.changed
      ? { changed: true, message: `${more.message}\n${message}`, changes: [...more.changes, ...changes] }
      : { changed, message, changes };
  }
  return {
    isOfRelease: !own?.outcome.changed,
    outcome: outcomeOfRule(planned, planned.record !== stored, own?.outcome),
    async store() {
      let applied: ReturnType<ReleaseRule>;
      await store.update(RELEASES, [key], (fresh) => {
        applied = apply(fresh);
        return applied && { value: applied.record };
      });
      if (!applied)
        throw noLongerApplies(
          `Nothing was done, because the release ${name} has changed just now. Look at it again.`,
        );
      return outcomeOfRule(applied, true, own?.outcome.changed ? await own.store() : undefined);
    },
  };
}
