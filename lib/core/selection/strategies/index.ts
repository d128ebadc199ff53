import { compareText } from '../../model/collections.ts';
import type { StrategyName } from '../../model/watch.ts';
import { newestBuild } from './newest-build.ts';
import { newestPush } from './newest-push.ts';
import { areAlike, numeric } from './numeric.ts';
import { semver } from './semver.ts';
import type { Strategy } from './strategy.ts';

const alphabetical: Strategy = () => ({
  excludes: () => undefined,
  compare: (a, b) => compareText(a.text, b.text),
  isOlder: (entry, running) => areAlike(entry, running) && entry.text < running.text,
});

const digest: Strategy = ({ selection }) => ({
  excludes: ({ tag }) => (tag === selection.constraint ? undefined : 'not the tag to follow'),
  compare: () => 0,
  isOlder: () => false,
});

export const STRATEGY: Record<StrategyName, Strategy> = {
  semver,
  'newest-build': newestBuild,
  'newest-push': newestPush,
  alphabetical,
  numeric,
  digest,
};
