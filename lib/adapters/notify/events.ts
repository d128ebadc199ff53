import { idOf } from '../../core/model/application.ts';
import { fingerprint, groupBy, type NonEmpty } from '../../core/model/collections.ts';
import { asFault, messageOf } from '../../core/model/fault.ts';
import type { ApplicationEvent, ArgoCd } from '../../core/model/ports/argocd.ts';
import type { Channel, Notice } from '../../core/model/ports/notifier.ts';
import type { Logger } from '../../core/model/ports/platform.ts';

const KINDS: Partial<Record<Notice['event'], Pick<ApplicationEvent, 'type' | 'reason'>>> = {
  updated: { type: 'Normal', reason: 'ImagesUpdated' },
  'rolled-back': { type: 'Warning', reason: 'ImagesRolledBack' },
  failed: { type: 'Warning', reason: 'ImageUpdateFailed' },
  waiting: { type: 'Normal', reason: 'ImageUpdateWaiting' },
};

function sentenceOf({ event, result: { image, from, to, reason, message, url } }: Notice): string {
  if (event === 'failed') return `${image ?? 'Settings'}: ${reason}: ${message}`;
  if (event === 'waiting') return `${image ?? 'Settings'}: ${message}`;
  const verb = reason === 'pull-request-opened' ? 'Proposed to move' : 'Moved';
  return `${verb} ${image}${from ? ` from ${from}` : ''} to ${to}${url ? ` (${url})` : ''}.`;
}

/** Kubernetes Events on the Applications of one instance. One that the API server refuses is given up. */
export function eventChannel(instance: string, open: () => ArgoCd | undefined, log: Logger): Channel {
  async function recordOne(argocd: ArgoCd, notices: NonEmpty<Notice>): Promise<void> {
    const [{ event, result, uid }] = notices;
    const kind = KINDS[event];
    const id = fingerprint(notices.map((notice) => notice.id));
    try {
      if (kind)
        await argocd.recordEvent(
          { ...idOf(result.application), uid },
          { ...kind, id, message: notices.map(sentenceOf).join(' ') },
        );
    } catch (error) {
      if (asFault(error).retryable) throw error;
      log.warn(`Could not record an Event on ${result.application}`, { error: messageOf(error) });
    }
  }

  return {
    id: `events-${fingerprint(instance).slice(0, 12)}`,
    name: `the Events of the instance ${instance}`,
    // An Event is named after its notices.
    isIdempotent: true,
    accepts: ({ event, result }) => result.instance === instance && event in KINDS,
    async send({ notices }, onDelivered) {
      const argocd = open();
      if (!argocd) return;
      const groups = groupBy(notices, ({ event, result }) => `${event} ${result.application}`);
      const outcomes = await Promise.allSettled(
        [...groups.values()].map((group) => recordOne(argocd, group).then(() => onDelivered?.(group))),
      );
      const failure = outcomes.find((outcome) => outcome.status === 'rejected');
      if (failure) throw failure.reason;
    },
  };
}
