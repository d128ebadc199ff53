import type { WatchLook } from '../../lib/core/status/wait.ts';
import type { CommonOptions } from '../options.ts';

export interface WaitOptions extends CommonOptions {
  app?: string[];
  timeout: number;
}

/** Tells where the version stands with each watch, or else why it never will run. A retryable fault is tried again. */
export type Look = (signal: AbortSignal | undefined) => Promise<WatchLook[] | string>;
