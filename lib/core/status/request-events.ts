import { describeAskedPin } from '../decision/pin.ts';
import { isRequestFor } from '../ledger/approvals.ts';
import { withSettlement } from '../ledger/settlements.ts';
import { currentEntry } from '../ledger/versions.ts';
import { fingerprint } from '../model/collections.ts';
import { decided } from '../model/decision.ts';
import { formatVersion } from '../model/image.ts';
import type { NewEvent } from '../model/journal.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { approvalLink } from '../model/web.ts';
import { plural } from '../model/words.ts';
import type { WatchCheck } from '../watches/watch-check.ts';
import { telling } from './events.ts';
import { describeFindings } from './gate-words.ts';

/** The event that asks people for an approval. */

/** Only the best request is announced, and each once. */
export function requestEvents(
  check: WatchCheck,
  status: WatchStatus,
  { server, namesInstance }: { server?: string; namesInstance: boolean },
): NewEvent[] {
  const { record, watch, settlements = [] } = check;
  const stored = settlements.reduce(withSettlement, check.stored);
  const [best] = check.requests?.asked.length ? (record.approvals ?? []) : [];
  if (
    !best ||
    stored.approvals?.some(
      (old) => old.isAnnounced && old.at === best.at && isRequestFor(old, best.version, best.replaces),
    )
  )
    return [];
  const { version, replaces, needed, evidence, changesUrl, findings } = best;
  const instance = namesInstance ? ` --instance ${status.instance}` : '';
  const pinning = record.askedPin ? `${describeAskedPin(record.askedPin)} ` : '';
  const detail = `${pinning}${version.tag} would replace ${replaces ? formatVersion(replaces) : 'what runs'}, and needs ${plural(needed, 'approval')}${findings ? `, since ${describeFindings(findings)}` : ''}.`;
  const review = check.decision?.to?.tag === version.tag ? check.decision?.review : undefined;
  const update = {
    ...decided('awaiting-approval', detail, replaces, { tag: version.tag }),
    evidence,
    changesUrl,
    review,
    command: `tagwire approve ${status.application} ${watch.alias}=${version.tag}${instance}`,
  };
  // A request that was rejected and is asked again is a new event.
  const id = fingerprint(
    check.id,
    status.uid,
    version,
    replaces,
    record.retriedAt,
    record.approvalRound,
    currentEntry(record)?.id,
  );
  return [
    {
      id,
      event: 'approval-needed',
      status: telling(status, update, { url: server && approvalLink(server, status) }),
    },
  ];
}
