import { evidenceOf, shutByTime } from '../gates/index.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import {
  CANDIDATES_SHOWN,
  decided,
  versionToWrite,
  type Candidate,
  type Decision,
} from '../model/decision.ts';
import { Fault } from '../model/fault.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import { isWithheld } from '../model/ports/registry.ts';
import type { Reason } from '../model/reasons/index.ts';
import { leadingWait, reasonOfWait, type Wait } from '../model/waits.ts';
import { plural } from '../model/words.ts';
import { rank, type Ranked, type Ranking } from '../selection/ranking.ts';
import { suffixAdvice } from '../selection/strategies/semver.ts';
import { deprecationNote } from './deprecation.ts';
import { examine, type Finding } from './examine.ts';
import { decidePin } from './pin.ts';
import { waitsOf } from './waits.ts';

// The first few are examined one by one, since one of them usually wins. A long search asks about several at once.
const ONE_BY_ONE = 8;
const LOOK_AHEAD = 16;

/** The findings from the best candidate down to the one that ends the search. */
async function search(input: DecisionInput, ranked: Ranked[], catalog: Catalog): Promise<Finding[]> {
  const findings: Finding[] = [];
  while (findings.length < ranked.length) {
    const next = ranked.slice(
      findings.length,
      findings.length + (findings.length < ONE_BY_ONE ? 1 : LOOK_AHEAD),
    );
    const floor = next.findIndex(({ isFloor }) => isFloor);
    const group = floor < 0 ? next : next.slice(0, floor + 1);
    const outcomes = await Promise.allSettled(
      group.map((candidate, index) =>
        examine(input, candidate, catalog, ranked[findings.length + index + 1]),
      ),
    );
    for (const outcome of outcomes) {
      if (outcome.status === 'rejected') throw outcome.reason;
      const finding = outcome.value;
      const { isFloor, isHeld } = ranked[findings.length] ?? {};
      // No version below one that is held with all below it is tried.
      const goesOn =
        finding.kind === 'unfit' ||
        (finding.kind === 'stopped' &&
          !isFloor &&
          !(isHeld && finding.shut[0].gate === 'hold') &&
          finding.shut[0].gate !== 'until-newer');
      findings.push(finding);
      if (!goesOn) return findings;
    }
  }
  return findings;
}

const FOUND = {
  unfit: 'unfit',
  older: 'unfit',
  current: 'current',
  stopped: 'waiting',
  chosen: 'best',
} as const;

function whyUnfit(finding: Finding | undefined): string | undefined {
  if (finding?.kind === 'older') return `is older than ${finding.than}, and allow-downgrade is not set`;
  return finding?.kind === 'unfit' ? finding.why : undefined;
}

function candidatesOf(ranked: Ranked[], findings: Finding[]): Candidate[] {
  const last = findings.length - 1;
  return ranked.flatMap(({ tag }, index): Candidate[] => {
    if (index >= CANDIDATES_SHOWN && index !== last) return [];
    const finding = findings[index];
    return [
      {
        tag,
        found: finding && FOUND[finding.kind],
        why: whyUnfit(finding),
      },
    ];
  });
}

function nothingFits(
  { repository, selection }: DecisionInput,
  { ranked, excluded }: Ranking,
  findings: Finding[],
): string {
  const [first] = findings;
  const rules = excluded.map(({ rule, count }) => `${rule} (${plural(count, 'tag')})`).join('; ');
  const leftOut = excluded.flatMap(({ examples }) => examples);
  const cause =
    first?.kind === 'unfit'
      ? `The best, ${ranked[0]?.tag}, ${first.why}.`
      : `Left out: ${rules}.${suffixAdvice(selection, leftOut)}`;
  return `No tag of ${repository} fits the ${selection.strategy} policy. ${cause}`;
}

