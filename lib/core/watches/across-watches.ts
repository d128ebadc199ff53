import { groupBy, unique } from '../model/collections.ts';
import { asFault, Fault, invalidAt } from '../model/fault.ts';
import { REVISION } from '../model/revision.ts';
import { routeOf, type Watch } from '../model/watch.ts';
import { nearest } from '../model/words.ts';
import type { AnnotatedSettings } from '../settings/annotations.ts';
import { isOff, Layers, type Key, type Layer } from '../settings/keys.ts';
import type { WatchSettings } from './settings.ts';
import { quoted } from '../settings/values.ts';

/** The rules that take all the watches of an Application to check. */

type Valid = Extract<WatchSettings, { watch: Watch }>;

/** By setting: the one that it refines. Alone it would hold nothing back, which its author cannot have meant. */
const REFINEMENTS: [key: Key, needs: Key[], isUsed: (watch: Watch) => boolean][] = [
  ['soak', ['promote-from', 'promote-from-selector'], ({ rollout }) => !!rollout.promotion],
  ['approval-count', ['approval'], ({ rollout }) => !!rollout.approval],
  ['auto-merge', ['pull-request'], ({ writeBack }) => writeBack.method === 'git' && !!writeBack.pullRequest],
];

/** The annotations of those settings that no watch makes use of, with what each lacks. What is turned off was meant so. */
function idleRefinements(valid: readonly Valid[], own: readonly Layer[]): Map<string, string> {
  return new Map(
    REFINEMENTS.flatMap(([key, needs, isUsed]) => {
      const isMeant = ({ watch, origins }: Valid): boolean =>
        isUsed(watch) || needs.some((one) => origins[one]);
      const written = own.flatMap((layer) => layer[key] ?? []).filter(({ value }) => !isOff(String(value)));
      return [...groupBy(valid, ({ origins }) => origins[key])].flatMap(([origin = '', some]) =>
        written.some((one) => one.origin === origin) && !some.some(isMeant)
          ? [[origin, needs.join(' or ')]]
          : [],
      );
    }),
  );
}

function groupProblem(groups: string[][], byAlias: ReadonlyMap<string, WatchSettings>): string | undefined {
  const unknown = groups.flat().find((alias) => !byAlias.has(alias));
  if (unknown !== undefined)
    return `${quoted(unknown)} is not an alias of this Application. Did you mean "${nearest(unknown, [...byAlias.keys()])}"?`;
  const routesOf = (group: string[]): string[] =>
    unique(
      group
        .map((alias) => byAlias.get(alias))
        .flatMap((image) => (image && 'watch' in image ? routeOf(image.watch) : [])),
    );
  const apart = groups.find((group) => routesOf(group).length > 1);
  return (
    apart &&
    `${apart.join(' and ')} cannot go in one patch or commit. Give them the same write-back method, repository and branch.`
  );
}

/** The promoted watches of a member move as one, and so do those of an Application that holds its revision. */
function markRelease(all: readonly WatchSettings[], whole: Layers, own: Layer): void {
  const [name, order] = [whole.get('release'), whole.get('release-order')];
  const valid = all.filter((one) => 'watch' in one);
  const promoted = valid.filter(({ watch }) => watch.rollout.promotion);
  if (order !== undefined && own['release-order'] && !whole.originOf('release'))
    throw invalidAt(
      whole.origins['release-order'],
      'It does nothing without release. Add that, or remove it.',
    );
  if (name && promoted.length === 0 && valid.length === all.length)
    throw invalidAt(
      whole.origins.release,
      'A release takes what ran together upstream, and this Application has no upstream. Add promote-from, or write "none" here.',
    );
  const listed = all.find(({ repository }) => repository === REVISION);
  const revision = listed && 'watch' in listed ? listed.watch : undefined;
  // While its settings are wrong, the images wait for it.
  const isHeld = !!listed && (!revision || !!revision.rollout.promotion);
  for (const { watch, origins } of name || isHeld ? promoted : []) {
    watch.release = { name, order: order ?? 0 };
    Object.assign(
      origins,
      ...['release', 'release-order'].map((key) => whole.origins[key] && { [key]: whole.origins[key] }),
    );
  }
  if (!isHeld) return;
  for (const { watch } of valid) watch.placement.holdsRevision = true;
  if (revision)
    revision.siblings = valid
      .filter(({ watch }) => watch !== revision)
      .map(({ watch: { alias, repository, writeBack, rollout } }) => ({
        alias,
        repository,
        writeBack,
        isPromoted: !!rollout.promotion,
      }));
}

export function checkAcrossWatches(
  images: readonly WatchSettings[],
  { general, byAlias }: AnnotatedSettings,
  defaults: Layer,
): WatchSettings[] {
  const own = [...byAlias.values()];
  const valid = images.filter((image) => 'watch' in image);
  const fail = ({ alias, kind, name, repository }: Valid, fault: Fault): WatchSettings => ({
    alias,
    kind,
    name,
    repository,
    fault,
  });
  try {
    for (const key of ['together', 'release', 'release-order'] as const) {
      const misplaced = own.find((layer) => layer[key])?.[key];
      if (misplaced)
        throw invalidAt(misplaced.origin, `It is for the whole Application. Write it as tagwire/${key}.`);
    }
    const whole = new Layers([general, defaults]);
    const groups = whole.get('together') ?? [];
    const problem = groupProblem(groups, new Map(images.map((image) => [image.alias, image])));
    if (problem) throw invalidAt(whole.origins.together, problem);
    const groupOf = new Map(groups.flatMap((group) => group.map((alias) => [alias, group])));
    for (const { alias, watch, origins } of valid.filter((image) => groupOf.has(image.alias))) {
      watch.together = groupOf.get(alias);
      origins.together = whole.origins.together ?? '';
    }
    markRelease(images, whole, general);
  } catch (error) {
    return images.map((image) => ('watch' in image ? fail(image, asFault(error)) : image));
  }
  const idle = idleRefinements(valid, [general, ...own]);
  return images.map((image) => {
    if (!('watch' in image)) return image;
    const origin = Object.values(image.origins).find((one) => idle.has(one));
    return origin
      ? fail(image, invalidAt(origin, `It does nothing without ${idle.get(origin)}. Add that, or remove it.`))
      : image;
  });
}
