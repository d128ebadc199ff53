import type {
  Application,
  ApplicationId,
  ApplicationSummary,
  JsonPatch,
  ObjectMeta,
} from '../application.ts';
import type { ImageUpdater, ImageUpdaterStatus } from '../image-updater.ts';
import type { Owner, OwnerResource } from '../owner.ts';

export interface ApplicationEvent {
  /** An Event that is recorded again with the same id is stored once. */
  id: string;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

/** One Argo CD instance, for one batch. Reads keep to its namespaces and its selector. */
export interface ArgoCd {
  /**
   * One by one, so that memory does not grow with the fleet. Fails rather than end early. A `cached` list costs
   * the server less, and may be a moment behind.
   */
  listApplications(options?: { cached?: boolean }): AsyncIterable<Application>;
  /** One cheap list, with labels and annotations. It may leave out those that mention none of the given words. */
  listMetadata(mentioning?: readonly string[]): Promise<ObjectMeta[]>;
  /** Always read afresh. */
  getApplication(id: ApplicationId): Promise<Application | undefined>;
  /** Fails with `write-conflict` when a guard does not hold. */
  patchApplication(app: ApplicationSummary, patch: JsonPatch): Promise<void>;
  /** Set where patches need no connection, and cost less when they come together. */
  readonly patchesAtOnce?: number;
  /** Asks Argo CD to read git now, or to hydrate if it has a dry source. */
  refresh(app: Application): Promise<void>;
  /** Read once per batch, whatever the selector. Undefined if it is gone, of an unknown kind, or not ours to read. */
  getOwner(owner: Owner): Promise<OwnerResource | undefined>;
  /** Asks an ApplicationSet or a parent Application to read git now. */
  refreshOwner(owner: Owner): Promise<void>;
  recordEvent(app: ApplicationId & { uid?: string }, event: ApplicationEvent): Promise<void>;
  /** Read once per batch. None where the CRD is missing. */
  imageUpdaters(): Promise<ImageUpdater[]>;
  /** Fails with `write-conflict` when the resource changed since it was read. */
  setImageUpdaterStatus(updater: ImageUpdater, status: ImageUpdaterStatus): Promise<void>;
  /** Files of a `directory:` instance that could not be read as Applications in the last listing. */
  unreadable(): { name: string; message: string; isNamespace?: true }[];
}
