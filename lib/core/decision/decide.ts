import { evidenceOf, stopAtStage } from '../gates/index.ts';
import { decided, type Candidate, type Decision } from '../model/decision.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import { isWithheld } from '../model/ports/registry.ts';
import type { Reason } from '../model/reasons/index.ts';
import { plural } from '../model/words.ts';
import { examine, type Finding } from './examine.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import { decidePin } from './pin.ts';
import { rank, type Ranked, type Ranking } from '../selection/ranking.ts';
import { suffixAdvice } from '../selection/strategies/semver.ts';
import { compareVersions, parseTagVersion } from '../selection/version.ts';
import { nearestToGoing, waitsOf } from './waits.ts';

const CANDIDATES_SHOWN = 8;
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
    const outcomes = await Promise.allSettled(group.map((candidate) => examine(input, candidate, catalog)));
    for (const outcome of outcomes) {
      if (outcome.status === 'rejected') throw outcome.reason;
      const finding = outcome.value;
      const goesOn =
        finding.kind === 'unfit' ||
        (finding.kind === 'stopped' && !finding.stop.isFinal && !ranked[findings.length]?.isFloor);
      findings.push(finding);
      if (!goesOn) return findings;
    }
  }
  return findings;
}

function candidatesOf(ranked: Ranked[], findings: Finding[]): Candidate[] {
  const last = findings.length - 1;
  const verdictOf = (finding: Finding | undefined): string => {
    if (!finding) return `ranks below ${ranked[last]?.tag}`;
    if (finding.kind === 'stopped') return finding.stop.why;
    if (finding.kind === 'unfit') return finding.why;
    return finding.kind === 'current' ? 'is the current version' : 'is the best allowed';
  };
  return ranked.flatMap(({ tag }, index) =>
    index < CANDIDATES_SHOWN || index === last ? [{ tag, verdict: verdictOf(findings[index]) }] : [],
  );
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

/** The current tag may have been filtered out, and so not have been ranked. */
function isDowngrade(
  { selection }: DecisionInput,
  chosen: Ranked | undefined,
  from: Version | undefined,
): boolean {
  if (selection.strategy !== 'semver' || selection.sortKey !== undefined) return !!chosen?.isBelowCurrent;
  const [next, last] = [chosen?.tag, from?.tag].map((tag) => parseTagVersion(tag ?? ''));
  if (!next || !last) return false;
  const isRebuild = !selection.constraint && next.compareMain(last) === 0;
  return isRebuild ? !!chosen?.isBelowCurrent : compareVersions(next, last) < 0;
}

function decisionOf(input: DecisionInput, ranking: Ranking, findings: Finding[]): Decision {
  const { current, selection } = input;
  const floor = ranking.ranked.find(({ isFloor }) => isFloor);
  const best = current.find(({ tag }) => floor && tag === floor.tag) ?? current[0];
  const last = findings.at(-1);
  const stopped = nearestToGoing(findings);
  const heldBack = stopped && `${formatVersion(stopped.version)} ${stopped.stop.why}.`;

  if (last?.kind === 'chosen') {
    const to = last.version;
    const from = sameVersion(best, to) ? current.find((version) => !sameVersion(version, to)) : best;
    const told = (reason: Reason, why: string): Decision =>
      decided(reason, [`${formatVersion(to)} ${why}.`, heldBack].filter(Boolean).join(' '), from, to);
    const passed = (reason: Reason, why: string): Decision => {
      const evidence = evidenceOf(input, last.candidate) || undefined;
      return { ...told(reason, evidence ? `${why}. ${evidence.replace(/\.$/, '')}` : why), evidence };
    };
    const closed = stopAtStage('write', input);
    if (closed) return told(closed.reason, closed.why);
    if (!from || !isDowngrade(input, ranking.ranked[findings.length - 1], from))
      return passed('newer-version', 'is the best allowed version');
    const cause =
      floor || selection.allowDowngrade
        ? 'is gone or no longer fits the policy'
        : 'no longer fits the policy';
    return passed('downgraded', `is the best allowed version, since ${formatVersion(from)} ${cause}`);
  }
  if (stopped && heldBack) return decided(stopped.stop.reason, heldBack, best, stopped.version);
  if (last?.kind === 'current') return decided('up-to-date', 'No allowed version is better.', best);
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

const tagsOf = (versions: Version[]): string[] => versions.flatMap(({ tag }) => tag ?? []);

/** The one decision behind `check`, `write`, a dry run, `explain` and `test`. It only asks, and changes nothing. */
export async function decide(input: DecisionInput, catalog: Catalog): Promise<Decision> {
  const { repository, selection, current, holds, written, pin } = input;
  if (pin) return decidePin(input, pin, catalog);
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
    },
    catalog,
  );
  const findings = await search(input, ranking.ranked, catalog);

  // The winner may have been judged on a remembered digest. If the tag has moved since, everything is judged again.
  const last = findings.at(-1);
  if (last?.kind === 'chosen' && last.basis && !(await stillHas(catalog, last.version.tag ?? '', last.basis)))
    return decide(input, catalog);
  const { ranked, excluded } = ranking;
  return {
    ...decisionOf(input, ranking, findings),
    ...(await waitsOf(input, findings)),
    candidates: candidatesOf(ranked, findings),
    excluded,
  };
}
