import { blockOf, type Block } from '../model/block.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { AskedPin, Vote, WatchRecord } from '../model/record.ts';
import { withoutVotes } from './approvals.ts';
import { withKnownDigest } from './versions.ts';

/** What a check finds out about the orders in a record. */

/** `at` is the time of the order that it is about, so that it does not touch a later one. */
export type Settlement = { at: number } & (
  | { is: 'pin-confirmed'; overrode?: true }
  | { is: 'pin-awaits-approval' }
  | { is: 'rollback-checked'; to: Version }
  | { is: 'refused'; message: string }
  /** The person's grant to approve is gone. */
  | { is: 'vote-revoked'; actor: string }
  /** Of the hold that was made at that time. */
  | { is: 'block-ended' }
);

function settledPin(record: WatchRecord, asked: AskedPin, settlement: Settlement): WatchRecord {
  if (settlement.is === 'pin-awaits-approval')
    return asked.awaitsApproval ? record : { ...record, askedPin: { ...asked, awaitsApproval: true } };
  if (settlement.is !== 'pin-confirmed') return record;
  const { mayOverride: _mayOverride, awaitsApproval: _awaitsApproval, ...pin } = asked;
  // The later order counts, so it ends a rollback that has yet to be written.
  return {
    ...record,
    pin: { ...pin, overrode: settlement.overrode },
    askedPin: undefined,
    rollback: undefined,
  };
}

export function withSettlement(record: WatchRecord, settlement: Settlement): WatchRecord {
  const [{ at }, { askedPin, rollback, holds }] = [settlement, record];
  switch (settlement.is) {
    case 'pin-confirmed':
    case 'pin-awaits-approval':
      return askedPin?.at === at ? settledPin(record, askedPin, settlement) : record;
    case 'rollback-checked':
      return rollback?.at === at && !(rollback.isChecked && sameVersion(rollback.to, settlement.to))
        ? { ...record, rollback: { ...rollback, to: settlement.to, isChecked: true } }
        : record;
    case 'refused': {
      const refused = { at, message: settlement.message };
      if (askedPin?.at === at) return { ...record, askedPin: undefined, refused };
      return rollback?.at === at ? { ...record, rollback: undefined, refused } : record;
    }
    case 'vote-revoked':
      return withoutVotes(record, (vote) => vote.at === at && vote.actor === settlement.actor);
    case 'block-ended': {
      const kept = holds.filter(({ madeBy, writtenAt }) => madeBy !== 'block' || writtenAt !== at);
      return kept.length === holds.length ? record : { ...record, holds: kept };
    }
  }
}

/** What has ended outside the record: blocks, and grants to approve. */
export function lapsedIn(
  record: WatchRecord,
  blocks: readonly Block[],
  counts: (vote: Vote) => boolean,
): Settlement[] {
  const holds = record.holds.filter(
    ({ madeBy, version }) => madeBy === 'block' && !blockOf(blocks, withKnownDigest(record, version)),
  );
  const votes = (record.approvals ?? []).flatMap((request) => request.votes).filter((vote) => !counts(vote));
  return [
    ...holds.map(({ writtenAt }): Settlement => ({ is: 'block-ended', at: writtenAt })),
    ...votes.map(({ at, actor }): Settlement => ({ is: 'vote-revoked', at, actor })),
  ];
}
