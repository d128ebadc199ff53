import { asFault, Fault } from '../lib/core/model/fault.ts';
import type { Git } from '../lib/core/model/ports/git.ts';
import { SAMPLE_CHANGES } from '../lib/core/templates/changes.ts';
import type { InspectedWatch } from '../lib/flows/read/inspect.ts';
import { permitBaseBranch } from '../lib/flows/write/permissions.ts';

/** What `write` would say to a watch's branches: nothing, or the refusal of each. It fetches no file. */
export async function branchRefusals(
  git: Git,
  { instance: { access }, application, subject: { app, watch }, target }: InspectedWatch,
): Promise<Fault[]> {
  const { writeBack } = watch;
  if (target.kind !== 'git' || writeBack.method !== 'git') return [];
  const login = await access.gitLogin(app, target.url, writeBack.secret);
  const policy = await access.writePolicy(app, login);
  const { branch } = await git.head(target.url, target.branch, login);
  const proposal = { ...writeBack, app, policy, changes: SAMPLE_CHANGES, targetKey: '' };
  const outcomes = await Promise.allSettled([
    permitBaseBranch(git, { application, watch }, { target, login, policy }, branch),
    writeBack.targetBranch && git.trySideBranch(target.url, branch, login, proposal),
  ]);
  return outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? asFault(outcome.reason) : []));
}
