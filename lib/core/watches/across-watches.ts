import { groupBy, unique } from '../model/collections.ts';
import { asFault, Fault, invalidSettings } from '../model/fault.ts';
import type { Watch } from '../model/watch.ts';
import { nearest } from '../model/words.ts';
import { Layers, type Key, type Layer } from '../settings/keys.ts';
import type { WatchSettings } from './settings.ts';
import { quoted } from '../settings/values.ts';

/** The rules that take all the watches of an Application to check. */

type Valid = Extract<WatchSettings, { watch: Watch }>;

/** By setting: the one that it refines. Alone it would hold nothing back, which its author cannot have meant. */
const REFINEMENTS: [key: Key, needs: string, isUsed: (watch: Watch) => boolean][] = [
  ['soak', 'promote-from or promote-from-selector', ({ rollout }) => !!rollout.promotion],
  ['approval-count', 'approval', ({ rollout }) => !!rollout.approval],
  ['auto-merge', 'pull-request', ({ writeBack }) => writeBack.method === 'git' && !!writeBack.pullRequest],
];

/** The annotations of those settings that no watch makes use of, with what each lacks. */
function idleRefinements(valid: readonly Valid[]): Map<string, string> {
  return new Map(
    REFINEMENTS.flatMap(([key, needs, isUsed]) => {
      const byOrigin = groupBy(valid, ({ origins }) => origins[key]);
      return [...byOrigin].flatMap(([origin, some]) =>
        origin && !some.some(({ watch }) => isUsed(watch)) ? [[origin, needs]] : [],
      );
    }),
  );
}

/** Equal for watches that can go in one patch or commit. */
function routeOf({ writeBack }: Watch): string {
  return JSON.stringify(writeBack.method === 'git' ? { ...writeBack, target: undefined } : writeBack);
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

/** `general` is the layer of the Application as a whole, and `own` are those of its aliases. */
export function checkAcrossWatches(
  images: readonly WatchSettings[],
  general: Layer,
  own: Iterable<Layer>,
): WatchSettings[] {
  const valid = images.filter((image) => 'watch' in image);
  const fail = ({ alias, kind, name, repository }: Valid, fault: Fault): WatchSettings => ({
    alias,
    kind,
    name,
    repository,
    fault,
  });
  try {
    const misplaced = [...own].find((layer) => layer.together)?.together;
    if (misplaced)
      throw invalidSettings(
        `${misplaced.origin}: It is for the whole Application. Write it as tagwire/together.`,
      );
    const groups = new Layers([general]).get('together') ?? [];
    const problem = groupProblem(groups, new Map(images.map((image) => [image.alias, image])));
    if (problem) throw invalidSettings(`${general.together?.origin}: ${problem}`);
    const groupOf = new Map(groups.flatMap((group) => group.map((alias) => [alias, group])));
    for (const { alias, watch, origins } of valid.filter((image) => groupOf.has(image.alias))) {
      watch.together = groupOf.get(alias);
      origins.together = general.together?.origin ?? '';
    }
  } catch (error) {
    return images.map((image) => ('watch' in image ? fail(image, asFault(error)) : image));
  }
  const idle = idleRefinements(valid);
  return images.map((image) => {
    if (!('watch' in image)) return image;
    const origin = Object.values(image.origins).find((one) => idle.has(one));
    return origin
      ? fail(
          image,
          invalidSettings(`${origin}: It does nothing without ${idle.get(origin)}. Add that, or remove it.`),
        )
      : image;
  });
}
