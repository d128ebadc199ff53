export type PathStep = string | number;

export type Path = readonly PathStep[];

export interface Change {
  path: Path;
  /** Undefined removes it. An index at the end of a list appends. */
  value: unknown;
  /** It appends to a list, however long that is by then. Changes that give different names append an item each. */
  newItem?: string;
}
