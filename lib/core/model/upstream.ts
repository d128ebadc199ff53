import type { OneApplication } from './application.ts';
import type { Version } from './image.ts';
import type { RecordChange, WatchRecord } from './record.ts';
import type { Subject } from './subject.ts';

/** One image of an Application that a watch is promoted from. It travels in messages. */
export interface Upstream {
  /** Its `watchKey`. */
  id: string;
  instance: string;
  subject: Subject;
  /** Whether tagwire updates it. If not, the watches that are promoted from it keep its record. */
  isWatched: boolean;
  /** It has pods, and neither runs nor lists the artifact. */
  runsOthersOnly?: true;
  /** Its versions may have verifications to pass, and tagwire cannot run them. */
  isUnverifiable?: true;
}

/** What became of one version there. */
export interface UpstreamVersion extends Version {
  /** When it began to roll out, while it has no verdict and nothing follows it. Our own writes are followed. */
  rollingOutSince?: number;
  healthySince?: number;
  leftAt?: number;
  withdrawn?: 'failed' | 'rolled-back';
  /** The verifications that it has not passed there. With `isStuck`, one of them needs a person. */
  unverified?: { names: string[]; isStuck?: true };
  /** What each verification that it has passed found. */
  verified?: string[];
}

export interface UpstreamFacts {
  application: OneApplication;
  /** It runs another repository, from which images are copied, so only the digest tells them. */
  isCopySource: boolean;
  /** It runs other images, and has never been seen with this artifact. */
  lacksArtifact?: true;
  isUnverifiable?: true;
  /** Its versions are commits, of which several may share one time of health. */
  isOfCommits?: true;
  /** Oldest first. */
  versions: UpstreamVersion[];
}

/** A watch's upstreams, and in the same order what they say and their records. */
export interface UpstreamsRead {
  upstreams: Upstream[];
  facts: UpstreamFacts[];
  records: WatchRecord[];
}

/** What a downstream has to tell one upstream. With `isUrgent`, that must be checked at once. */
export interface UpstreamRequest {
  /** Equal for requests that say the same. */
  id: string;
  upstream: Upstream;
  change: RecordChange;
  isUrgent: boolean;
}

/** `[INSTANCE:]NAMESPACE/NAME`. */
export function upstreamName(upstream: OneApplication | null | undefined, instance: string): string {
  if (!upstream) return 'another Application';
  return `${upstream.instance === instance ? '' : `${upstream.instance}:`}${upstream.application}`;
}
