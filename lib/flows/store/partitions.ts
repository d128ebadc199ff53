import type { StoredPause } from '../../core/model/attribution.ts';
import type { Block } from '../../core/model/block.ts';
import type { ForgeReply } from '../../core/model/commits.ts';
import type { KnownInstance } from '../../core/model/instance-rename.ts';
import type { PositionedEvent } from '../../core/model/journal.ts';
import type { StoreIdentity } from '../../core/model/mark.ts';
import type { IndexValidator, ListedChart } from '../../core/model/ports/charts.ts';
import type { ImageMetadata, ManifestKind } from '../../core/model/ports/registry.ts';
import type { Partition } from '../../core/model/ports/store.ts';
import type { LedgerEntry } from '../../core/model/record.ts';
import type { ReleaseRecord } from '../../core/model/release.ts';
import type { SenderRecord, SweepRecord } from '../../core/model/result.ts';
import type { SeenCommits } from '../../core/model/revision.ts';
import type {
  CachedHead,
  CachedTarget,
  CommitReport,
  OutboxEntry,
  Pending,
  PendingBatch,
  WatchCommits,
} from '../../core/model/stored-work.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { VersionLookup } from '../../core/status/version-standing.ts';

/**
 * Everything that the store holds. Changing a shape needs a new STORE_VERSION and a migration. A partition keeps the
 * version in which its shape last changed, so the functions of two releases share it while a deploy replaces them.
 */

const plain = <T>(version: Partition<T>['version'], name: string): Partition<T> => ({ name, version });
const fleetWide = <T>(version: Partition<T>['version'], name: string): Partition<T> => ({
  name,
  version,
  spread: true,
});

// Users' data.
/** By `RecordId`. */
export const LEDGER = fleetWide<LedgerEntry>(3, 'records');
/** By `releaseKey`. */
export const RELEASES = plain<ReleaseRecord>(3, 'releases');
/** By id. */
export const INSTANCES = plain<KnownInstance>(3, 'instances');
/** See journal.ts. */
export const journalPart = (part: string): Partition<PositionedEvent[]> => plain(3, `journal#${part}`);
/** By `pauseKey`, by `environmentPauseKey`, or by `EVERYTHING`. */
export const PAUSES = plain<StoredPause>(2, 'pauses');
/** The store's identity, and the blocks by `blockKeyOf`. They share a partition, since each check reads both. */
export const ORDERS: Partition<StoreIdentity | Block> = { ...plain(3, 'orders'), durable: true };
/** By id: the sessions that were signed out, until they would have expired. */
export const SIGN_OUTS: Partition<true> = { ...plain(3, 'sign-outs'), durable: true };
export const outboxOf = (channel: string): Partition<OutboxEntry> => plain(3, `outbox#${channel}`);
/** The ids of the notices that a channel got lately. */
export const sentTo = (channel: string): Partition<true> => plain(2, `sent#${channel}`);
/** By upstream and entry: what the tag of a version that somebody else deployed pointed to. */
export const UPSTREAM_DIGESTS = fleetWide<string>(2, 'upstream-digests');
/** See pending.ts. */
export const pendingIn = (lane: string): Partition<PendingBatch | Pending> => plain(3, `pending#${lane}`);
export const digestsSeenIn = (repository: string): Partition<number> =>
  plain(1, `seen-digests#${repository}`);
export const tagsSeenIn = (repository: string): Partition<{ at: number; tags: string[] }> =>
  plain(1, `seen-tags#${repository}`);

// What the status shows.
/** By `watchKey`. */
export const STATUSES = fleetWide<WatchStatus>(3, 'statuses');
/** By minute: the keys of the statuses that changed. */
export const STATUS_CHANGES = plain<string[]>(3, 'status-changes');
export const SWEEPS = plain<SweepRecord>(1, 'sweeps');
export const SENDERS = plain<SenderRecord>(1, 'senders');

// Caches and marks, which expire.
export const targetsIn = (lane: string): Partition<CachedTarget> => plain(2, `targets#${lane}`);
export const BRANCH_HEADS = fleetWide<CachedHead>(2, 'branch-heads');
/** What charts and kustomizations say of images, by their commit or version. A new shape needs a new name. */
export const SOURCE_EXTRACTS = fleetWide<unknown>(2, 'source-extracts');
/** By repository: the Applications that watch it. */
export const watchersIn = (instance: string): Partition<string[]> => plain(2, `watchers#${instance}`);
/** By index, login and chart: its versions, and how to ask whether the index has changed since. */
export const CHART_LISTINGS = fleetWide<{ validator: IndexValidator; versions: ListedChart[] }>(
  2,
  'chart-listings',
);
export type WaitingMerge = { url: string; isUrgent: boolean };
/** By watch: the pull requests that are polled on one forge. */
export const mergesWaitingOn = (host: string): Partition<WaitingMerge> => plain(3, `merges#${host}`);
/** By shard: the repositories that it is still busy with. */
export const RUNNING_SHARDS = plain<string[]>(3, 'running-shards');
/** By instance: short ids of the watches for which a message is on its way, to arrive at that time. */
export const dueAt = (time: number): Partition<string[]> => plain(3, `due#${time}`);
export type JournalPlace = { at: number; position: string };
/** By the id of a recent event: its time and its key in the journal. */
export const JOURNAL_POSITIONS = fleetWide<JournalPlace>(3, 'journal-positions');
/** By watch: the answer to one `LookupMessage` or `PreviewMessage`. */
export const lookupsFor = (id: string): Partition<VersionLookup> => plain(3, `lookups#${id}`);
/** By the key of an upstream Application: those that have waited for it. */
export const DOWNSTREAMS = fleetWide<{ instance: string; application: string }[]>(2, 'downstreams');
export const tagDigestsIn = (repository: string): Partition<string> => plain(1, `digests#${repository}`);
/** By digest. */
export const manifestKindsIn = (repository: string): Partition<ManifestKind> =>
  plain(3, `manifest-kinds#${repository}`);
export const metadataIn = (repository: string): Partition<ImageMetadata> =>
  plain(1, `metadata#${repository}`);
/** By question. An entry without an answer holds off further questions until it expires. */
export const FORGE_REPLIES = fleetWide<ForgeReply & { askedBy?: string; at: number }>(3, 'forge-replies');
/** By watch: the commits that it has told a source of. */
export const WATCH_COMMITS = fleetWide<WatchCommits>(3, 'watch-commits');
/** By repository, commit and context. */
export const COMMIT_REPORTS = fleetWide<CommitReport>(3, 'commit-reports');
/** By repository, commit and context: its lead time has been counted. */
export const ARRIVALS = fleetWide<true>(3, 'arrivals');
/** By the record of a revision's watch. */
export const SEEN_COMMITS = fleetWide<SeenCommits>(3, 'seen-commits');
