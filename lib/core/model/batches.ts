import pLimit from 'p-limit';

export interface BatchLimits {
  /** A batch closes once no task has ended for this long, */
  windowMs: number;
  /** or once its first task has waited this long. */
  maxDelayMs: number;
}

/** The promise's value, or undefined after that long. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  if (ms === Infinity) return promise;
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), ms)));
  return Promise.race([promise, timeout]).finally(() => clearTimeout(timer));
}

/**
 * Runs so many tasks at once, which bounds the memory of those that wait for a server. One that takes longer than
 * `turnMs` goes on beside them, so that a server which hangs delays no other task by much.
 */
export function staggered(atOnce: number, turnMs: number): <T>(task: () => Promise<T>) => Promise<T> {
  const limit = pLimit(atOnce);
  return (task) =>
    new Promise((resolve) => {
      void limit(() => {
        const running = task();
        resolve(running);
        return within(turnMs, Promise.allSettled([running]));
      });
    });
}

/** Yields the values of tasks that never reject, as they end, so that a slow one holds up no other. */
export async function* batchAsCompleted<T>(
  tasks: readonly Promise<T>[],
  { windowMs, maxDelayMs }: BatchLimits,
): AsyncGenerator<T[]> {
  const done: T[] = [];
  let onEnd = (): void => {};
  const all = Promise.all(tasks.map((task) => task.then((value) => (done.push(value), onEnd()))));
  for (let left = tasks.length; left > 0;) {
    if (done.length === 0) await new Promise<void>((resolve) => (onEnd = resolve));
    const closesAt = performance.now() + maxDelayMs;
    for (let seen = 0; done.length > seen && done.length < left && performance.now() < closesAt;) {
      seen = done.length;
      await within(Math.min(windowMs, closesAt - performance.now()), all);
    }
    left -= done.length;
    yield done.splice(0);
  }
}
