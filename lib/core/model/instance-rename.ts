import { isRecord } from './collections.ts';

/** What an instance was called when it was last seen. Its id is its first name. */
export interface KnownInstance {
  name: string;
  directory?: string;
}

/** Stored data, with the new name wherever it names an Application of that instance. */
export function withInstanceRenamed<T>(data: T, from: string, to: string): T {
  return JSON.parse(JSON.stringify(data), (_, value: unknown) =>
    isRecord(value) && value.instance === from && 'application' in value ? { ...value, instance: to } : value,
  ) as T;
}

/** Whether one name has left the configuration, and another has come. */
export function mayBeRenamed(
  known: readonly KnownInstance[],
  configured: readonly { name: string }[],
): boolean {
  const lacks =
    (some: readonly { name: string }[]) =>
    (one: { name: string }): boolean =>
      !some.some(({ name }) => name === one.name);
  return known.some(lacks(configured)) && configured.some(lacks(known));
}
