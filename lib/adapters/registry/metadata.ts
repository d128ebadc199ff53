import * as z from 'zod/mini';
import { unique } from '../../core/model/collections.ts';
import { withoutLogin } from '../../core/model/git-url.ts';
import { lenient, parseJson } from '../../core/model/parsing.ts';
import type { ImageMetadata, ManifestKind } from '../../core/model/ports/registry.ts';
import { fetchBlob, fetchManifest, type Descriptor, type Manifest } from './content.ts';
import type { RegistrySession } from './session.ts';

// Reproducible builds date their images 1970 or 1980.
const FIRST_REAL_BUILD = Date.UTC(1981, 0);
// Metadata is kept in the store, whose entries are small.
const MAX_LABELS = 64;
const MAX_LABEL_LENGTH = 1024;

const CHART_CONFIG = 'application/vnd.cncf.helm.config.v1+json';
const IMAGE_CONFIGS = new Set([
  'application/vnd.oci.image.config.v1+json',
  'application/vnd.docker.container.image.v1+json',
]);

const imageConfig = z.object({
  created: lenient(z.string()),
  deprecated: lenient(z.boolean()),
  version: lenient(z.string()),
  os: lenient(z.string()),
  architecture: lenient(z.string()),
  variant: lenient(z.string()),
  config: lenient(z.object({ Labels: z.record(z.string(), z.string()) })),
});

function platformNames(platform: Descriptor['platform']): string[] {
  const { os, architecture, variant } = platform ?? {};
  if (!os || !architecture || os === 'unknown') return [];
  return [[os, architecture, variant].filter(Boolean).join('/')];
}

const isRunnable = ({ platform, annotations }: Descriptor): boolean =>
  platformNames(platform).length > 0 && annotations?.['vnd.docker.reference.type'] !== 'attestation-manifest';

/** CI tends to leave its token in the address of the source, and labels are stored. */
const withoutLogins = (labels: [string, string][]): Record<string, string> =>
  Object.fromEntries(labels.map(([name, value]) => [name, withoutLogin(value)]));

async function readConfig(
  session: RegistrySession,
  descriptor: Descriptor | null | undefined,
): Promise<ImageMetadata> {
  const blob = descriptor && (await fetchBlob(session, descriptor.digest));
  const { data } = imageConfig.safeParse(blob && parseJson(blob.toString()));
  const built = Date.parse(data?.created ?? '');
  const labels = Object.entries(data?.config?.Labels ?? {})
    .filter(([name, value]) => name.length + value.length <= MAX_LABEL_LENGTH)
    .slice(0, MAX_LABELS);
  return {
    platforms: platformNames(data),
    createdAt: built >= FIRST_REAL_BUILD ? built : undefined,
    labels: withoutLogins(labels),
    isDeprecated: data?.deprecated || undefined,
    version: descriptor?.mediaType === CHART_CONFIG ? data?.version?.slice(0, MAX_LABEL_LENGTH) : undefined,
  };
}

/** An index's come before those of its image. */
function sourceAnnotations(...manifests: Manifest[]): ImageMetadata['annotations'] {
  const entries = manifests
    .toReversed()
    .flatMap(({ annotations }) => Object.entries(annotations ?? {}))
    .filter(
      ([name, value]) =>
        /^org\.opencontainers\.image\.(?:source|revision)$/.test(name) && value.length <= MAX_LABEL_LENGTH,
    );
  return entries.length > 0 ? withoutLogins(entries) : undefined;
}

/** An index has the platforms of its runnable children, and the build time and labels of the first. */
export async function fetchMetadata(
  session: RegistrySession,
  manifest: Manifest,
): Promise<ImageMetadata | undefined> {
  if (!manifest.manifests)
    return { ...(await readConfig(session, manifest.config)), annotations: sourceAnnotations(manifest) };

  const children = manifest.manifests.filter(isRunnable);
  if (!children[0]) return { platforms: [], labels: {} };
  const first = await fetchManifest(session, children[0].digest);
  if (!first) return undefined;
  const platforms = unique(children.flatMap(({ platform }) => platformNames(platform)));
  return {
    ...(await readConfig(session, first.config)),
    platforms,
    annotations: sourceAnnotations(manifest, first),
  };
}

export function kindOfManifest({ artifactType, config, layers }: Manifest): ManifestKind {
  const types = [artifactType, config?.mediaType, ...(layers ?? []).map(({ mediaType }) => mediaType)];
  if (types.some((type) => type?.startsWith('application/vnd.cncf.helm.'))) return 'chart';
  // An index has no config, and nor has a manifest of schema 1.
  const isImage = !config?.mediaType || IMAGE_CONFIGS.has(config.mediaType);
  return isImage && !artifactType ? 'image' : 'other';
}
