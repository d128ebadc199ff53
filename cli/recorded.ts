import type { Config } from '../lib/config/schema.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import type { WatchStatus } from '../lib/core/model/watch-status.ts';
import { pickApplication } from './application-name.ts';
import type { CommonOptions } from './options.ts';

const HOLDS_ARE_ELSEWHERE =
  'A deployment keeps its holds, pins and pauses in its own store, which --server, --stack or --state names.';

export const NOTHING_RECORDED = `Nothing is recorded here yet. ${HOLDS_ARE_ELSEWHERE} "tagwire sweep" starts this store without them, and may write a version that they forbid.`;

export const NOT_IN_THIS_STORE = `This store has no record of the Application. ${HOLDS_ARE_ELSEWHERE}`;

/** The stored statuses that `--instance` and an Application's name ask for. */
export function pickRecorded(
  statuses: readonly WatchStatus[],
  name: string | undefined,
  options: CommonOptions,
  config: Config,
): WatchStatus[] {
  const inInstance = statuses.filter(({ instance }) => instance === (options.instance ?? instance));
  if (name === undefined) return inInstance;
  if (inInstance.length === 0) throw new UsageError(`No Application "${name}" is known. ${NOTHING_RECORDED}`);
  return pickApplication(inInstance, name, config);
}
