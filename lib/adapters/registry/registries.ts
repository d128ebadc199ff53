import type { RegistryConfig } from '../../config/registries.ts';
import { once } from '../../core/model/collections.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { ManifestKind, Registries, Repository } from '../../core/model/ports/registry.ts';
import { fetchDigest, fetchManifest, fetchTaggedManifest } from './content.ts';
import { createEndpoints } from './endpoint.ts';
import { firstPage, listTags } from './listing.ts';
import { fetchMetadata, kindOfManifest } from './metadata.ts';
import { createSessions, type RegistrySession } from './session.ts';
import { fetchSignatures } from './signatures.ts';

export function repositoryAt(session: RegistrySession): Repository {
  /** By digest: what `describe` has read already. */
  const kinds = new Map<string, ManifestKind>();
  const assertVisible = once(() => firstPage(session, 1));
  return {
    listTags: () => listTags(session),
    async digestOf(tag) {
      const digest = await fetchDigest(session, tag);
      // A HEAD has no body to tell a missing tag from a hidden repository.
      if (!digest) await assertVisible();
      return digest;
    },
    async describe(digest) {
      const manifest = await fetchManifest(session, digest);
      if (!manifest) return undefined;
      kinds.set(digest, kindOfManifest(manifest));
      return fetchMetadata(session, manifest);
    },
    async kindOf(digest, tag) {
      const manifest = kinds.has(digest) ? undefined : await fetchTaggedManifest(session, digest, tag);
      return manifest ? kindOfManifest(manifest) : kinds.get(digest);
    },
    partsOf: async (index) =>
      ((await fetchManifest(session, index))?.manifests ?? []).map(({ digest }) => digest),
    signatures: (digest) => fetchSignatures(session, digest),
  };
}

/** The OCI client. `share` is the number of processes among which a registry's `limit` is divided. */
export function createRegistries(
  entries: readonly RegistryConfig[],
  platform: Platform,
  share = 1,
): (signal?: AbortSignal) => Registries {
  const endpointOf = createEndpoints(entries, platform, share);
  const sessionOf = createSessions(platform);
  return (signal) => ({
    open: (repository, login) => repositoryAt(sessionOf(endpointOf(repository), login, signal)),
  });
}
