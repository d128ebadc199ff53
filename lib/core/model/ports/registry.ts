import { Fault } from '../fault.ts';

export interface RegistryLogin {
  /** Equal for logins with equal access, and stable across token renewals; keys caches. Holds no secret. */
  id: string;
  username?: string;
  password?: string;
  identityToken?: string;
}

export const ANONYMOUS: RegistryLogin = { id: 'anonymous' };

/** The status with which a registry withholds an image that it still lists. */
export const WITHHELD = 412;

export const isWithheld = (error: unknown): boolean => error instanceof Fault && error.status === WITHHELD;

export interface TagListing {
  tags: string[];
  /** By tag, where the listing itself tells them, as Google's does. */
  pushTimes?: Map<string, number>;
}

export interface ImageMetadata {
  /** `os/arch[/variant]`. */
  platforms: string[];
  /** The build time; absent when it is missing or one of the fixed dates of reproducible builds. */
  createdAt?: number;
  labels: Record<string, string>;
  /** Those of its index and its manifest that tell its source. */
  annotations?: Record<string, string>;
  /** Of a chart. */
  isDeprecated?: true;
  /** Of a chart: the one in its Chart.yaml. */
  version?: string;
}

/** A cosign signature as the registry holds it, not yet verified. */
export interface Signature {
  /** The bytes that the signature covers. */
  signed: Buffer;
  signature: Buffer;
  /** The digests that those bytes vouch for. */
  digests: string[];
}

/** What a manifest is of. */
export type ManifestKind = 'image' | 'chart' | 'other';

/** One repository, read with one login. A refusal fails with `registry-refused`. */
export interface Repository {
  /** All of them, or a failure. */
  listTags(): Promise<TagListing>;
  /** One HEAD. Undefined if there is no such tag. */
  digestOf(tag: string): Promise<string | undefined>;
  /** Undefined if the manifest is gone. */
  describe(digest: string): Promise<ImageMetadata | undefined>;
  /** One GET of the manifest, unless its tag has moved. Undefined if it is gone. */
  kindOf(digest: string, tag?: string): Promise<ManifestKind | undefined>;
  signatures(digest: string): Promise<Signature[]>;
  /** The digests of an index's images. None for any other manifest. */
  partsOf(digest: string): Promise<string[]>;
}

export interface Registries {
  open(repository: string, login: RegistryLogin): Repository;
}
