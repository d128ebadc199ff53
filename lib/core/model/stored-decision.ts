import type { Destination } from './application.ts';
import type { Attribution } from './attribution.ts';
import type { Decision } from './decision.ts';
import type { Promotion, Selection } from './watch.ts';

/** Where a watch is deployed, and by which policy. */
export interface WatchPlacement {
  destination: Destination;
  labels: Record<string, string>;
  selection: Selection;
  promotion?: Promotion;
}

/** What a stored result rests on. The console and the API show it, since they can ask no cluster or registry. */
export interface StoredDecision
  extends WatchPlacement, Pick<Decision, 'candidates' | 'excluded' | 'recheckAt'> {
  at: number;
  /** By gate that is set: what it said. */
  gates: Record<string, string>;
}

/** One thing that a person ordered. */
export interface ActivityEntry extends Attribution {
  action: string;
  /** Absent for an order on every Application. */
  instance?: string;
  application?: string;
  message: string;
}
