import type { WatchRecord } from './record.ts';
import type { ApplicationSummary } from './application.ts';
import type { RolloutStatus } from './live.ts';
import type { Reason } from './reasons/index.ts';
import type { RecordedResult } from './result.ts';
import type { SpecTarget } from './target.ts';
import type { Watch } from './watch.ts';

/** What the store held for a watch when a sweep listed it. What is absent is read by key. */
export interface ListedEntries {
  record?: WatchRecord;
  result?: RecordedResult;
  /** It counts only while the stored head of its lane is this commit. */
  target?: { lane: string; commit: string; cached: object };
}

/** One watch as one reading of its Application shows it. It travels in messages, so it holds no parameter values but versions. */
export interface Subject {
  app: ApplicationSummary;
  watch: Watch;
  status: RolloutStatus;
  /** Whether its pods run the image, or the one that it replaces. */
  inUse: boolean;
  where: SpecTarget | { kind: 'git'; url: string; branch?: string };
  /** Changes whenever the settings or the sources do. */
  fingerprint: string;
  /** From a sweep, for a watch that is promoted: the ids of its upstreams, or why it has none. */
  resolved?: string[] | { reason: Reason; message: string };
  listed?: ListedEntries;
  /** When the Application was asked for, in milliseconds. */
  readAt: number;
}
