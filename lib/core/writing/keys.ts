import { fingerprint } from '../model/collections.ts';
import type { Reading } from '../model/target.ts';
import { applicationKeyOf } from '../watches/watch-check.ts';
import type { Update } from './update.ts';

/** What tells which updates belong together. */

/** Equal for watches that edit the same files, which therefore share a pull request. */
export const targetKeyOf = ({ files }: Pick<Reading, 'files'>): string =>
  fingerprint(files.toSorted()).slice(0, 12);

/** Equal for the aliases of one `together` group. Any other watch is a group of its own. */
export const groupKeyOf = (update: Update): string =>
  update.watch.together ? `${applicationKeyOf(update)}${update.watch.together[0]}` : update.id;

/** A patch's values are its Application's own, and a file's are everybody's. */
export const valueKeyOf = (update: Update, place: string): string =>
  update.target.kind === 'spec' ? applicationKeyOf(update) + place : place;
