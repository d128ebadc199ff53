import type { Redactor } from '../model/ports/platform.ts';
import type { WatchStatus } from '../model/watch-status.ts';

const MAX_MESSAGE_LENGTH = 4000;

/** As it may be stored, logged and sent. */
export function redactedStatus(redactor: Redactor, status: WatchStatus): WatchStatus {
  const { rollout, update, delivery, fault } = status;
  const redact = (text: string): string => redactor.redact(text).slice(0, MAX_MESSAGE_LENGTH);
  return {
    ...status,
    rollout: { ...rollout, detail: redact(rollout.detail) },
    update: update?.detail ? { ...update, detail: redact(update.detail) } : update,
    delivery: delivery?.message ? { ...delivery, message: redact(delivery.message) } : delivery,
    fault: fault && { ...fault, message: redact(fault.message) },
  };
}
