import pLimit from 'p-limit';
import { keyOf } from '../../lib/core/model/application.ts';
import { unique } from '../../lib/core/model/collections.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import type { Instance } from '../../lib/core/model/ports/access.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import type { Context } from '../../lib/flows/context.ts';
import { inspectByName } from '../../lib/flows/read/inspect.ts';
import { branchRefusals } from '../branch-trial.ts';
import { failure, type Check } from './check.ts';

const AT_ONCE = 16;

/** The branches that Applications ask for and may not have. Whether git can be reached at all is another check. */
export async function checkBranches(
  context: Context,
  instance: Instance,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const isBounded = !!context.config.argocd.find(({ name }) => name === instance.name)?.writable?.branches;
  const asking = subjects.filter(
    ({ watch: { writeBack } }) =>
      writeBack.method === 'git' && (isBounded || writeBack.baseBranch || writeBack.targetBranch),
  );
  const checks = await pLimit(AT_ONCE).map(unique(asking.map(({ app }) => keyOf(app))), async (key) => {
    const faults: Fault[] = [];
    for (const watch of (await inspectByName(context, instance, key)).watches) {
      faults.push(...(await branchRefusals(context.git, watch).catch(() => [])));
    }
    return faults
      .filter(({ reason }) => reason === 'not-permitted')
      .map((fault) => failure({ area: 'application', subject: key }, fault));
  });
  return checks.flat();
}
