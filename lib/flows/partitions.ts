import type { Attribution } from '../core/model/attribution.ts';
import type { IndexValidator, ListedChart } from '../core/model/ports/charts.ts';
import type { Notice } from '../core/model/ports/notifier.ts';
import type { ImageMetadata } from '../core/model/ports/registry.ts';
import type { Partition } from '../core/model/ports/store.ts';
import type { Verdict, WatchRecord } from '../core/model/record.ts';
import type { RecordedResult, SenderRecord, SweepRecord } from '../core/model/result.ts';
import type { ActivityEntry, StoredDecision } from '../core/model/stored-decision.ts';
import type { Reading } from '../core/model/target.ts';
import type { Trace, WatchId } from './watch-check.ts';

/**
 * Everything that the store holds. Changing a shape needs a new STORE_VERSION and a migration.
 * Partitions of version 1 are shared with the functions of that release, while a deploy replaces them.
 */

/** A watch that may need a change. Entries are only added and deleted, so no writer can lose another's. */
export interface Pending extends WatchId {
  trace: Trace;
  /** In a git lane: the resolved branch, and the settings under which the watch belongs to this lane. */
  git?: { branch: string; fingerprint: string };
  /** On one entry of a lane: how many invocations in a row ran out of time with none of their work done. */
  stalls?: number;
}

/** Notices that a channel has yet to get. */
export interface OutboxEntry {
  at: number;
  notices: Notice[];
  /** Set before the first try: the id of the message that they go in. */
  notification?: string;
  tries?: number;
  /** When the next try is scheduled for. */
  retryAt?: number;
  /** The last try found the receiver down, so later messages wait too. */
  receiverDown?: boolean;
}

/** What `write` last found in a git target. */
export interface CachedTarget extends WatchId, Pick<Reading, 'places' | 'files'> {
  fingerprint: string;
  /** The id of the policy that permitted the reading. */
  policy?: string;
  /** The files and folders that were read. */
  reads: string[];
  /** Their fingerprint. Absent if it rests on more of the repository, and so holds at one commit alone. */
  objects?: string;
  /** With neither of these two, `write` has to read it again. */
  reading?: Reading;
  unreadable?: Verdict;
  /** Its side branch is trusted to be as we left it while the base stays at `head`, up to the time `until`. */
  sideBranch?: { head: string; until: number };
}

/** The commit at which all of a lane's cached targets are known to hold. */
export interface CachedHead {
  commit: string;
}

const shared = <T>(name: string): Partition<T> => ({ name, version: 1 });
const fleetWide = <T>(name: string): Partition<T> => ({ name, version: 2, spread: true });
const scoped = <T>(name: string): Partition<T> => ({ name, version: 2 });

// Users' data.
export const LEDGER = fleetWide<WatchRecord>('ledger');
/** By the Application's key, or by `EVERYTHING`. `goneAt` is when a sweep first missed the Application. */
export const PAUSES = scoped<Attribution & { goneAt?: number }>('pauses');
export const EVERYTHING = '*';
export const outboxOf = (channel: string): Partition<OutboxEntry> => scoped(`outbox#${channel}`);
/** The ids of the notices that a channel got lately. */
export const sentTo = (channel: string): Partition<true> => scoped(`sent#${channel}`);
/** By upstream and entry: what the tag of a version that somebody else deployed pointed to. */
export const UPSTREAM_DIGESTS = fleetWide<string>('upstream-digests');
export const pendingIn = (lane: string): Partition<Pending> => shared(`pending#${lane}`);
export const digestsSeenIn = (repository: string): Partition<number> => shared(`seen-digests#${repository}`);
export const tagsSeenIn = (repository: string): Partition<{ at: number; tags: string[] }> =>
  shared(`seen-tags#${repository}`);

// What the status shows.
export const RESULTS = fleetWide<RecordedResult>('watch-results');
export const HISTORY = fleetWide<RecordedResult[]>('watch-history');
export const DECISIONS = fleetWide<StoredDecision>('watch-decisions');
/** By time: what people ordered. */
export const ACTIVITY = scoped<ActivityEntry>('activity');
/** By minute: the keys of the results that changed. */
export const RESULT_CHANGES = scoped<string[]>('result-changes');
export const SWEEPS = shared<SweepRecord>('sweeps');
export const SENDERS = shared<SenderRecord>('senders');

// Caches and marks, which expire.
export const targetsIn = (lane: string): Partition<CachedTarget> => scoped(`targets#${lane}`);
export const BRANCH_HEADS = fleetWide<CachedHead>('branch-heads');
/** What charts and kustomizations say of images, by their commit or version. A new shape needs a new name. */
export const SOURCE_EXTRACTS = fleetWide<unknown>('source-extracts');
/** By repository: the Applications that watch it. */
export const watchersIn = (instance: string): Partition<string[]> => scoped(`watchers#${instance}`);
/** By index, login and chart: its versions, and how to ask whether the index has changed since. */
export const CHART_LISTINGS = fleetWide<{ validator: IndexValidator; versions: ListedChart[] }>(
  'chart-listings',
);
/** By shard: the repositories that it is still busy with. */
export const RUNNING_SHARDS = shared<string[]>('shards');
/** By chain: the Applications that it serves, since when, and its next step. */
export const CHAINS = scoped<{ at: number; applications: string[]; step: number }>('chains');
/** By the key of an upstream Application: those that have waited for it. */
export const DOWNSTREAMS = fleetWide<{ instance: string; application: string }[]>('downstreams');
/** By watch: when the next check of its pull request is due. */
export const MERGE_CHECKS = scoped<number>('merge-checks');
export const tagDigestsIn = (repository: string): Partition<string> => shared(`digests#${repository}`);
export const metadataIn = (repository: string): Partition<ImageMetadata> => shared(`metadata#${repository}`);
