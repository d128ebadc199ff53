import type { OneApplication } from './application.ts';
import type { Version } from './image.ts';
import type { Subject } from './subject.ts';

/** One image of an Application that a watch is promoted from. It travels in messages. */
export interface Upstream {
  /** Its `watchKey`. */
  id: string;
  instance: string;
  subject: Subject;
  /** Whether tagwire updates it. If not, the watches that are promoted from it keep its record. */
  isWatched: boolean;
}

/** What became of one version there. */
export interface UpstreamVersion extends Version {
  /** When it began to roll out, while it has no verdict and nothing follows it. Our own writes are followed. */
  rollingOutSince?: number;
  healthySince?: number;
  leftAt?: number;
  withdrawn?: 'failed' | 'rolled-back';
}

export interface UpstreamFacts {
  application: OneApplication;
  /** It runs another repository, from which images are copied, so only the digest tells them. */
  isCopySource: boolean;
  /** Oldest first. */
  versions: UpstreamVersion[];
}
