import { idOf, keyOf, type OneApplication } from './application.ts';
import type { ChartLocation } from './chart.ts';
import { unique } from './collections.ts';
import type { NamedVerification } from './verification.ts';

export const ARTIFACT_KIND_NAMES = ['image', 'chart', 'revision'] as const;
export type ArtifactKindName = (typeof ARTIFACT_KIND_NAMES)[number];

/** What a watch keeps up to date. `core/artifacts/` has all that differs between the kinds. */
export interface Artifact {
  kind: ArtifactKindName;
  /** An image as the user wrote it, without tag or constraint, or the name of a chart. */
  name: string;
  /** The spelling by which artifacts are compared: that of `repositoryOf`, or of `chartKey`. */
  repository: string;
  /** Where a chart is listed, if a source or the entry of chart-list tells. Otherwise its target does. */
  chart?: ChartLocation;
}

export const STRATEGIES = [
  'semver',
  'newest-build',
  'newest-push',
  'alphabetical',
  'numeric',
  'digest',
] as const;
export type StrategyName = (typeof STRATEGIES)[number];

export const FORGE_NAMES = ['github', 'gitlab', 'gitea', 'bitbucket', 'azure'] as const;
export type ForgeName = (typeof FORGE_NAMES)[number];

/** Which tags count, and how they rank. */
export interface Selection {
  strategy: StrategyName;
  /** A version range; under `digest`, the tag to follow. */
  constraint?: string;
  /** An RE2 expression, without `regexp:`. */
  allowTags?: string;
  ignoreTags: string[];
  sortKey?: string;
  platforms: string[];
  pinDigest: boolean;
  allowDowngrade: boolean;
  /** Of a locked dependency: the range in its Chart.yaml, which holds beside the constraint. */
  dependencyRange?: string;
}

export type UpdateSize = 'patch' | 'minor' | 'major';

/** An Application that a watch is promoted from. What is absent is the watch's own. */
export interface UpstreamName {
  instance?: string;
  namespace?: string;
  name: string;
}

/** The environment that an Application's own comes after. */
export interface After {
  environment: string;
  pairBy: string;
}

/** An environment's own gates, which hold beside the Application's. */
export interface EnvironmentGates {
  window?: string;
  freeze?: string[];
  cosignKeys?: string[];
}

export interface Promotion {
  after?: After;
  from: UpstreamName[];
  selector?: string;
  soakMs: number;
}

/** What may hold an update back, or undo it. */
export interface Rollout {
  pause: boolean;
  window?: string;
  minAgeMs?: number;
  /** `secret:NS/NAME#KEY`, or another reference to one value. */
  cosignKey?: string;
  rollbackMs?: number;
  /** How long a rollout may take before it counts as failed. */
  deadlineMs?: number;
  promotion?: Promotion;
  /** An update of this size or more waits for that many people. */
  approval?: { size: UpdateSize; count: number };
  /** How long it may keep a version for a downstream's soak. Absent: `DEFAULT_MAX_STAY_MS`. */
  maxStayMs?: number;
  verify?: NamedVerification[];
  environment?: EnvironmentGates;
}

/** Where, inside a source, the image is set. Defaults are left to `edits`. */
export interface Placement {
  /** The name or index of the source. */
  source?: string;
  helm: { name?: string; tag?: string; spec?: string };
  kustomize: { name?: string };
  plugin: { name?: string; tag?: string; spec?: string; as: 'env' | 'parameters' };
  carryParameters?: boolean;
  /** Another image of the Application has the same repository, so not every mention of it is this one's. */
  sharesRepository?: boolean;
  /** The other repositories that the Application watches. A value that names one of them is not this image's. */
  otherRepositories?: string[];
  /** `promote-revision` holds the Application's git source at a commit, which therefore names no branch. */
  holdsRevision?: true;
}

/** What a revision's watch knows of the Application's other watches. */
export type Sibling = Pick<Watch, 'alias' | 'repository' | 'writeBack'> & { isPromoted: boolean };

export interface PullRequestSettings {
  forge: ForgeName;
  labels: string[];
  /** Up to which size of update tagwire merges it. */
  autoMerge?: UpdateSize;
}

export interface GitWriteBack {
  method: 'git';
  /** From `git:secret:[NS/]NAME`; without a namespace, the Application's own. */
  secret?: { namespace?: string; name: string };
  /** Absent: the default for the kind of source. */
  target?: {
    kind: 'helmvalues' | 'kustomization' | 'manifests' | 'application' | 'override' | 'chart' | 'yaml';
    path?: string;
    /** Of `yaml`: the value in the file. */
    key?: string;
  };
  repository?: string;
  /** The two halves of `git-branch: BASE:TARGET`. TARGET is a Go template. */
  baseBranch?: string;
  targetBranch?: string;
  pullRequest?: PullRequestSettings;
}

export type WriteBack = { method: 'argocd' } | GitWriteBack;

/** The validated settings of one image or chart of one Application. Plain JSON, so that it can travel in a message. */
export interface Watch extends Artifact {
  /** Unique in the Application. An entry without an alias goes by its image name. */
  alias: string;
  selection: Selection;
  rollout: Rollout;
  placement: Placement;
  writeBack: WriteBack;
  /** The aliases, its own among them, that move only at once and to the same tag. */
  together?: string[];
  /** It moves only as part of a combination that ran together. Without a name, that is the Application's own. */
  release?: { name?: string; order: number };
  /** Of a revision. */
  siblings?: Sibling[];
  /** Set where the Application lists this repository several times: all those aliases, in the order of the list. */
  twins?: string[];
  /** `source-repository` and `commit-from-tag`. They come before what a version says of itself. */
  builtFrom?: { repository?: string; commitPattern?: string };
  forceUpdate: boolean;
  pullSecret?: string;
  pullSecretCluster?: string;
}

/** The references of the keys that must all have signed a version. */
export const cosignKeysOf = ({ cosignKey, environment }: Rollout): string[] =>
  unique([...(environment?.cosignKeys ?? []), ...(cosignKey ? [cosignKey] : [])]);

/** Whether a tag that is pushed again counts as a new version. */
export const followsDigest = ({ strategy, pinDigest }: Selection): boolean =>
  strategy === 'digest' || pinDigest;

/** Whether the strategy ranks by times, which only the registry knows. */
export const goesByTime = ({ strategy }: Selection): boolean => strategy.startsWith('newest-');

/** The Application that an entry of `own`'s promote-from means. */
export function upstreamNamed(
  { instance, namespace, name }: UpstreamName,
  own: OneApplication,
): OneApplication {
  return {
    instance: instance ?? own.instance,
    application: keyOf({ namespace: namespace ?? idOf(own.application).namespace, name }),
  };
}

/** Equal for watches that can go in one patch or commit. */
export const routeOf = ({ writeBack }: Pick<Watch, 'writeBack'>): string =>
  JSON.stringify(writeBack.method === 'git' ? { ...writeBack, target: undefined } : writeBack);
