import { posix } from 'node:path';
import type { Change } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import { formatVersion, type Version } from '../../model/image.ts';
import type { Files } from '../../model/target.ts';
import { openYaml, peek, plannedEdits, type Opened } from '../documents.ts';
import { invalidTarget, unlessInvalid } from '../faults.ts';
import { inRepository, resolvePath } from '../paths.ts';
import { directoryOf, isInGit, isRefOnly, sourceRefsOf, type SourceRef } from '../sources.ts';
import {
  entryRules,
  findKustomization,
  imagesPath,
  KUSTOMIZATION_NAMES,
  newNameFor,
  ruleKey,
  rulesFor,
  setsImage,
  stringRules,
  type Rule,
  type RuleList,
} from '../tools/kustomize-images.ts';
import { newRule } from '../tools/kustomize.ts';
import { distinct, isAtVersion, type Tracked } from '../tracked.ts';
import { fieldOf, listAt, spelledAs, textAt, under } from '../tree.ts';
import { mainDocument } from '../yaml/file.ts';
import { readListInForce } from './override-files.ts';
import { checkoutOf, gitTarget, type Loaded, type TargetFor } from './target.ts';

const MAX_OVERLAYS = 8;

const isKustomizationFile = (place: string): boolean => KUSTOMIZATION_NAMES.includes(posix.basename(place));

export async function openKustomization(files: Files, place: string): Promise<Opened> {
  const path = isKustomizationFile(place) ? place : await findKustomization(files, place);
  const file = path === undefined ? undefined : await openYaml(files, path);
  if (file?.before !== undefined) return file;
  throw invalidTarget(
    `There is no kustomization at "${place || '/'}". Correct the directory in write-back-target; it counts from the source's path, or with a leading / from the root.`,
  );
}

function fieldsFor(
  tracked: Tracked,
  rule: Pick<Rule, 'name' | 'newName'>,
  version: Version,
  entry?: unknown,
): [string, string | undefined][] {
  // A digest that stood in `newTag` stays there.
  const inTag = version.tag && fieldOf(entry, 'newTag')?.includes('@') && !fieldOf(entry, 'digest');
  return [
    ['newName', newNameFor(tracked, rule)],
    ['newTag', inTag ? formatVersion(version) : version.tag],
    ['digest', inTag ? undefined : version.digest],
  ];
}

function changesFor(
  tracked: Tracked,
  entries: readonly unknown[],
  rules: readonly Rule[],
  version: Version,
): Change[] {
  if (rules.length === 0) {
    const rule = newRule(tracked);
    const fields = fieldsFor(tracked, rule, version).filter(([, value]) => value);
    const value = Object.fromEntries([['name', rule.name], ...fields]);
    return [{ path: [entries.length], value, newItem: ruleKey(tracked, rule.name) }];
  }
  return rules.flatMap((rule) => {
    const entry = entries[rule.index];
    return fieldsFor(tracked, rule, version, entry)
      .filter(([field, value]) => (fieldOf(entry, field) || undefined) !== value)
      .map(([field, value]) => ({ path: [rule.index, ...spelledAs(entry, [field])], value }));
  });
}

/** What sets the image after the kustomization at `target` has, on the way from `directory` down to it. */
async function overlaysOf(
  files: Files,
  tracked: Tracked,
  directory: string,
  target: string,
  seen: readonly string[] = [],
): Promise<RuleList[] | undefined> {
  if (directory === target) return [];
  if (seen.includes(directory) || seen.length > MAX_OVERLAYS) return undefined;
  const path = await findKustomization(files, directory).catch(unlessInvalid);
  const data = path && (await peek(files, path));
  const bases = ['resources', 'bases', 'components']
    .flatMap((field) => listAt(data, spelledAs(data, [field])) ?? [])
    .map((entry) => textAt(entry) ?? '')
    .flatMap((entry) => (/\.(?:ya?ml|json)$|:/.test(entry) ? [] : (inRepository(directory, entry) ?? [])));
  const ways = await Promise.all(
    bases.map((base) => overlaysOf(files, tracked, base, target, [...seen, directory])),
  );
  const beneath = ways.find(Boolean);
  const rules = rulesFor(tracked, entryRules(data)).filter(({ tag, digest }) => tag ?? digest);
  return beneath && [{ origin: `${path}: images`, rules }, ...beneath];
}

/** Whether the Application's kustomization builds on the one beside that file. */
export async function buildsOn(files: Files, tracked: Tracked, file: string): Promise<boolean> {
  const sources = sourceRefsOf(tracked.app).filter(({ source }) => isInGit(source) && !isRefOnly(source));
  const ways = sources.map(({ source }) =>
    overlaysOf(files, tracked, directoryOf(source), inRepository(file, '..') ?? ''),
  );
  return (await Promise.all(ways)).some((way) => way?.every(({ rules }) => rules.length === 0));
}

/** The list or the overlay that has the last word on the image, if that is not the target. */
async function overriderOf(
  files: Files,
  tracked: Tracked,
  sourceRef: SourceRef,
  place: string,
): Promise<RuleList | undefined> {
  if (sourceRef.kind !== 'Kustomize') return undefined;
  const target = isKustomizationFile(place) ? (inRepository(place, '..') ?? '') : place;
  const [{ origin, entries }, overlays = []] = await Promise.all([
    readListInForce(files, tracked, sourceRef, ['kustomize', 'images']),
    overlaysOf(files, tracked, directoryOf(sourceRef.source), target),
  ]);
  const list = { origin, rules: rulesFor(tracked, stringRules(entries)) };
  return [list, ...overlays].find(({ rules }) => rules.length > 0);
}

async function load(files: Files, tracked: Tracked, sourceRef: SourceRef, place: string): Promise<Loaded> {
  const [file, above] = await Promise.all([
    openKustomization(files, place),
    overriderOf(files, tracked, sourceRef, place),
  ]);
  const { index, data } = mainDocument(file);
  const rules = rulesFor(tracked, entryRules(data));
  const overriding = above?.rules ?? [];
  const current = (overriding.length > 0 ? overriding : rules).filter((rule) => setsImage(tracked, rule));
  const names = rules.length > 0 ? rules : [newRule(tracked)];
  const reading = {
    versions: distinct(current),
    named: current.length > 0,
    origin: above?.origin ?? `${file.name}: images`,
    places: unique(names.map(({ name }) => `${file.name}#images#${ruleKey(tracked, name)}`)),
    files: [file.name],
    notes: [],
  };
  return {
    reading,
    edits(version) {
      if (overriding.length > 0 && isAtVersion(reading.versions, version)) return [];
      if (overriding.length > 0) {
        throw invalidTarget(
          `${tracked.watch.name} is also set in ${reading.origin}, which overrides ${file.name}, so a write would have no effect. Remove it there, or write there instead.`,
        );
      }
      const changes = changesFor(tracked, listAt(data, imagesPath(data)) ?? [], rules, version);
      return plannedEdits(file, under([index, ...imagesPath(data)], changes));
    },
  };
}

export const kustomization: TargetFor = (tracked, sourceRef) => {
  const place = resolvePath(directoryOf(sourceRef.source), tracked.git.target?.path ?? '');
  return gitTarget(checkoutOf(tracked, sourceRef.source), (files) => load(files, tracked, sourceRef, place));
};
