import type { ImageMetadata, Signature } from './registry.ts';

export interface PushTimes {
  /** By tag, in milliseconds. */
  times: Map<string, number>;
  /** False when they are only the times at which we first saw each tag. */
  exact: boolean;
}

/** What can be known of one repository with one login. Each question has one answer for the whole batch. */
export interface Catalog {
  tags(): Promise<readonly string[]>;
  /** Possibly remembered from an earlier look. Undefined if the tag is gone. */
  digest(tag: string): Promise<string | undefined>;
  /** As the registry has it now. Later answers about the tag follow this one. */
  confirm(tag: string): Promise<string | undefined>;
  /** By tag. One that is gone has no entry. Nor has one that the registry withholds, unless it is `needed`: that fails. */
  describe(tags: readonly string[], needed?: readonly string[]): Promise<Map<string, ImageMetadata>>;
  pushTimes(): Promise<PushTimes>;
  /** The registry's push time where it has one, else when we first saw the digest. */
  availableSince(tag: string, digest: string): Promise<number>;
  signatures(digest: string): Promise<Signature[]>;
  /** The digests of an index's images. */
  partsOf?(digest: string): Promise<string[]>;
  /** For one watch: whether the version was built from an ancestor of the commit that it has, or else of that of `rival`. */
  isOlderCommit?(tag: string, rival?: string): Promise<boolean>;
  /** For one watch of a chart: what the version would break. */
  findings?(tag: string): Promise<string[]>;
  /**
   * Why a tag or a digest is not what the watch deploys, or is not there, as its manifest tells. It completes a sentence
   * that starts with the tag. What is of no known kind counts if the `running` tag is too.
   */
  whyOtherKind?(reference: string, running: string | undefined): Promise<string | undefined>;
  /** The time that was first given for this id. */
  firstAnswer?(id: string, time: number): Promise<number>;
  /** Its versions have no flavours, and may be spelled with or without a `v`. */
  holdsCharts?: true;
  /** Only a chart can be. */
  isDeprecated?(tag: string): Promise<boolean>;
}
