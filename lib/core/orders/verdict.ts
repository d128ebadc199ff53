import { rollbackPeriodEnd } from '../ledger/rollback.ts';
import { deployedEntries } from '../ledger/taken-back.ts';
import { runOf } from '../ledger/verifications.ts';
import { amendEntry, currentEntry } from '../ledger/versions.ts';
import { unique } from '../model/collections.ts';
import { formatVersion, type Version } from '../model/image.ts';
import { badInput, noLongerApplies, OrderRefused, type Order } from '../model/order.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { describeWatch } from '../status/order-events.ts';
import { onlyWatch, type OrderedWatch, type WatchRule } from './rule.ts';

const MAX_URL_LENGTH = 500;

const externalNames = ({ status }: OrderedWatch): string[] =>
  status.rollout.verifications?.filter(({ external }) => external).map(({ name }) => name) ?? [];

const digestOfEntry = ({ version, digest, ranDigests }: VersionRecord): string | undefined =>
  version.digest ?? digest ?? ranDigests?.[0];

/** The times that this image was deployed here. */
function entriesOf(record: WatchRecord, { tag, digest }: Version): VersionRecord[] {
  return deployedEntries(record).filter(
    (entry) =>
      entry.version.tag === (tag ?? entry.version.tag) &&
      (!digest || digestOfEntry(entry) === digest || !!entry.ranDigests?.includes(digest)),
  );
}

function readVerdict({ version, verdict }: Order): {
  version: Version;
  name: string;
  hasPassed: boolean;
  url?: string;
} {
  const { name, result = '', url } = verdict ?? {};
  const word = /^(pass|fail)(ed)?$/.exec(result.trim().toLowerCase())?.[1];
  if (!version || !name) throw badInput('Name the version and the verification, such as 1.2.3 and e2e.');
  if (!word) throw badInput(`The result must be "pass" or "fail", not "${excerpt(result, 40)}".`);
  if (
    url &&
    !(/^https?:\/\/[^\s@]*(\/\S*)?$/i.test(url) && URL.canParse(url) && url.length <= MAX_URL_LENGTH)
  )
    throw badInput(`The link must be an http or https URL of at most ${MAX_URL_LENGTH} characters.`);
  return { version, name: name.trim(), hasPassed: word === 'pass', url: url ? new URL(url).href : undefined };
}

function notDeployed(watches: readonly OrderedWatch[], version: Version): OrderRefused {
  const running = watches.map(({ record, status }) => {
    const entry = currentEntry(record);
    const own = entry && { ...entry.version, digest: version.digest && digestOfEntry(entry) };
    return `${describeWatch(status)} has ${own ? formatVersion(own) : 'no known version'}`;
  });
  return noLongerApplies(`${formatVersion(version)} has not been deployed: ${running.join(', and ')}.`);
}

/** Fails unless the verdict can only be about one image, which has been deployed. */
function testedEntry(watch: OrderedWatch, version: Version): VersionRecord {
  const { status, record } = watch;
  const [entries, text, where] = [entriesOf(record, version), formatVersion(version), describeWatch(status)];
  const entry = entries.at(-1);
  if (!entry) throw notDeployed([watch], version);
  if (unique(entries.flatMap((one) => digestOfEntry(one) ?? [])).length > 1)
    throw noLongerApplies(
      `${where} has run several images as ${text}. Name the one that was tested, as in ${text}@${digestOfEntry(entry)}.`,
    );
  if ((entry.appliedAt ?? entry.firstHealthyAt) === undefined)
    throw noLongerApplies(
      `${text} does not run in ${where} yet, so no test can have seen it. Run "tagwire wait" first.`,
    );
  return entry;
}

/** The answer to an external verification. A failure also counts after a pass, and only `retry` ends it. */
export const verdictRule: WatchRule = {
  restsOn: [],
  select(watches, order) {
    const { version, name } = readVerdict(order);
    const named = watches.filter((watch) => externalNames(watch).includes(name));
    const known = unique(watches.flatMap(externalNames));
    if (named.length === 0)
      throw badInput(
        `${order.application?.application} has no external verification "${excerpt(name, 80)}". ${known.length > 0 ? `It has: ${known.join(', ')}.` : 'Name one in tagwire/verify.'}`,
      );
    const having = named.filter(({ record }) => entriesOf(record, version).length > 0);
    // Aliases that have the version now were tested together. Of one that had it earlier, the test may know nothing.
    const running = having.filter(({ record }) => entriesOf(record, version).at(-1)?.endedAt === undefined);
    if (having.length === 0) throw notDeployed(named, version);
    return running.length > 0 ? running : onlyWatch(having);
  },
  apply(watch, order) {
    const [{ version, name, hasPassed, url }, { record, status }, { by }] = [
      readVerdict(order),
      watch,
      order,
    ];
    const entry = testedEntry(watch, version);
    const [before, state] = [runOf(entry, name), hasPassed ? 'passed' : 'failed'] as const;
    const message = `${formatVersion(entry.version)} has ${state} ${name} in ${describeWatch(status)}${url ? ` (${url})` : ''}.`;
    if (before?.state === state) return { record, version, message: `${message} That was known already.` };
    if (before?.state === 'failed')
      throw noLongerApplies(
        `${formatVersion(entry.version)} has failed ${name} already: ${before.detail}. Run "tagwire retry ${status.application}" to have it verified again.`,
      );
    // A failure that comes after the verification has ended does not lengthen the rollback period.
    const isLate =
      before?.isLate ??
      (before?.state === 'passed' && !isInRollbackPeriod(entry, status, by.at) ? true : undefined);
    const detail = `said ${by.actor}${by.note ? `: ${excerpt(by.note, 200)}` : ''}`;
    const run = {
      name,
      state,
      detail,
      since: before?.since ?? by.at,
      until: by.at,
      isLate,
      url,
      digest: entry.version.digest ?? entry.digest,
    };
    const verifications = [...(entry.verifications ?? []).filter((one) => one !== before), run];
    return { record: amendEntry(record, entry, { verifications }), version: entry.version, message };
  },
};

function isInRollbackPeriod(entry: VersionRecord, { basis }: WatchStatus, now: number): boolean {
  return !!basis?.gates && now <= rollbackPeriodEnd(entry, basis.gates.rollout);
}
