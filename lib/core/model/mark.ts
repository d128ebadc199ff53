/** What a deployment keeps outside its store, so that a lost store is noticed. */
export interface Mark {
  /** The id of its store. */
  store: string;
  server?: string;
  /** How many orders and holds the store had. */
  orders: number;
  /** When the mark was written. */
  at: number;
}

/** What a store knows of itself. Changing this shape needs a new STORE_VERSION and a migration. */
export interface StoreIdentity {
  /** Absent until a deployment has used the store. */
  id?: string;
  /** Counts its orders and holds. */
  orders: number;
  /** The count that went to a mark last. It is stored first, so no mark is ahead of a store that is whole. */
  marked: number;
  /** Why nothing is written. It stays until `adopt` or `import`. */
  lost?: string;
  /** Marks from before this time no longer count. */
  adoptedAt?: number;
}

export const NEW_STORE: StoreIdentity = { orders: 0, marked: 0 };

/** The marks beside one Argo CD instance, for one batch. */
export interface Marks {
  /** Those of the deployments that update the instance's Applications. Undefined without the right to read them. */
  read(): Promise<Mark[] | undefined>;
  write(mark: Mark): Promise<void>;
}
