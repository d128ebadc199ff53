import { Fault } from '../model/fault.ts';

export const invalidTarget = (message: string): Fault => new Fault('invalid-target', message);
export const noTarget = (message: string): Fault => new Fault('no-target', message);

/** It tells nothing of the file, so it never passes for an unreadable one. */
export class OverBudget extends Fault {}

/** For files that only inform a reading: one that cannot be read counts as unknown, and fails nothing. */
export function unlessInvalid(error: unknown): undefined {
  if (error instanceof OverBudget) throw error;
  if (error instanceof Fault && error.reason === 'invalid-target') return undefined;
  throw error;
}
