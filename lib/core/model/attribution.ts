import { formatTime } from './words.ts';

/** Who did something, when and why. */
export interface Attribution {
  actor: string;
  at: number;
  note?: string;
}

/** Completes a sentence such as "It was paused". */
export function describeAttribution({ actor, at, note }: Attribution): string {
  return `by ${actor} at ${formatTime(at)}${note ? ` (${note})` : ''}`;
}

/** A pause that a person ordered, of one Application or of all. */
export interface Pause extends Attribution {
  everything: boolean;
}
