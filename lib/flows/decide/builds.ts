import { buildOf, needsLabels, sameCommit, stepBetween, withBuilds } from '../../core/commits/builds.ts';
import { goesBack } from '../../core/commits/history.ts';
import { distinct } from '../../core/edits/tracked.ts';
import { rollbackTarget } from '../../core/ledger/rollback.ts';
import { deployedEntries } from '../../core/ledger/taken-back.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { compareText, fingerprint } from '../../core/model/collections.ts';
import type { BuildStep, VersionBuild } from '../../core/model/commits.ts';
import { SECOND } from '../../core/model/duration.ts';
import { formatVersion, sameVersion, type Version } from '../../core/model/image.ts';
import type { Catalog } from '../../core/model/ports/catalog.ts';
import type { ImageMetadata } from '../../core/model/ports/registry.ts';
import { approvalsAskedFor, firstWaits, leadingWait } from '../../core/model/waits.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';
import type { Context } from '../context.ts';
import { forgeReplies } from '../read/forge-replies.ts';

/** Finds the builds of the versions that matter to a watch. */

const WAITING_VERSIONS = 3;
// Past this, the forge counts as down and the update goes on.
const ANCESTRY_MS = 2 * SECOND;

/** Undefined if the registry does not tell just now. */
export type DescribeVersions = (references: string[]) => Promise<Map<string, ImageMetadata> | undefined>;

const basisOf = ({ config }: Context, { watch, app }: WatchCheck): string =>
  fingerprint(
    watch.builtFrom,
    app.project,
    config.sources.map(({ url, forge, projects }) => [url, forge, projects]),
  ).slice(0, 12);

const referenceOf = ({ digest, tag = '' }: Version): string => digest ?? tag;

/** The record answers for what has been deployed. Any other tag may have been pushed again, so the registry does. */
async function buildsOf(
  context: Context,
  check: WatchCheck,
  versions: readonly Version[],
  describe: DescribeVersions,
): Promise<VersionBuild[]> {
  const { record, watch, app, status } = check;
  const stored = record.builds?.basis === basisOf(context, check) ? record.builds.all : [];
  const deployed = [
    ...status.running,
    ...deployedEntries(record).flatMap(({ version, replaces }) => [version, replaces]),
  ];
  const known = (version: Version): VersionBuild | undefined =>
    stored.find((one) => sameVersion(one.version, version));
  const asked = versions.filter(
    (version) => !known(version) || !deployed.some((one) => sameVersion(one, version)),
  );
  const images =
    asked.length > 0 && needsLabels(watch)
      ? await describe(asked.map(referenceOf))
      : new Map<string, ImageMetadata>();
  return versions.flatMap((version) =>
    images && asked.includes(version)
      ? buildOf(version, images.get(referenceOf(version)), watch, context.config.sources, app.project)
      : (known(version) ?? []),
  );
}

function versionsThatMatter({ record, status, input, decision }: WatchCheck): Version[] {
  const waits = decision?.waits ?? [];
  const all = distinct([
    decision?.to,
    decision?.from,
    input?.current[0],
    ...status.running.slice(0, WAITING_VERSIONS),
    currentEntry(record)?.replaces,
    rollbackTarget(record),
    leadingWait(waits)?.version,
    ...approvalsAskedFor(waits)
      .slice(0, WAITING_VERSIONS)
      .map(({ version }) => version),
    ...firstWaits(waits)
      .slice(0, WAITING_VERSIONS)
      .map(({ version }) => version),
  ]);
  return all.sort((a, b) => compareText(formatVersion(a), formatVersion(b)));
}

/** Adds the builds to the check's record. They are stored with its observation. */
export async function withKnownBuilds<Check extends WatchCheck>(
  context: Context,
  check: Check,
  describe: DescribeVersions,
): Promise<Check> {
  const hasSources = context.config.sources.length > 0;
  if (!check.decision || (!hasSources && !check.record.builds)) return check;
  const builds = hasSources
    ? {
        basis: basisOf(context, check),
        all: await buildsOf(context, check, versionsThatMatter(check), describe),
      }
    : null;
  return { ...check, builds, record: withBuilds(check.record, builds) };
}

/** For one decision. Only a version that would otherwise be written or wait at a gate costs a question. */
export function olderCommitTest(
  context: Context,
  check: WatchCheck,
  current: Version | undefined,
  catalog: Catalog,
): NonNullable<Catalog['isOlderCommit']> {
  const ask = forgeReplies(context, ANCESTRY_MS);
  const find = (versions: Version[]): Promise<VersionBuild[]> =>
    buildsOf(context, check, versions, (references) => catalog.describe(references, []));

  /** Without the forge, the ledger still knows the commits that ran here before the current one. */
  async function ranEarlier({ to }: BuildStep): Promise<boolean> {
    const ran = deployedEntries(check.record).map(({ version }) => version);
    const earlier = ran.slice(
      0,
      Math.max(
        ran.findIndex(({ tag }) => tag === current?.tag),
        0,
      ),
    );
    return (await find(earlier)).some(({ build }) => build && sameCommit(build.commit, to));
  }

  return async (tag, rival) => {
    const from = rival ? { tag: rival } : current;
    const step = from && stepBetween(await find([from, { tag }]), from, { tag });
    return !!step && ((await goesBack(step, ask)) ?? (!rival && (await ranEarlier(step))));
  };
}
