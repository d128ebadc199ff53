import { plural } from '../lib/core/model/words.ts';
import type { Explanation } from '../lib/core/status/explanation.ts';
import { paint, printable, table } from './terminal.ts';

/** The best tags and why each won or lost, then the tags that never counted. */
export function candidateLines({
  candidates,
  excluded,
}: Pick<Explanation, 'candidates' | 'excluded'>): string[] {
  const leftOut = excluded.map(({ rule, count, examples }) => {
    const names = `${examples.join(', ')}${count > examples.length ? ', …' : ''}`;
    return paint('dim', `Left out, ${plural(count, 'tag')}: ${printable(rule)} (${names})`);
  });
  return [...table(candidates.map(({ tag, verdict }) => [tag, printable(verdict)])), ...leftOut];
}
