import type { ChartLocation } from './chart.ts';
import type { Live } from './live.ts';
import { REASONS, type Reason } from './reasons/index.ts';
import type { Outcome } from './reasons/meaning.ts';
import type { MemberStatus, ReleaseStatus } from './release.ts';
import type { GateName } from './waits.ts';
import type { ArtifactKindName } from './watch.ts';

/** What became of one image of one Application. `sweep --json` prints these. */
export interface Result {
  instance: string;
  /** `namespace/name`. */
  application: string;
  /** Null if it is in none. */
  environment: string | null;
  /** Null when the Application's settings cannot be read at all. */
  alias: string | null;
  kind: ArtifactKindName;
  /** Of a chart, its name. */
  image: string | null;
  /** Where a chart is listed, once that is known. */
  chart?: ChartLocation;
  from: string | null;
  to: string | null;
  outcome: Outcome;
  reason: Reason;
  message: string;
  live: Live;
  /** Every gate that holds a waiting version. A pin or a pause names no version. */
  waits: { version: string | null; gate: GateName; upstream?: string; until?: number }[];
  release?: ReleaseResult;
  /** Send it with an order, which is then refused if what it acts on has changed since. */
  seen?: string;
  /** Of an update: where its version ran before, and who approved it. */
  evidence?: string;
  /** Where the registry login came from. */
  credential?: string;
  commit?: string;
  /** The commit's or the pull request's page. */
  url?: string;
  /** In a dry run: the change as a unified diff. */
  diff?: string;
}

/** The release that a watch is in. `id` names its combination, as in `tagwire approve`. */
export interface ReleaseResult extends Pick<ReleaseStatus, 'id' | 'state'> {
  /** Null for an Application that only holds its own revision and images together. */
  name: string | null;
  /** The member that it waits for. */
  waitsFor?: string;
  message: string;
  members: (Omit<MemberStatus, 'from' | 'to'> & { from: string; to: string })[];
}

export function remedyOf({ outcome, reason }: Pick<Result, 'outcome' | 'reason'>): string {
  if (outcome !== 'would-update') return REASONS[reason].remedy;
  return reason === 'rolled-back'
    ? 'The next check rolls it back, unless that is a dry run too. Push a fixed version to go forward instead.'
    : 'Nothing to do: the next push or sweep writes it, unless that is a dry run too.';
}

/** A stored status, or an event of the history, as programs get it. */
export interface RecordedResult extends Result {
  /** When this outcome was first seen, in milliseconds. */
  at: number;
  /** In the history: equal for one event, however often it is recorded. */
  id?: string;
  /** In the history of what a person did: who, and why. */
  actor?: string;
  note?: string;
}

export interface SweepRecord {
  at: number;
  applications: number;
  images: number;
  /** Why the listing failed, if it did. */
  error?: string;
}

export interface SenderRecord {
  at: number;
  repository: string;
  tag?: string;
}

/** The last signs of life. */
export interface Signals {
  /** By instance. */
  sweeps: Record<string, SweepRecord>;
  /** By webhook name, or `ecr-event`. */
  senders: Record<string, SenderRecord>;
}
