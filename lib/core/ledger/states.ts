import type { VersionRecord, VersionState } from '../model/record.ts';

interface StateRule {
  /** Whether a version in this state is, or has been, in the target. */
  hasReachedTarget: boolean;
  next: VersionState[];
}

/** Every state of a version, and those that it can go to. `moveEntry` makes no other change of state. */
export const VERSION_STATES: Record<VersionState, StateRule> = {
  // It is about to be written. A later read that finds it in its place counts as the writer's answer.
  intended: { hasReachedTarget: false, next: ['proposed', 'written'] },
  // It waits on a side branch or in a pull request.
  proposed: { hasReachedTarget: false, next: ['written', 'undone'] },
  // It is in the target. A version that somebody else set starts here.
  written: { hasReachedTarget: true, next: ['healthy', 'failed', 'undone', 'rolled-back'] },
  // These two go back to `written` when another image of the Application gets a fix, and the rollout is judged anew.
  healthy: { hasReachedTarget: true, next: ['failed', 'written', 'undone', 'rolled-back'] },
  failed: { hasReachedTarget: true, next: ['healthy', 'written', 'undone', 'rolled-back'] },
  // Somebody else took it back.
  undone: { hasReachedTarget: true, next: [] },
  // tagwire took it back.
  'rolled-back': { hasReachedTarget: true, next: [] },
};

export const mayBecome = ({ state }: VersionRecord, next: VersionState): boolean =>
  VERSION_STATES[state].next.includes(next);
