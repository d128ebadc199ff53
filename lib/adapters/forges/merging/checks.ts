import type { CommitCheck, Obstacle } from '../forge.ts';

export const IS_DRAFT: Obstacle = { why: 'it is a draft', needsPerson: true };
export const CHANGES_REQUESTED: Obstacle = { why: 'a reviewer asks for changes', needsPerson: true };
export const HAS_CONFLICT: Obstacle = { why: 'it conflicts with its base', isOutdated: true };
export const STILL_COMPUTING: Obstacle = { why: 'the forge has yet to work out whether it can be merged' };

export const haveAllPassed = (checks: readonly CommitCheck[]): boolean =>
  checks.every(({ state }) => state === 'passed');

/** Reads a check's state by a forge's own words. Any other word means that it has not ended. */
export const checkReader =
  (passed: string[], failed: string[]) =>
  (name: string, word: string | null | undefined): CommitCheck => {
    if (passed.includes(word ?? '')) return { name, state: 'passed' };
    return { name, state: failed.includes(word ?? '') ? 'failed' : 'pending' };
  };
