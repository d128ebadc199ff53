import { CLOCK_TOLERANCE_MS } from '../../../core/ledger/future-times.ts';
import { fingerprint, once, remember, unique } from '../../../core/model/collections.ts';
import { DAY, HOUR } from '../../../core/model/duration.ts';
import { asFault } from '../../../core/model/fault.ts';
import { isDigest } from '../../../core/model/image.ts';
import type { Access } from '../../../core/model/ports/access.ts';
import type { Catalog } from '../../../core/model/ports/catalog.ts';
import {
  isWithheld,
  type ImageMetadata,
  type ManifestKind,
  type RegistryLogin,
  type Repository,
  type Signature,
  type TagListing,
} from '../../../core/model/ports/registry.ts';
import { isAttachment } from '../../../core/selection/filter.ts';
import type { Context } from '../../context.ts';
import { manifestKindsIn, metadataIn, tagDigestsIn } from '../../store/partitions.ts';
import { Lookup } from './lookup.ts';
import { digestSighting, firstTimeOf, tagSightings } from './sightings.ts';

const TAG_LIFETIME_MS = 12 * HOUR;
const METADATA_LIFETIME_MS = 90 * DAY;
// For more pushed tags than this, one read of the repository's partition is cheaper than one for each.
const TAGS_LISTED_APART = 20;

const NAMES = { image: 'an image', chart: 'a chart' };

export interface OpenCatalog extends Catalog {
  /** Whether an answer so far, a listing or a HEAD, lacked the tag. It asks for nothing, and waits for nothing. */
  missed(tag: string): boolean;
}

export interface CatalogOptions {
  repository: string;
  remote: Repository;
  login: RegistryLogin;
  access: Access;
  now: number;
  /** What the watches that read it deploy. */
  wanted: Exclude<ManifestKind, 'other'>;
  /** A version that is about to be written is asked for anew, since the registry may withhold it by now. */
  isWriting: boolean;
}

/** Forgets what pushed tags pointed to, under every login. */
export async function forgetTags(
  { store }: Context,
  repository: string,
  tags: readonly string[],
): Promise<void> {
  const partition = tagDigestsIn(repository);
  const prefixes = tags.length > TAGS_LISTED_APART ? [''] : tags.map((tag) => `${tag}#`);
  const found = await Promise.all(prefixes.map((prefix) => store.list(partition, prefix)));
  const pushed = new Set(tags);
  const keys = found
    .flatMap((entries) => [...entries.keys()])
    .filter((key) => pushed.has(key.split('#')[0] ?? ''));
  if (keys.length > 0) await store.delete(partition, keys);
}

