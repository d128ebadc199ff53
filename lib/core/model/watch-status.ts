import type { Destination, OneApplication } from './application.ts';
import { isRecord } from './collections.ts';
import type { VersionBuild } from './commits.ts';
import type { GateSettings, Stay } from './decision-input.ts';
import type { Decision } from './decision.ts';
import type { Mentions, Verdict } from './fault.ts';
import type { Version } from './image.ts';
import { NOT_READ, type Live, type SyncRules } from './live.ts';
import type { Trace } from './messages.ts';
import type { Reason } from './reasons/index.ts';
import type { RolloutFailure } from './record.ts';
import type { ReleaseStatus } from './release.ts';
import type { SettingsExplained } from './subject.ts';
import type { Reading } from './target.ts';
import type { Wait } from './waits.ts';
import { recordIdOf, type RecordId, type WatchId } from './watch-id.ts';
import type { Artifact, Selection, Watch } from './watch.ts';

/** What has become of the version in the target. */
export interface RolloutProgress extends Live {
  /** Of a version that tagwire wrote. */
  failure?: Omit<RolloutFailure, 'at'> & { version: Version };
  /** Set while it is followed: when the rollout began, and when following it ends at the latest. */
  followed?: { since: number; until: number };
  sync?: SyncRules;
  /** When a verification is due next. */
  verifyAt?: number;
}

/** What was decided. `mentions` goes with `detail`. */
export interface DecidedUpdate extends Pick<
  Decision,
  'reason' | 'from' | 'to' | 'detail' | 'note' | 'evidence' | 'stall' | 'review'
> {
  mentions?: Mentions;
  /** Of a rollback that nobody ordered. */
  isForFailure?: true;
  /** See `ApprovalRequest`. */
  changesUrl?: string;
  /** Of a request for approval: the command that agrees to it. */
  command?: string;
}

/** How far the write of an update got. Its `reason` and `message` take the place of the decision's. */
export interface UpdateDelivery extends Partial<Verdict> {
  commit?: string;
  /** Its pull request was merged. */
  isMerged?: true;
  /** It was only worked out, as in a dry run. */
  isPreview?: true;
  /** Set while tagwire means to merge its pull request: when the wait began. */
  mergeAwaitedSince?: number;
}

/** The gates of a decision, with the first few of the upstreams and the versions on hold. */
export interface GatesInForce extends GateSettings {
  held: Version[];
  release?: Watch['release'];
  stay?: Omit<Stay, 'downstream'>;
  /** One that the reader may not view is null. */
  upstreams?: (OneApplication | null)[];
  unlistedUpstreams?: number;
}

/** What a decision rests on. The console and the API show it, since they can ask no cluster or registry. */
export interface DecisionBasis extends Pick<Decision, 'candidates' | 'excluded'> {
  selection: Selection;
  gates?: GatesInForce;
  settings?: SettingsExplained;
  /** Set while a version is under way upstream: an id of all that the upstreams said. */
  upstreamsId?: string;
}

/** All that is known of one watch, as data. Changing its shape needs a new STORE_VERSION and a migration. */
export interface WatchStatus extends WatchId {
  instanceId: string;
  environment?: string;
  /** The Application's. */
  uid?: string;
  /** Absent if the Application's settings cannot be read at all. */
  artifact?: Artifact;
  twins?: string[];
  placement?: { destination: Destination; labels: Record<string, string> };

  /** Of the versions that run, that wait, and that it could go back to. */
  builds?: VersionBuild[];
  /** When the Application was read for `rollout`. An older reading never replaces a newer one. */
  observedAt: number;
  rollout: RolloutProgress;
  /** Read with `rollout`. `seen` stands for what orders act on. With `isOpen`, one has yet to be carried out. */
  orders?: { seen: string; isOpen?: true };
  /** The same for all the fields below, which following a rollout leaves as they are. */
  decidedAt: number;
  /** The version that was found in the target. */
  current?: Version;
  update?: DecidedUpdate;
  delivery?: UpdateDelivery;
  waits: Wait[];
  /** It overrules the decision. */
  fault?: Verdict & { retryable: boolean };
  basis?: DecisionBasis;
  release?: ReleaseStatus;
  /** Where the registry login came from. */
  credential?: string;

  /** When its outcome was first seen. */
  since: number;
  /** The failure that people were told of, until it ends. `isOfWrite` if it came after the decision. */
  announced?: { id: string; reason: Reason; isOfWrite?: true };
}

/** Who reads a status. */
export interface Viewer {
  seesAll: boolean;
  mayView(target: OneApplication): boolean;
}

/** Whoever runs tagwire, and so reads its logs, commits and notifications. */
export const OPERATOR: Viewer = { seesAll: true, mayView: () => true };

/** A status as one piece of work found it, with what only a command shows. */
export interface StatusReport {
  status: WatchStatus;
  trace: Trace;
  reading?: Reading;
  /** In a dry run: the change as a unified diff. */
  diff?: string;
}

/** The status of a watch of which nothing is known but its name. */
export function blankStatus(
  { instance, application, environment, alias }: WatchId,
  instanceId: string,
  at: number,
): WatchStatus {
  return {
    instance,
    application,
    environment: environment ?? undefined,
    alias,
    instanceId,
    observedAt: at,
    rollout: NOT_READ,
    decidedAt: at,
    waits: [],
    since: at,
  };
}

/** Undefined for an Application whose settings cannot be read at all. */
export function recordIdOfStatus({
  instanceId,
  application,
  alias,
  artifact,
  twins,
}: WatchStatus): RecordId | undefined {
  return artifact && alias !== null
    ? recordIdOf(instanceId, application, { alias, repository: artifact.repository, twins })
    : undefined;
}

export const isWholeStatus = (status: WatchStatus): boolean =>
  isRecord(status) && isRecord(status.rollout) && Array.isArray(status.waits);
