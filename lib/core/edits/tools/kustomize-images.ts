import { oncePer, remember, unique } from '../../model/collections.ts';
import { parseImage, parseVersion, repositoryOf, type Version } from '../../model/image.ts';
import type { Files } from '../../model/target.ts';
import { childOf } from '../paths.ts';
import { isOurs, lastPartOf, ownMentions, type Tracked } from '../tracked.ts';
import { fieldOf, listAt, spelledAs, textAt } from '../tree.ts';

/** Kustomize's image rules, as an Application's strings and as a kustomization's entries. */

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface Rule extends Version {
  /** In its list. */
  index: number;
  /** The name in the manifests. */
  name: string;
  newName?: string;
}

/** Rules, and where they stand. */
export interface RuleList {
  origin: string;
  rules: Rule[];
}

/** Also reads a placeholder or a variable, which is no valid name. The port of `host:5000/app` is no tag. */
function split(reference: string): { name: string } & Version {
  const [, name = '', version = ''] = /^(.*?)(?::(?=[^/]*$)|(?=@)|$)(.*)$/s.exec(reference) ?? [];
  return parseImage(reference) ?? { name, ...parseVersion(version) };
}

/** Reads `[old=]name[:tag][@digest]`. */
export function stringRules(entries: readonly unknown[]): Rule[] {
  return entries.map((entry, index) => {
    const text = textAt(entry)?.trim() ?? '';
    const equals = text.indexOf('=');
    const { name, ...version } = split(text.slice(equals + 1));
    return equals < 0
      ? { index, name, ...version }
      : { index, name: text.slice(0, equals), newName: name, ...version };
  });
}

export const imagesPath = (kustomization: unknown): string[] => spelledAs(kustomization, ['images']);

const rulesOfEntries = oncePer((entries: unknown[]): Rule[] =>
  entries.map((entry, index) => {
    const version = parseVersion(fieldOf(entry, 'newTag') ?? '');
    return {
      index,
      name: fieldOf(entry, 'name') ?? '',
      newName: fieldOf(entry, 'newName') || undefined,
      tag: version?.tag,
      digest: fieldOf(entry, 'digest') || version?.digest,
    };
  }),
);

export const entryRules = (kustomization: unknown): Rule[] =>
  rulesOfEntries(listAt(kustomization, imagesPath(kustomization)) ?? []);

/** By the last part of the name that they take, and of the one that they give. */
const rulesByName = oncePer((rules: Rule[]) => {
  const byName = new Map<string, Rule[]>();
  for (const rule of rules) {
    for (const name of unique([split(rule.name).name, rule.newName ?? ''].map(lastPartOf)))
      remember(byName, name, () => []).push(rule);
  }
  return byName;
});

/** One spelling for the names of one repository. */
export const ruleKey = ({ naming }: Tracked, name: string): string => repositoryOf(split(name).name, naming);

/** The rules that set the image: by `kustomize.image-name`, or else by the name that they give or take. */
export function rulesFor(tracked: Tracked, all: Rule[]): Rule[] {
  const { alias, placement, repository } = tracked.watch;
  const original = placement.kustomize.name;
  const rules: Rule[] = rulesByName(all).get(lastPartOf(original ? split(original).name : repository)) ?? [];
  if (original) {
    const same = rules.filter(({ name }) => ruleKey(tracked, name) === ruleKey(tracked, original));
    const exact = same.filter(({ name }) => name === original);
    return exact.length > 0 ? exact : same;
  }
  const giving = rules.filter(({ name, newName }) => isOurs(tracked, newName ?? split(name).name));
  const aliased = placement.sharesRepository ? giving.filter(({ name }) => name === alias) : [];
  if (giving.length > 0) return aliased.length > 0 ? aliased : ownMentions(tracked, giving);
  return rules.filter(({ name }) => isOurs(tracked, split(name).name));
}

/**
 * The `newName` that a rule must have. One that sends our own name to a mirror stays; one that
 * `kustomize.image-name` points at gets the image.
 */
export function newNameFor(
  tracked: Tracked,
  { name, newName }: Pick<Rule, 'name' | 'newName'>,
): string | undefined {
  const isRedirected =
    tracked.watch.placement.kustomize.name && !isOurs(tracked, newName ?? split(name).name);
  return isRedirected ? tracked.watch.name : newName;
}

/** Whether the rule's version is one of this image, and not of another that it is about to replace. */
export const setsImage = (tracked: Tracked, rule: Rule): boolean =>
  newNameFor(tracked, rule) === rule.newName;

export async function findKustomization(files: Files, directory: string): Promise<string | undefined> {
  const entries = await files.list(directory);
  const name = KUSTOMIZATION_NAMES.find((wanted) => entries?.some((entry) => entry.name === wanted));
  return name && childOf(directory, name);
}
