/** A set of entries of one shape. */
export interface Partition<T> {
  /** A kind, and after a `#` its scope if it has one: `pending#${lane}`. */
  name: string;
  /** The format that its entries are written in. */
  version: 1 | 2 | 3;
  /** It holds an entry for each watch of a fleet. This decides where entries are kept, so it never changes. */
  spread?: boolean;
  /** A write to it is on the disk when it returns, and so is all that was written before. */
  durable?: boolean;
  /** Only tags the type. */
  readonly values?: T;
}

export interface StoreEntry<T> {
  key: string;
  /** JSON, 300 KB at most. */
  value: T;
  /** In milliseconds. An expired entry is never returned. Absent: kept until deleted. */
  expiresAt?: number;
}

/** An entry that cannot be decoded is left out, and named in `damaged`. */
export type Entries<T> = Map<string, T> & { damaged: string[] };

/** Undefined leaves the entry as it is. */
export type StoreChange<T> = { value: T; expiresAt?: number } | 'delete' | undefined;

/** The latest format of an entry. A reader refuses a later one rather than misread it. */
export const STORE_VERSION = 3;

/** The keys between these two, neither included. Each is printable ASCII, of 200 characters at most. */
export interface KeyRange {
  after: string;
  before: string;
}

/** Reads are consistent. Calls take any number of keys, and none is free; one call is not atomic. */
export interface Store {
  get<T>(partition: Partition<T>, keys: readonly string[]): Promise<Entries<T>>;
  /** In the order of the keys. */
  list<T>(partition: Partition<T>, keyPrefix?: string): Promise<Entries<T>>;
  /** The entries with the highest keys in the range, highest first. Its cost depends on `limit` alone. Not for a spread partition. */
  last<T>(partition: Partition<T>, range: KeyRange, limit: number): Promise<[key: string, value: T][]>;
  /** Of two entries with one key, the last wins. */
  put<T>(partition: Partition<T>, entries: readonly StoreEntry<NoInfer<T>>[]): Promise<void>;
  delete(partition: Partition<unknown>, keys: readonly string[]): Promise<void>;
  /**
   * A conditional write: each entry changes atomically. `change` is pure, and is called again on the fresh
   * value when another writer was faster. A damaged entry is left alone and named. Gives the values afterwards.
   * `seen` has values that `get` or `update` gave earlier, and undefined for an entry that is likely to be absent. They
   * may spare a read, and may be wrong.
   */
  update<T>(
    partition: Partition<T>,
    keys: readonly string[],
    change: (value: T | undefined, key: string) => StoreChange<NoInfer<T>>,
    seen?: ReadonlyMap<string, NoInfer<T> | undefined>,
  ): Promise<Entries<T>>;
}
