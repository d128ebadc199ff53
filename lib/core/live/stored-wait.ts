import type { Candidate } from '../model/decision.ts';
import { formatVersion, parseVersion, type Version } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import { isRolloutFailure } from '../model/reasons/rollouts.ts';
import { versionInTarget, type Result } from '../model/result.ts';
import { followsDigest, goesByTime, type Selection } from '../model/watch.ts';
import { tagFilter } from '../selection/filter.ts';
import { rank } from '../selection/ranking.ts';
import { runsVersion } from './judge.ts';

/** `tagwire wait` on a deployment's stored results, which may be older than the push that is waited for. */

export interface ResultWithPolicy extends Result {
  policy?: Selection;
  candidates: Candidate[];
  held: string[];
}

/** Whether the tag would be a step forward, as far as its name tells. */
async function policyTakes({ policy, ...result }: ResultWithPolicy, tag: string): Promise<boolean> {
  if (!policy) return true;
  if (goesByTime(policy)) return typeof tagFilter(policy)(tag) !== 'string';
  const current = versionInTarget(result)?.split('@', 1) ?? [];
  // The other strategies ask the catalog only about a current tag that is not listed.
  const { ranked } = await rank(
    policy,
    { listed: [tag, ...current], current, held: undefined, written: undefined },
    {} as Catalog,
  );
  return ranked[0]?.tag === tag;
}

const isWanted = (text: string | null, wanted: Version): boolean =>
  !!text && runsVersion([parseVersion(text) ?? { tag: text }], wanted);

/** The result as a check would give it now, where the stored one has not seen the version or does not speak of it. */
export async function broughtUpToDate(stored: ResultWithPolicy, wanted: Version): Promise<Result> {
  const { policy, candidates, held, ...result } = stored;
  const [from, to] = [versionInTarget(result), formatVersion(wanted)];
  if (isWanted(from, wanted)) return result;
  if (held.some((version) => isWanted(version, wanted)) && !isWanted(result.to, wanted))
    return {
      ...result,
      from,
      to,
      outcome: 'skipped',
      reason: 'reverted',
      message: `${to} is held. ${result.message}`,
    };

  const isCompared = !(policy && followsDigest(policy)) && candidates.some(({ tag }) => tag === wanted.tag);
  const standsStill = ['paused', 'pinned', 'not-in-use'].includes(result.reason);
  const isFault = result.outcome === 'failed' && !isRolloutFailure(result.reason);
  if (isWanted(result.to, wanted) || isCompared || standsStill || isFault) return result;
  if (result.reason === 'pin-written')
    return { ...result, from, to: null, outcome: 'skipped', reason: 'pinned' };
  if (wanted.tag === undefined || (await policyTakes(stored, wanted.tag)))
    return {
      ...result,
      from,
      to,
      outcome: 'would-update',
      reason: 'newer-version',
      message: `${to} has not been seen yet.`,
    };
  return {
    ...result,
    from,
    to: null,
    outcome: 'unchanged',
    reason: 'up-to-date',
    message: `Its policy does not take ${to}.`,
  };
}
