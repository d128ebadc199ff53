import { decide } from '../../lib/core/decision/decide.ts';
import { versionToWrite } from '../../lib/core/model/decision.ts';
import { formatVersion, parseVersion } from '../../lib/core/model/image.ts';
import { describeCandidates, describeDecision } from '../../lib/core/status/describe.ts';
import { digestOf } from './registry.ts';

/** By tag: `built` and `pushed` in milliseconds, `platforms`, and `image`, which is equal for tags of one image. */
type Images = string[] | Record<string, any>;

/** A catalog of given facts. `asked` lists the tags that were looked up. */
export function catalogOf(images: Images, { exact = true } = {}) {
  const facts = new Map<string, any>(
    Array.isArray(images) ? images.map((tag) => [tag, {}]) : Object.entries(images),
  );
  const asked = new Set<string>();
  const digest = async (tag) => {
    asked.add(tag);
    return facts.has(tag) ? digestOf(facts.get(tag).image ?? tag) : undefined;
  };
  return {
    asked,
    tags: async () => [...facts.keys()],
    digest,
    confirm: digest,
    async describe(tags) {
      for (const tag of tags) asked.add(tag);
      const known = tags.filter((tag) => facts.has(tag)).map((tag) => [tag, facts.get(tag)]);
      return new Map(
        known.map(([tag, { built, platforms = ['linux/amd64'] }]) => [
          tag,
          { createdAt: built, platforms, labels: {} },
        ]),
      );
    },
    pushTimes: async () => ({ times: new Map([...facts].map(([tag, { pushed }]) => [tag, pushed])), exact }),
    availableSince: async (tag) => facts.get(tag).pushed,
    signatures: async () => [],
  };
}

/** The decision, with `pick` for the version to write. `on` is the current version, or several. */
export async function decision(
  images: any,
  { on = [], held, rollout, now = 0, readFrom = 'target', ...selection }: any = {},
) {
  const question = {
    repository: 'registry.test/shop',
    selection: {
      strategy: 'semver',
      ignoreTags: [],
      platforms: [],
      pinDigest: false,
      allowDowngrade: false,
      ...selection,
    },
    rollout: { pause: false, ...rollout },
    current: [on].flat().map(parseVersion),
    readFrom,
    takesDigest: true,
    holds: held ? [{ version: parseVersion(held), why: 'was reverted', isFloor: true }] : [],
    global: { pause: false },
    now,
  };
  const made = await decide(question as any, typeof images.tags === 'function' ? images : catalogOf(images));
  const message = describeDecision({ instance: 'main', update: made, waits: made.waits });
  const candidates = describeCandidates(made.candidates, made.waits, 'main');
  return { ...made, message, candidates, pick: versionToWrite(made) ? formatVersion(made.to!) : null };
}

export const pick = async (images, options = {}) => (await decision(images, options)).pick;
