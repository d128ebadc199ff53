import { jsonBytes } from '../core/model/collections.ts';

// Lambda stops at 6 MB, headers included.
const MAX_ANSWER_BYTES = 5_500_000;

/** Lambda counts a body as a JSON string, in which quotes and control characters take more room. */
export const fitsAnswer = (body: string): boolean =>
  body.length * 6 < MAX_ANSWER_BYTES || jsonBytes(body) < MAX_ANSWER_BYTES;