export function openCatalog(
  context: Context,
  { repository, remote, login, access, now, wanted, isWriting }: CatalogOptions,
): OpenCatalog {
  const heads = new Map<string, Promise<string | undefined>>();
  const absent = new Set<string>();
  const head = (tag: string): Promise<string | undefined> =>
    remember(heads, tag, async () => {
      const digest = await remote.digestOf(tag);
      if (!digest) absent.add(tag);
      return digest;
    });
  const signatures = new Map<string, Promise<Signature[]>>();
  const firstSeen = new Map<string, Promise<number>>();
  let listing: TagListing | undefined;
  const list = once(async () => (listing = await remote.listTags()));

  const loginKey = fingerprint(login.id);
  const digests = new Lookup(context, {
    partition: tagDigestsIn(repository),
    storeKey: (tag) => `${tag}#${loginKey}`,
    fetch: head,
    lifetimeMs: TAG_LIFETIME_MS,
  });
  // Shared among logins: each can only come by a digest through its own access.
  const metadata = new Lookup(context, {
    partition: metadataIn(repository),
    storeKey: (digest) => digest,
    fetch: (digest) => remote.describe(digest),
    lifetimeMs: METADATA_LIFETIME_MS,
  });

  const tagOfDigest = new Map<string, string>();
  const kinds = new Lookup(context, {
    partition: manifestKindsIn(repository),
    storeKey: (digest) => digest,
    fetch: (digest) => remote.kindOf(digest, tagOfDigest.get(digest)),
    lifetimeMs: METADATA_LIFETIME_MS,
  });
  async function kindAt(reference: string): Promise<ManifestKind | undefined> {
    const digest = isDigest(reference) ? reference : await catalog.digest(reference);
    if (digest === undefined) return undefined;
    tagOfDigest.set(digest, reference);
    return (await kinds.get([digest])).get(digest);
  }

  /** If the tag is not what it was taken for, the next check must ask too. */
  async function kindNowAt(tag: string): Promise<ManifestKind | undefined> {
    const forget = (): Promise<void> =>
      context.store.delete(tagDigestsIn(repository), [`${tag}#${loginKey}`]);
    try {
      await catalog.confirm(tag);
    } catch (error) {
      if (isWithheld(error)) await forget();
      throw error;
    }
    const kind = await kindAt(tag);
    if (kind !== wanted) await forget();
    return kind;
  }

  const exactTimes = once(async () => {
    const { pushTimes } = await list();
    try {
      return (await access.pushTimes(repository, login)) ?? pushTimes;
    } catch (error) {
      if (!pushTimes) throw error;
      return pushTimes;
    }
  });

  const catalog: OpenCatalog = {
    tags: async () => (await list()).tags,
    missed: (tag) => absent.has(tag) || (!!listing && !listing.tags.includes(tag)),
    digest: async (tag) => (await digests.get([tag])).get(tag),
    signatures: (digest) => remember(signatures, digest, () => remote.signatures(digest)),

    partsOf: (digest) => remote.partsOf(digest),

    firstAnswer: (id, time) => remember(firstSeen, id, () => firstTimeOf(context, repository, id, time)),
    async whyOtherKind(reference, running) {
      const kind = await (isWriting && !isDigest(reference) ? kindNowAt(reference) : kindAt(reference));
      if (kind === wanted) return undefined;
      if (!kind) return 'is no longer in the registry';
      if (kind !== 'other') return `is ${NAMES[kind]}, not ${NAMES[wanted]}`;
      const runs = running === undefined ? undefined : await kindAt(running);
      return runs === wanted ? `is not ${NAMES[wanted]}` : undefined;
    },
    async confirm(tag) {
      const fresh = head(tag);
      // An outage says nothing about the tag, but a refusal to serve it does.
      await fresh.catch((error: unknown) => {
        if (!isWithheld(error)) throw error;
      });
      await digests.correct(tag, fresh);
      return fresh;
    },

    async describe(tags, needed = tags) {
      const byTag = await digests.get(tags, needed);
      const byDigest = await metadata.get(
        [...byTag.values()],
        needed.flatMap((tag) => byTag.get(tag) ?? []),
      );
      const described = new Map<string, ImageMetadata>();
      for (const [tag, digest] of byTag) {
        const image = byDigest.get(digest);
        if (image) described.set(tag, image);
      }
      return described;
    },

    pushTimes: once(async () => {
      const times = await exactTimes();
      const images = unique([...(await list()).tags, ...(times?.keys() ?? [])]).filter(
        (tag) => !isAttachment(tag),
      );
      const seen = await tagSightings(
        context,
        repository,
        images,
        async (tag) => !(await remote.digestOf(tag)),
      );
      if (!times) return { times: new Map([...seen].map(([tag, { at }]) => [tag, at])), exact: false };
      // Registries date an image, not a tag. A new tag on an old image is no older than the last listing without it.
      const dated = [...times].map(
        ([tag, time]) => [tag, Math.max(time, seen.get(tag)?.absentAt ?? 0)] as const,
      );
      return { times: new Map(dated), exact: true };
    }),

    async availableSince(tag, digest) {
      // A login that may only pull cannot ask for push times. Our own sighting is never earlier, so it is safe.
      const times = await exactTimes().catch((error: unknown) => {
        if (asFault(error).retryable) throw error;
      });
      const pushedAt = times?.get(tag);
      if (pushedAt !== undefined && pushedAt <= now + CLOCK_TOLERANCE_MS) return pushedAt;
      return remember(firstSeen, digest, () => digestSighting(context, repository, digest, now));
    },
  };
  return catalog;
}
