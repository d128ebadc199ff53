import { setImmediate } from 'node:timers/promises';

/** Work that says where it may pause. It pauses only on a large file, every few milliseconds. */
export type Sliced<T> = Generator<void, T, void>;

export function atOnce<T>(work: Sliced<T>): T {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

/** Lets the process answer requests in between. */
export async function withPauses<T>(work: Sliced<T>): Promise<T> {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
    await setImmediate();
  }
}
