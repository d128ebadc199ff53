import type { DecisionInput } from './decision-input.ts';
import type { ChartLocation } from './chart.ts';
import type { Decision } from './decision.ts';
import type { Live } from './live.ts';
import { REASONS, type Reason } from './reasons/index.ts';
import type { Outcome } from './reasons/meaning.ts';
import type { Reading } from './target.ts';
import type { ArtifactKindName } from './watch.ts';

/** What became of one image of one Application. `sweep --json` prints these. */
export interface Result {
  instance: string;
  /** `namespace/name`. */
  application: string;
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

/** A result, and what it rests on as far as the work got. */
export interface ResultWithEvidence {
  result: Result;
  decision?: Decision;
  reading?: Reading;
  input?: DecisionInput;
}

/** The version that the target has after this result. */
export const versionInTarget = ({ outcome, reason, from, to }: Result): string | null =>
  outcome === 'updated' && reason !== 'pull-request-opened' ? to : from;

export function remedyOf({ outcome, reason }: Result): string {
  if (outcome !== 'would-update') return REASONS[reason].remedy;
  return reason === 'rolled-back'
    ? 'The next check rolls it back, unless that is a dry run too. Push a fixed version to go forward instead.'
    : 'Nothing to do: the next push or sweep writes it, unless that is a dry run too.';
}

export interface RecordedResult extends Result {
  /** When this outcome was first seen, in milliseconds. */
  at: number;
  /** For a failure: whether people have been told of it. */
  announced?: boolean;
  /** Changes whenever the decision that is stored beside it does. */
  decisionId?: string;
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

/** For an entry of the history that a person caused: who, and why. */
export const describeActor = ({ actor, note }: RecordedResult): string | undefined =>
  actor && `by ${actor}${note ? `: ${note}` : ''}`;
