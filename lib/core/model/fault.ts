import type { OneApplication } from './application.ts';
import type { Reason } from './reasons/index.ts';

/** Goes with a sentence that tells of other Applications. Whoever may not view them all reads `instead`. */
export interface Mentions {
  /** Absent if they are not known. */
  applications?: OneApplication[];
  instead: { message: string; reason?: Reason };
}

/** A reason code, and a sentence on it. */
export interface Verdict {
  reason: Reason;
  message: string;
  mentions?: Mentions;
  url?: string;
  /** Of a pull request that waits for its merge: the least time between two looks at it. */
  checkEveryMs?: number;
}

export interface FaultOptions {
  mentions?: Mentions;
  /** True when trying again later may help; otherwise a person must act. */
  retryable?: boolean;
  retryAfterMs?: number;
  /** The HTTP status behind it, if there is one. */
  status?: number;
  /** The setting that is wrong. */
  origin?: string;
  cause?: unknown;
}

/** An expected failure. Its message names the cause and the fix, and holds no secret. */
export class Fault extends Error {
  readonly reason: Reason;
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;
  readonly status: number | undefined;
  readonly mentions: Mentions | undefined;
  readonly origin: string | undefined;

  constructor(reason: Reason, message: string, options: FaultOptions = {}) {
    super(message, { cause: options.cause });
    this.reason = reason;
    this.retryable = options.retryable ?? false;
    this.retryAfterMs = options.retryAfterMs;
    this.status = options.status;
    this.mentions = options.mentions;
    this.origin = options.origin;
  }
}

/** Bad usage or configuration: the command stops with exit 2. */
export class UsageError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** An unexpected error counts as retryable, so that its work is retried and then dead-lettered, never dropped. */
export function asFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  return new Fault('internal-error', `Unexpected error: ${messageOf(error)}`, {
    retryable: true,
    cause: error,
  });
}

export function invalidSettings(message: string): Fault {
  return new Fault('invalid-settings', message);
}

export const invalidAt = (origin: string | undefined, message: string): Fault =>
  new Fault('invalid-settings', `${origin}: ${message}`, { origin });

// More would make a status large. Only those who may view everything read such a sentence.
const MAX_MENTIONED = 50;

export function mentionsOf(others: readonly OneApplication[], message: string, reason?: Reason): Mentions {
  const applications = others.map(({ instance, application }) => ({ instance, application }));
  return {
    applications: others.length > MAX_MENTIONED ? undefined : applications,
    instead: { message, reason },
  };
}

/** The same fault, marked as telling of other Applications. */
export function faultMentioning(error: unknown, mentions: Mentions): Fault {
  const { reason, message, retryable, retryAfterMs, status } = asFault(error);
  return new Fault(reason, message, { retryable, retryAfterMs, status, mentions, cause: error });
}
