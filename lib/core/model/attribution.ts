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

/** A pause that a person ordered, of one Application, of an environment or of all. */
export interface Pause extends Attribution {
  everything: boolean;
  environment?: string;
}

export interface StoredPause extends Attribution {
  /** Of an environment's pause: the other environments at the time. They tell a new name from theirs. */
  others?: string[];
}

export function resumeCommand({ everything, environment }: Pause): string {
  if (everything) return 'tagwire resume --all';
  return environment ? `tagwire resume --environment ${environment}` : 'tagwire resume';
}
