import type { Update, WriteResult } from '../../../core/writing/update.ts';
import type { Context } from '../../context.ts';

/** Gives one result for each update, in batches as they end. */
export type Writer = (context: Context, updates: readonly Update[]) => AsyncIterable<WriteResult[]>;
