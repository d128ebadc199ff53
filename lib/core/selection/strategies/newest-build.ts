import { Fault } from '../../model/fault.ts';
import type { Strategy } from './strategy.ts';
import { timesOfDeleted } from './times.ts';

export const newestBuild: Strategy = async (field) => {
  const { entries, current, outside, isListed, catalog } = field;
  const images = await catalog.describe(
    [...entries, ...outside.filter(({ tag }) => isListed(tag))].map(({ tag }) => tag),
    current.map(({ tag }) => tag),
  );
  const builtAt = (tag: string): number => images.get(tag)?.createdAt ?? 0;

  // Without the current image's date, any dated one could be a step back.
  const undatedCurrent = current.find(({ tag }) => images.has(tag) && !builtAt(tag));
  if (undatedCurrent || (images.size > 0 && !entries.some(({ tag }) => builtAt(tag)))) {
    const which = undatedCurrent ? `The current tag ${undatedCurrent.tag} has no` : 'No image has a';
    throw new Fault(
      'no-build-times',
      `${which} real build time, as with reproducible builds. Set update-strategy to "newest-push".`,
    );
  }
  const deleted = await timesOfDeleted(field, (tag) => (images.has(tag) ? builtAt(tag) : undefined));
  const timeOf = (tag: string): number => deleted.get(tag) ?? builtAt(tag);
  return {
    excludes: ({ tag }) => (timeOf(tag) ? undefined : 'without a build time'),
    compare: (a, b) => timeOf(a.tag) - timeOf(b.tag),
    isOlder: (entry, running) => timeOf(entry.tag) < timeOf(running.tag),
  };
};
