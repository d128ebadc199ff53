import { groupBy, type NonEmpty } from '../model/collections.ts';
import type { GroupFacts } from '../model/decision-input.ts';
import { decided } from '../model/decision.ts';
import { waitsForTime, type Wait } from '../model/waits.ts';
import { describeCandidates } from '../status/describe.ts';
import { wantedVersion, withFault } from '../watches/watch-check.ts';
import { groupKeyOf } from './keys.ts';
import type { Update } from './update.ts';

/** The aliases in `together` move to the best tag that each of them may take, and all at once. */

const MAX_TAGS_TRIED = 25;

type DecideUnder = (update: Update, group: GroupFacts) => Promise<Update>;

/** The tag that it would move to by its policy. A pin or a rollback does not ask the group. */
function policyTag({ decision, fault }: Update): string | undefined {
  const byPolicy = decision?.reason === 'newer-version' || decision?.reason === 'downgraded';
  return byPolicy && !fault ? decision.to?.tag : undefined;
}

const tagAfter = (update: Update): string | undefined =>
  (wantedVersion(update) ?? update.decision?.from)?.tag;

function whyNot({ watch: { alias }, decision }: Update, tag: string): string {
  // An upstream is not named here, since the reader of this alias's status may not be allowed to view it.
  const waits = decision?.waits.map((wait) => ({ ...wait, upstream: undefined, unlisted: undefined })) ?? [];
  const verdict = describeCandidates(decision?.candidates ?? [], waits, '').find(
    (candidate) => candidate.tag === tag,
  )?.verdict;
  const isStopped = decision && (decision.candidates.length === 0 || waitsForTime(decision.reason));
  if (isStopped) return `${alias} is waiting (${decision.reason})`;
  return verdict ? `for ${alias} it ${verdict}` : `${alias} has no such tag that its policy allows`;
}

function stay(update: Update, why: string): Update {
  const { from, to } = update.decision ?? {};
  const waits: Wait[] = [...(update.decision?.waits ?? []), { gate: 'together', why, version: to }];
  const decision = { ...decided('group-incomplete', undefined, from, to), evidence: undefined, waits };
  return { ...update, decision: { ...update.decision, ...decision }, edits: update.edits && [] };
}

/** Tries the tag that one alias wants on the others. What they refuse is blocked for it, and its next best is tried. */
async function decideGroup(alone: readonly Update[], decideUnder: DecideUnder): Promise<readonly Update[]> {
  const blocked = new Map<string, GroupFacts['blocked']>();
  let members = alone;
  for (let tried = 0; tried < MAX_TAGS_TRIED; tried++) {
    const leader = members.find(policyTag);
    const tag = leader && policyTag(leader);
    if (!leader || !tag) break;
    const answers = await Promise.all(
      alone.map(async (one) =>
        one.id === leader.id ? leader : decideUnder(one, { blocked: {}, only: tag }),
      ),
    );
    const refusing = answers.find((answer) => answer.fault ?? tagAfter(answer) !== tag);
    if (!refusing) return answers;
    if (refusing.fault) return members.map((one) => (one.id === refusing.id ? refusing : one));
    blocked.set(leader.id, { ...blocked.get(leader.id), [tag]: whyNot(refusing, tag) });
    members = await Promise.all(
      members.map(async (one, index) =>
        one === leader ? decideUnder(alone[index] ?? one, { blocked: blocked.get(one.id) ?? {} }) : one,
      ),
    );
  }
  return members;
}

const groupsAmong = (updates: readonly Update[]): NonEmpty<Update>[] => [
  ...groupBy(updates, groupKeyOf).values(),
];

export async function decideGroups(updates: readonly Update[], decideUnder: DecideUnder): Promise<Update[]> {
  const decidedGroups = groupsAmong(updates).map(async (members) =>
    members.length === members[0].watch.together?.length ? decideGroup(members, decideUnder) : members,
  );
  return (await Promise.all(decidedGroups)).flat();
}

/** The last word before the write: an alias that has failed since, or could not be read, keeps the others back. */
export function holdIncompleteGroups(updates: readonly Update[]): Update[] {
  return groupsAmong(updates).flatMap((members) =>
    members.map((update) => {
      const tag = policyTag(update);
      const { together = [] } = update.watch;
      const isReady = (alias: string): boolean =>
        members.some((other) => other.watch.alias === alias && !other.fault && tagAfter(other) === tag);
      const missing = tag === undefined ? undefined : together.find((alias) => !isReady(alias));
      if (missing === undefined) return update;
      const fault = members.find(({ watch }) => watch.alias === missing)?.fault;
      if (fault?.retryable) return { ...withFault(update, fault), edits: update.edits && [] };
      return stay(update, `${missing} ${fault ? `has failed (${fault.reason})` : 'cannot take it'}`);
    }),
  );
}
