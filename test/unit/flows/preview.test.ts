import { expect, it } from 'vitest';
import { OPERATOR } from '../../../lib/core/model/watch-status.ts';
import { describePreview } from '../../../lib/flows/actions/preview.ts';
import { proposalOf } from '../../../lib/flows/check/preview.ts';
import { statusOf } from '../../support/stored.ts';

const GETS = 'argocd/shop (app) then gets 1.1.0 in place of 1.0.0.';

it.each([
  [{ method: 'argocd' }, undefined, GETS],
  [{ method: 'git', baseBranch: 'main', targetBranch: 'main' }, undefined, GETS],
  [
    { method: 'git', pullRequest: {} },
    undefined,
    `${GETS} That goes in a pull request, so nothing is deployed until it is merged.`,
  ],
  [
    { method: 'git' },
    { isManual: true },
    `${GETS} It cannot land by itself: the Application waits for a sync by hand. Run "argocd app sync argocd/shop".`,
  ],
])('tells what a write by %j under the sync rules %j comes to', (writeBack, sync, words) => {
  const status = statusOf('argocd/shop', 'newer-version 1.0.0 1.1.0', {
    rollout: { state: 'healthy', versions: [], sync },
  });
  expect(
    describePreview({ status, version: {}, proposal: proposalOf({ writeBack } as any) }, OPERATOR, 0),
  ).toBe(words);
});
