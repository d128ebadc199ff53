import type { ApplicationSummary } from './application.ts';
import type { Verdict } from './fault.ts';
import type { RolloutStatus } from './live.ts';
import type { LedgerEntry } from './record.ts';
import type { SpecTarget } from './target.ts';
import type { WatchStatus } from './watch-status.ts';
import type { Watch } from './watch.ts';

/** What the store had of a watch when a sweep listed it. `target` is the cache of its lane at that commit. */
export interface ListedEntries {
  entry: LedgerEntry;
  status: WatchStatus;
  target?: { lane: string; commit: string; cached: unknown };
}

/** Of a watch in an environment, whose Application alone does not tell its settings: where each came from, and which have no effect. */
export interface SettingsExplained {
  origins: Record<string, string>;
  warnings: string[];
}

/** One watch as one reading of its Application shows it. It travels in messages, so it holds no parameter values but versions. */
export interface Subject {
  instanceId: string;
  app: ApplicationSummary;
  watch: Watch;
  status: RolloutStatus;
  /** Whether its pods run the image, or the one that it replaces. */
  inUse: boolean;
  where: SpecTarget | { kind: 'git'; url: string; branch?: string };
  /** Changes whenever the settings or the sources do. */
  fingerprint: string;
  /** Equal for the watches of one release. */
  releaseKey?: string;
  /** From a sweep, for a watch that is promoted: the ids of its upstreams, or why it has none. */
  resolved?: string[] | Verdict;
  listed?: ListedEntries;
  explained?: SettingsExplained;
  /** When the Application was asked for, in milliseconds. */
  readAt: number;
}
