import { fingerprint } from '../core/model/collections.ts';
import { normaliseGitUrl, withoutLogin } from '../core/model/git-url.ts';
import type { GitLogin } from '../core/model/ports/git.ts';
import type { Channel } from '../core/model/ports/notifier.ts';
import type { Subject } from '../core/model/subject.ts';
import type { WatchCheck } from '../core/watches/watch-check.ts';

/** A lane is work that `write` does one round at a time: a git branch, a share of an instance, or a channel. */

const LANES_PER_INSTANCE = 8;

export const gitLane = (url: string, branch: string): string =>
  `git-${fingerprint(normaliseGitUrl(withoutLogin(url)), branch)}`;

/** By project, so that one team's updates make one batch, and one notification. */
export function applicationLane({ instance, app }: WatchCheck): string {
  const shard = Number.parseInt(fingerprint(app.project).slice(0, 4), 16) % LANES_PER_INSTANCE;
  return `apps-${fingerprint(instance.name).slice(0, 12)}-${shard}`;
}

const CHANNEL_PREFIX = 'notify-';

export const channelLane = ({ id }: Channel): string => CHANNEL_PREFIX + id;

export const isChannelLane = (lane: string): boolean => lane.startsWith(CHANNEL_PREFIX);

/** The branch as the Application spells it, before `HEAD` is resolved. Undefined for a patch. */
export const branchKeyOf = ({ where }: Subject): string | undefined =>
  where.kind === 'git' ? gitLane(where.url, where.branch ?? '') : undefined;

export function gitLoginOf(
  { instance, app, watch: { writeBack } }: WatchCheck,
  url: string,
): Promise<GitLogin> {
  return instance.access.gitLogin(app, url, writeBack.method === 'git' ? writeBack.secret : undefined);
}
