import { compareText, remember, unique } from '../model/collections.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { Decision } from '../model/decision.ts';
import { Fault } from '../model/fault.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import type { Selection } from '../model/watch.ts';
import { tagFilter } from './filter.ts';
import { ANY_FLAVOUR, flavoursToKeep } from './flavour.ts';
import { compileSortKey } from './patterns.ts';
import { STRATEGY } from './strategies/index.ts';
import type { Entry } from './strategies/strategy.ts';

const EXAMPLES = 3;

export interface Ranked {
  tag: string;
  listed: boolean;
  /** A current tag that fits the policy: nothing below it is taken. */
  isFloor: boolean;
  /** It is no better than the version that is on hold. */
  isHeld: boolean;
  /** The current tag from which it would be a step back. */
  olderThan?: string;
}

export interface Ranking {
  /** Best first. In a tie the current tag leads, then the name decides. */
  ranked: Ranked[];
  excluded: Decision['excluded'];
}

export interface Contenders {
  listed: readonly string[];
  current: readonly string[];
  held?: string;
  written?: DecisionInput['written'];
  /** Pods may run a tag of another alias, which is not replaced. */
  readFrom?: DecisionInput['readFrom'];
}

/** Where the policy would leave a current tag that is not listed, a faulty listing must not pass for its deletion. */
async function assertDeleted(
  { strategy, allowDowngrade }: Selection,
  tag: string,
  catalog: Catalog,
): Promise<void> {
  const wouldLeave = strategy === 'newest-push' || (allowDowngrade && strategy !== 'digest');
  if (!wouldLeave || !(await catalog.confirm(tag))) return;
  const message = `The registry has the current tag ${tag}, but left it out of its listing. Nothing changes until the listing is whole.`;
  throw new Fault('registry-error', message, { retryable: true });
}

export async function rank(selection: Selection, tags: Contenders, catalog: Catalog): Promise<Ranking> {
  const [listed, currentTags] = [new Set(tags.listed), new Set(tags.current)];
  const excluded = new Map<string, string[]>();
  const exclude = (tag: string, rule: string): [] => {
    if (listed.has(tag)) remember(excluded, rule, () => []).push(tag);
    return [];
  };

  const filter = tagFilter(selection);
  const keyOf = selection.sortKey === undefined ? undefined : compileSortKey(selection.sortKey);
  const filtered = unique([...listed, ...currentTags, ...(tags.held ? [tags.held] : [])]).flatMap((tag) => {
    const entry = filter(tag);
    return typeof entry === 'string' ? exclude(tag, entry) : [entry];
  });
  const isCurrent = ({ tag }: Entry): boolean => currentTags.has(tag);
  const outside = [...currentTags]
    .filter((tag) => typeof filter(tag) === 'string')
    .map((tag) => ({ tag, text: keyOf?.(tag) ?? tag, isFiltered: true }));
  const flavours = catalog.holdsCharts
    ? ANY_FLAVOUR
    : flavoursToKeep(
        selection,
        filtered.filter(({ tag }) => listed.has(tag)),
        [...filtered.filter(isCurrent), ...outside.filter(({ tag }) => !keyOf || keyOf(tag))],
      );
  const entries = filtered.flatMap((entry) => {
    const rule = isCurrent(entry) ? undefined : flavours.excludes(entry.text);
    return rule === undefined ? [entry] : exclude(entry.tag, rule);
  });
  const current = entries.filter(isCurrent);
  for (const { tag } of current) if (!listed.has(tag)) await assertDeleted(selection, tag, catalog);
  const writtenAt = (tag: string): number | undefined =>
    tag === tags.written?.tag ? tags.written.at : undefined;
  const order = await STRATEGY[selection.strategy]({
    selection,
    entries,
    current,
    outside,
    flavours: flavours.kept,
    isListed: (tag) => listed.has(tag),
    catalog,
    writtenAt,
  });
  const fitting = entries.flatMap((entry) => {
    const rule = order.excludes(entry);
    return rule === undefined ? [entry] : exclude(entry.tag, rule);
  });

  const held = fitting.find(({ tag }) => tag === tags.held);
  const floors = fitting.filter(isCurrent);
  const unfitting = [...current, ...outside].filter((entry) => !floors.includes(entry));
  const leftOut = tags.readFrom === 'pods' && floors.length > 0 ? [] : unfitting;
  const olderThan = (entry: Entry): Entry | undefined =>
    floors.find((floor) => order.compare(entry, floor) < 0) ??
    leftOut.find((one) => order.isOlder(entry, one));
  const isSpeltAlike = ({ tag }: Entry): boolean =>
    current.some((one) => /^v\d/.test(one.tag) === /^v\d/.test(tag));
  const ranked = fitting
    .filter((entry) => listed.has(entry.tag) || (isCurrent(entry) && !selection.allowDowngrade))
    .sort(
      (a, b) =>
        order.compare(b, a) ||
        Number(isCurrent(b)) - Number(isCurrent(a)) ||
        Number(isSpeltAlike(b)) - Number(isSpeltAlike(a)) ||
        compareText(b.tag, a.tag),
    )
    .map((entry) => ({
      tag: entry.tag,
      listed: listed.has(entry.tag),
      isFloor: isCurrent(entry),
      isHeld: !!held && order.compare(entry, held) <= 0,
      olderThan: olderThan(entry)?.tag,
    }));
  return {
    ranked,
    excluded: [...excluded]
      .sort(([a], [b]) => compareText(a, b))
      .map(([rule, names]) => ({ rule, count: names.length, examples: names.sort().slice(-EXAMPLES) })),
  };
}
