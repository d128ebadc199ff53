import { EVERYTHING, pauseKey } from '../../core/model/watch-id.ts';
import { PAUSES } from '../store/partitions.ts';
import type { Action, ActionOrder } from './action.ts';

export const pauseKeyOf = ({ application }: ActionOrder): string =>
  application ? pauseKey(application.instanceId, application.application) : EVERYTHING;

export const pauseAction: Action = {
  takes: ['all'],
  async run({ store }, order) {
    await store.put(PAUSES, [{ key: pauseKeyOf(order), value: order.by }]);
    const paused = order.application?.application ?? 'Everything';
    const message = `${paused} is paused. Only "tagwire rollback" and "tagwire pin" still write.`;
    return {
      changed: true,
      message,
      changes: order.watches.map((watch) => ({ watch, message })),
    };
  },
};
