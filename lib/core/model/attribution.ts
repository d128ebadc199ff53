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
  earlier?: Attribution[];
}

export interface StoredPause extends Attribution {
  /** Of an environment's pause: the other environments at the time. They tell a new name from theirs. */
  others?: string[];
  /** The pauses that stood when this one was given. One `resume` ends them all. */
  earlier?: Attribution[];
}

export const describePausers = ({ earlier = [], ...last }: StoredPause): string =>
  [...earlier, last].map(describeAttribution).join(', and ');

export function resumeCommand({ everything, environment }: Pause, application = ''): string {
  if (everything) return 'tagwire resume --all';
  return environment ? `tagwire resume --environment ${environment}` : `tagwire resume ${application}`.trim();
}
