import { setsVersion } from '../../ledger/versions.ts';
import type { Change } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import { formatImage, type Version } from '../../model/image.ts';
import { peek } from '../documents.ts';
import { extractFromSource, isUnread } from '../source-reader.ts';
import { directoryOf, isInGit, type SourceRef } from '../sources.ts';
import { distinct, isAtVersion, isOurs, liveImages, type Tracked } from '../tracked.ts';
import { listAt, textAt } from '../tree.ts';
import {
  entryRules,
  findKustomization,
  newNameFor,
  ruleKey,
  rulesFor,
  setsImage,
  stringRules,
  type Rule,
  type RuleList,
} from './kustomize-images.ts';
import type { Inspect, ToolFor } from './tool.ts';

/** A rule for an image that has none. Kustomize compares names as text, so the pods' spelling is the safest. */
export function newRule(tracked: Tracked): Pick<Rule, 'name' | 'newName'> {
  const { name: image, placement } = tracked.watch;
  const live = liveImages(tracked).flatMap(({ name }) => (isOurs(tracked, name) ? [name] : []));
  const name = placement.kustomize.name ?? (live.includes(image) ? image : (live[0] ?? image));
  return { name };
}

function format(tracked: Tracked, rule: Pick<Rule, 'name' | 'newName'>, version: Version): string {
  const newName = newNameFor(tracked, rule);
  const reference = formatImage({ ...version, name: newName ?? rule.name });
  return newName ? `${rule.name}=${reference}` : reference;
}

/** `beneath` are the kustomization's rules, each of which is overridden by a string of the same name. */
function inspectOver(tracked: Tracked, beneath: RuleList, notes: string[] = []): Inspect {
  return (entries, origin, location) => {
    const listed = stringRules(entries);
    const unlisted = beneath.rules.filter(({ name }) => !listed.some((rule) => rule.name === name));
    const found = rulesFor(tracked, [...listed, ...unlisted]);
    const own = found.filter((rule) => listed.includes(rule));
    const current = found.filter((rule) => setsImage(tracked, rule));
    // Where the Application itself sets no version the pods tell it, with the kustomization or without.
    const versions = own.length > 0 || location.endsWith('override') ? distinct(current) : [];
    const rules = found.length > 0 ? found : [newRule(tracked)];
    const keys = unique(rules.map(({ name }) => ruleKey(tracked, name)));
    const renamed = found.filter((rule) => !own.includes(rule) && rule.newName);
    return {
      versions,
      named: current.length > 0,
      origin: own.length > 0 || versions.length === 0 ? origin : beneath.origin,
      places: keys,
      keys,
      notes: [
        ...renamed.map(
          ({ name, newName }) => `The entry is for ${name}: ${beneath.origin} renames that to ${newName}.`,
        ),
        ...notes,
      ],
      changes(version) {
        if (isAtVersion(versions, version) && current.length === found.length) return [];
        return rules.flatMap((rule, position): Change[] => {
          const index = own[position]?.index ?? entries.length + position - own.length;
          const value = format(tracked, rule, version);
          return textAt(entries[index]) === value ? [] : [{ path: [index], value }];
        });
      },
    };
  };
}

/** Whether the pods run what the source's own list sets, which shows that its entries work. */
function isListInEffect(tracked: Tracked, { source }: SourceRef): boolean {
  const rules = rulesFor(tracked, stringRules(listAt(source, ['kustomize', 'images']) ?? []));
  const running = distinct(liveImages(tracked).filter(({ name }) => isOurs(tracked, name)));
  return rules.length > 0 && running.length > 0 && running.every((one) => setsVersion(rules, one));
}

const NO_KUSTOMIZATION: RuleList = { origin: '', rules: [] };

export const kustomize: ToolFor = (tracked, sourceRef) => ({
  list: ['kustomize', 'images'],
  keyOf: (entry) => ruleKey(tracked, stringRules([entry])[0]?.name ?? ''),
  carried: (entry) => textAt(entry) ?? '',
  inspect: inspectOver(tracked, NO_KUSTOMIZATION),
  async withFiles(branch) {
    const { source } = sourceRef;
    if (!branch && (!isInGit(source) || isListInEffect(tracked, sourceRef)))
      return inspectOver(tracked, NO_KUSTOMIZATION);
    const read = await extractFromSource(tracked, source, branch, {
      key: ['kustomization', directoryOf(source)],
      async from(files): Promise<RuleList> {
        const path = await findKustomization(files, directoryOf(source));
        return { origin: `${path}: images`, rules: entryRules(path && (await peek(files, path))) };
      },
    });
    if (!isUnread(read)) return inspectOver(tracked, read);
    return inspectOver(tracked, NO_KUSTOMIZATION, [`Could not read the kustomization. ${read.unread}`]);
  },
});