function decisionOf(input: DecisionInput, ranking: Ranking, findings: Finding[], waits: Wait[]): Decision {
  const { current } = input;
  const floor = ranking.ranked.find(({ isFloor }) => isFloor);
  const best = current.find(({ tag }) => floor && tag === floor.tag) ?? current[0];
  const last = findings.at(-1);

  if (last?.kind === 'chosen') {
    const to = last.version;
    const from = sameVersion(best, to) ? current.find((version) => !sameVersion(version, to)) : best;
    const shut = shutByTime(input).map((gate) => ({ ...gate, version: to }));
    if (shut[0])
      return { ...decided(reasonOfWait(shut[0]), undefined, from, to), waits: [...waits, ...shut] };

    const passed = (reason: Reason, detail?: string): Decision => ({
      ...decided(reason, detail, from, to),
      evidence: evidenceOf(input, last.candidate),
      waits,
    });
    const { olderThan } = ranking.ranked[findings.length - 1] ?? {};
    if (!from || !olderThan) return passed('newer-version');
    return passed(
      'downgraded',
      `${formatVersion(to)} is the best allowed version, since ${olderThan} is gone or no longer fits the policy.`,
    );
  }
  const leading = leadingWait(waits);
  if (leading) return { ...decided(reasonOfWait(leading), undefined, best, leading.version), waits };
  if (last?.kind === 'current') return decided('up-to-date', undefined, best);
  if (last?.kind === 'older') {
    const detail = `The policy leaves ${last.than} out, and the best that it allows, ${ranking.ranked[findings.length - 1]?.tag}, is older. To go back, pin that or set allow-downgrade to "true".`;
    return decided('up-to-date', detail, best);
  }
  return decided('no-matching-tag', nothingFits(input, ranking, findings), best);
}

async function stillHas(catalog: Catalog, tag: string, digest: string): Promise<boolean> {
  try {
    return (await catalog.confirm(tag)) === digest;
  } catch (error) {
    if (isWithheld(error)) return false;
    throw error;
  }
}

/** A pin goes past the policy, but it cannot make an image of a chart. */
async function refuseOtherKind(
  { repository, current }: DecisionInput,
  decision: Decision,
  catalog: Catalog,
): Promise<Decision> {
  const { tag, digest = tag } = versionToWrite(decision) ?? {};
  const why = digest && (await catalog.whyOtherKind?.(digest, current[0]?.tag));
  if (why) throw new Fault('unknown-version', `${digest} of ${repository} ${why}. Pin another version.`);
  return decision;
}

const tagsOf = (versions: Version[]): string[] => versions.flatMap(({ tag }) => tag ?? []);

/** The one decision behind `check`, `write`, a dry run, `explain` and `test`. It only asks, and changes nothing. */
export async function decide(input: DecisionInput, catalog: Catalog): Promise<Decision> {
  const { repository, selection, current, holds, written, pin } = input;
  if (pin) return refuseOtherKind(input, await decidePin(input, pin, catalog), catalog);
  const listed = selection.strategy === 'digest' ? [selection.constraint ?? ''] : await catalog.tags();
  if (listed.length === 0)
    return decided('no-tags', `The registry lists no tags for ${repository}.`, current[0]);

  const ranking = await rank(
    selection,
    {
      listed,
      current: tagsOf(current),
      held: holds.findLast(({ isFloor }) => isFloor)?.version.tag,
      written,
      readFrom: input.readFrom,
    },
    catalog,
  );
  const findings = await search(input, ranking.ranked, catalog);

  // The winner may have been judged on a remembered digest. If the tag has moved since, everything is judged again.
  const last = findings.at(-1);
  if (last?.kind === 'chosen' && last.basis && !(await stillHas(catalog, last.version.tag ?? '', last.basis)))
    return decide(input, catalog);
  const candidates = candidatesOf(ranking.ranked, findings);
  const { waits, awaiting } = await waitsOf(input, findings, candidates);
  const note = last?.kind === 'chosen' ? undefined : await deprecationNote(catalog);
  return {
    ...decisionOf(input, ranking, findings, waits),
    note,
    awaiting,
    candidates,
    excluded: ranking.excluded,
  };
}
