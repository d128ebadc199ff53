import type { Build, BuildStep } from '../model/commits.ts';
import type { ForgeName } from '../model/watch.ts';

/** Where each forge shows commits. */

interface Pages {
  commit(repository: string, id: string): string;
  comparison(repository: string, base: string, head: string): string;
  /** Whether tagwire speaks its API. The others get links alone. */
  isAskable: boolean;
}

const under = (prefix: string): Pages => ({
  commit: (repository, id) => `${repository}${prefix}/commit/${id}`,
  comparison: (repository, base, head) => `${repository}${prefix}/compare/${base}...${head}`,
  isAskable: true,
});

const PAGES: Record<ForgeName, Pages> = {
  github: under(''),
  gitea: under(''),
  gitlab: under('/-'),
  bitbucket: {
    commit: (repository, id) => `${repository}/commits/${id}`,
    comparison: (repository, base, head) => `${repository}/branches/compare/${head}%0D${base}`,
    isAskable: false,
  },
  azure: {
    commit: (repository, id) => `${repository}/commit/${id}`,
    comparison: (repository, base, head) =>
      `${repository}/branchCompare?baseVersion=GC${base}&targetVersion=GC${head}`,
    isAskable: false,
  },
};

export const isAskable = (forge: ForgeName): boolean => PAGES[forge].isAskable;

export const pageOfBuild = ({ repository, forge, commit }: Build): string =>
  PAGES[forge].commit(repository, commit);

export const pageOfStep = ({ repository, forge, from, to }: BuildStep): string =>
  from ? PAGES[forge].comparison(repository, from, to) : PAGES[forge].commit(repository, to);
