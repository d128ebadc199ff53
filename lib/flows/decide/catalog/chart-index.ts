import { fingerprint, once, remember } from '../../../core/model/collections.ts';
import { DAY } from '../../../core/model/duration.ts';
import { invalidSettings } from '../../../core/model/fault.ts';
import type {
  ChartIndex,
  ChartLogin,
  IndexValidator,
  ListedChart,
} from '../../../core/model/ports/charts.ts';
import { bestEffort, type Context } from '../../context.ts';
import { CHART_LISTINGS } from '../../store/partitions.ts';
import type { OpenCatalog } from './catalog.ts';
import { digestSighting, tagSightings } from './sightings.ts';

const LISTING_LIFETIME_MS = 30 * DAY;

// Raised when an index is read differently, so that what an earlier release made of it is not kept.
const LISTING_FORMAT = 2;
// An entry must fit the store. The index of a chart with more versions is fetched whole every time.
const MAX_CACHED_VERSIONS = 2000;

/** One index under one login, for one batch. It is downloaded at most once, and only if it has changed. */
export class IndexListings {
  readonly #context: Context;
  readonly #key: string;
  readonly #read: (validator?: IndexValidator) => Promise<ChartIndex | undefined>;
  /** The first request speaks for every chart that was cached from the same state of the index. */
  #first: { asked: IndexValidator | undefined; answer: Promise<ChartIndex | undefined> } | undefined;
  readonly #whole = once(() => this.#read());

  constructor(context: Context, url: string, login: ChartLogin) {
    this.#context = context;
    this.#key = fingerprint(LISTING_FORMAT, url, login.id);
    this.#read = (validator) => context.charts.readIndex(url, login, validator);
  }

  async versionsOf(name: string): Promise<ListedChart[]> {
    const { store, clock } = this.#context;
    const key = fingerprint(this.#key, name);
    const cached = (await store.get(CHART_LISTINGS, [key])).get(key);
    const { asked, answer } = (this.#first ??= {
      asked: cached?.validator,
      answer: this.#read(cached?.validator),
    });
    const changed = await answer;
    if (!changed && cached && String(cached.validator) === String(asked)) return cached.versions;
    const index = changed ?? (await this.#whole());
    const [validator, versions = []] = [index?.validator, index?.versionsOf(name)];
    const isNews = fingerprint({ validator, versions }) !== fingerprint(cached);
    if (validator && isNews && versions.length <= MAX_CACHED_VERSIONS) {
      const entry = { key, value: { validator, versions }, expiresAt: clock.now() + LISTING_LIFETIME_MS };
      await bestEffort(this.#context, "cache a chart's versions", store.put(CHART_LISTINGS, [entry]));
    }
    return versions;
  }
}

/** The catalog of one chart of an index. `created` is the publisher's word, so ages go by first sight. */
export function openIndexCatalog(
  context: Context,
  repository: string,
  versionsOf: () => Promise<ListedChart[]>,
  now: number,
): OpenCatalog {
  const listing = once(async () => new Map((await versionsOf()).map((listed) => [listed.version, listed])));
  const tags = async (): Promise<string[]> => [...(await listing()).keys()];
  // Helm takes `1.2.3` for `v1.2.3`.
  const find = async (tag: string): Promise<ListedChart | undefined> =>
    (await listing()).get(tag) ?? (await listing()).get(`v${tag}`);
  const digest = async (tag: string): Promise<string | undefined> => (await find(tag))?.digest;
  const firstSeen = new Map<string, Promise<number>>();

  return {
    tags,
    digest,
    confirm: digest,
    missed: () => false,
    holdsCharts: true,
    isDeprecated: async (tag) => !!(await find(tag))?.isDeprecated,
    availableSince: (_tag, id) => remember(firstSeen, id, () => digestSighting(context, repository, id, now)),

    async describe(wanted) {
      const listed = await listing();
      const known = wanted.filter((tag) => listed.has(tag));
      return new Map(
        known.map((tag) => [tag, { platforms: [], labels: {}, createdAt: listed.get(tag)?.createdAt }]),
      );
    },

    pushTimes: once(async () => {
      const seen = await tagSightings(context, repository, await tags(), async () => true);
      return { times: new Map([...seen].map(([tag, { at }]) => [tag, at])), exact: false };
    }),

    async signatures() {
      throw invalidSettings(
        `${repository} is in an index, which has no cosign signatures. Set cosign-key for the images' aliases alone, or take the chart from a registry.`,
      );
    },
  };
}
