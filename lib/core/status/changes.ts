import { kindOf } from '../artifacts/index.ts';
import { knownBuild, stepBetween } from '../commits/builds.ts';
import { commitsOfStep } from '../commits/history.ts';
import type { AskForge, CommitList } from '../model/commits.ts';
import type { VersionReview } from '../model/decision.ts';
import { formatVersion, type Version } from '../model/image.ts';
import { waitsFor } from '../model/waits.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { shortVersion } from '../model/words.ts';

/** What one update changes, as `tagwire changes` and the console show it. */

export interface Changes
  extends
    Pick<WatchStatus, 'instance' | 'application' | 'alias'>,
    Pick<CommitList, 'commits' | 'added' | 'removed'>,
    VersionReview {
  image: string | null;
  /** `none` if nothing waits, and tagwire has written nothing. */
  update: 'waiting' | 'written' | 'none';
  from: string | null;
  to: string | null;
  /** The forge's page for it. */
  url: string | null;
}

/** A step of a watch, with the status that knows its builds. */
export interface StatusStep {
  status: WatchStatus;
  from: Version | undefined;
  to: Version;
}

const NO_SOURCES =
  'Its commits are not known, since no entry of "sources" names the repository that it is built from.';

function reviewOf({ status: { update, waits }, to }: StatusStep): VersionReview {
  const own = update?.to?.tag === to.tag ? update?.review : undefined;
  const findings = waitsFor(waits, to.tag).flatMap((wait) =>
    wait.gate === 'breaks-values' ? wait.findings : [],
  );
  return { findings: findings.length > 0 ? findings : (own?.findings ?? []), notes: own?.notes ?? [] };
}

/** For a kind that has a review, commits are the exception, and so their absence needs no note. */
function whyUnknown({ status: { builds, artifact }, from, to }: StatusStep): string[] {
  if (artifact && kindOf(artifact).review) return [];
  if (!builds)
    return [
      artifact?.kind === 'revision'
        ? 'To see its commits, name its git repository under "sources".'
        : NO_SOURCES,
    ];
  const unknown = [to, from].map((version) => knownBuild(builds, version)).find((one) => one?.why);
  return unknown ? [`${shortVersion(formatVersion(unknown.version))} ${unknown.why}.`] : [];
}

export async function changesOf(
  watch: WatchStatus,
  update: Changes['update'],
  change: StatusStep | undefined,
  ask: AskForge,
): Promise<Changes> {
  const { instance, application, alias, artifact } = watch;
  const step = change && stepBetween(change.status.builds, change.from, change.to);
  const { url, note, commits = [], added = 0, removed = 0 } = step ? await commitsOfStep(step, ask) : {};
  const { findings = [], notes = [] } = change ? reviewOf(change) : {};
  const causes = watch.fault && !step ? [watch.fault.message] : change ? whyUnknown(change) : [];
  const [from = null, to = null] = [change?.from, change?.to].map(
    (version) => version && formatVersion(version),
  );
  return {
    instance,
    application,
    alias,
    image: artifact?.name ?? null,
    update,
    from,
    to,
    url: url ?? null,
    commits,
    added,
    removed,
    findings,
    notes: [...(causes.length === 0 && note ? [note] : causes), ...notes],
  };
}
