import { versionsInFor } from '../../core/artifacts/index.ts';
import { recordAmong } from '../../core/ledger/entries.ts';
import { needsWorkloads } from '../../core/ledger/last-reading.ts';
import { observeTarget } from '../../core/ledger/observe-target.ts';
import { isCompared } from '../../core/ledger/rollout-facts.ts';
import { deployedEntries } from '../../core/ledger/taken-back.ts';
import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { once, remember } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { Fault, faultMentioning } from '../../core/model/fault.ts';
import type { Version } from '../../core/model/image.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { VersionRecord, WatchRecord } from '../../core/model/record.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Upstream, UpstreamFacts, UpstreamsRead } from '../../core/model/upstream.ts';
import { isDigestInDoubt } from '../../core/promotion/digest.ts';
import { observeUpstream, upstreamObservation, upstreamVersions } from '../../core/promotion/upstream.ts';
import { applicationOf } from '../../core/watches/upstream-match.ts';
import { recordIdOfSubject, type WatchCheck } from '../../core/watches/watch-check.ts';
import type { Context } from '../context.ts';
import { readWorkloads } from '../read/observe.ts';
import { readLedger } from '../read/records.ts';
import { upstreamSources, type UpstreamSource } from '../read/upstream-directory.ts';
import { unreadUpstream, UpstreamResolver } from '../read/upstream-resolver.ts';
import type { RecordChange } from '../../core/model/record.ts';
import { changeRecords } from '../store/ledger.ts';
import { UPSTREAM_DIGESTS } from '../store/partitions.ts';
import { RevisionCatalogs } from './revisions.ts';

export const DIGEST_LIFETIME_MS = 90 * DAY;

/** Asks the registry which image a version ran as, with the login of this watch. */
export type DigestLookup = (
  instance: Instance,
  subject: Subject,
  entry: VersionRecord,
) => Promise<string | undefined>;

/** What the upstreams of one batch say. Each is read and judged once. */
export class Upstreams {
  /** The watched upstreams whose record is behind what their Application shows. */
  readonly outdated: Upstream[] = [];
  readonly revisions: RevisionCatalogs;
  readonly #context: Context;
  readonly #digestOf: DigestLookup;
  /** Those that came with a sweep's shards, and so need no request. */
  readonly #carried: ReadonlyMap<string, Upstream>;
  readonly #sources = new Map<Instance, Map<string, UpstreamSource>>();
  readonly #resolvers = new Map<Instance, UpstreamResolver>();
  readonly #records = new Map<string, Promise<WatchRecord>>();
  readonly #digests = new Map<string, Promise<string>>();
  readonly #carriedRecords = once(() =>
    readLedger(
      this.#context,
      [...this.#carried.values()].map(({ subject }) => recordIdOfSubject(subject)),
    ),
  );

  constructor(context: Context, digestOf: DigestLookup, carried: readonly Upstream[] = []) {
    this.#context = context;
    this.revisions = new RevisionCatalogs(context);
    this.#digestOf = digestOf;
    this.#carried = new Map(carried.map((upstream) => [upstream.id, upstream]));
  }

  /** Undefined for a watch that is not promoted. `current` is what it has now. */
  async factsFor(check: WatchCheck, current: readonly Version[]): Promise<UpstreamsRead | undefined> {
    if (!check.watch.rollout.promotion) return undefined;
    const upstreams = await this.#resolve(check, check.instance);
    const reads = upstreams.map((upstream) =>
      this.#factsOf(check, current, upstream).catch((error: unknown) => {
        throw faultMentioning(error, unreadUpstream(applicationOf(upstream)));
      }),
    );
    const read = await Promise.all(reads);
    const found = {
      upstreams,
      facts: read.map(({ facts }) => facts),
      records: read.map(({ record }) => record),
    };
    const [{ checkout }, commit] = [check.status, current[0]?.tag];
    return checkout && commit
      ? this.revisions.translate(
          check,
          checkout,
          commit,
          found,
          await this.#tipsOf(check.instance, upstreams[0]),
        )
      : found;
  }

  /** The commit that the first stage has read. One that is held never sees a commit that changes only its downstream's files. */
  async #tipsOf(instance: Instance, upstream: Upstream | undefined): Promise<string[]> {
    const { checkout } = upstream?.subject.status ?? {};
    if (!upstream || !checkout?.isHeld || !upstream.subject.watch.rollout.promotion)
      return checkout?.running?.tag ? [checkout.running.tag] : [];
    const [before] = await this.#resolve(upstream.subject, instance, upstream.instance).catch(() => []);
    return this.#tipsOf(instance, before);
  }

  async #factsOf(
    check: WatchCheck,
    current: readonly Version[],
    upstream: Upstream,
  ): Promise<{ facts: UpstreamFacts; record: WatchRecord }> {
    const observe = (isAtStake: boolean): Promise<WatchRecord> =>
      remember(this.#records, `${upstream.id} ${isAtStake}`, () =>
        this.#observe(check.instance, upstream, isAtStake),
      );
    const known = await observe(false);
    const { version, healthySince } = currentEntry(known) ?? {};
    // Its pods have the last word on a version that could be promoted. A sweep leaves that to `write` once the soak is over.
    const isSoaking =
      this.#context.clock.now() < (healthySince ?? 0) + (check.watch.rollout.promotion?.soakMs ?? 0);
    const isAtStake =
      !!version &&
      !!healthySince &&
      !setsVersion(current, version) &&
      (isSoaking || !this.#carried.has(upstream.id));
    const record = isAtStake && upstream.subject.status.hasWorkloads ? await observe(true) : known;
    const facts = {
      application: applicationOf(upstream),
      isCopySource: upstream.subject.watch.repository !== check.watch.repository,
      isUnverifiable: upstream.isUnverifiable,
      lacksArtifact: (upstream.runsOthersOnly && record.versions.length === 0) || undefined,
      versions: upstreamVersions(
        record,
        await this.#missingDigests(check, current, upstream, record),
        upstream.subject.watch.rollout,
      ),
    };
    return { facts, record };
  }

  #sourcesFor(instance: Instance): Map<string, UpstreamSource> {
    return remember(this.#sources, instance, () => upstreamSources(this.#context, [instance]));
  }

  async #resolve(subject: Subject, instance: Instance, instanceName = instance.name): Promise<Upstream[]> {
    const { resolved } = subject;
    if (resolved && 'reason' in resolved) throw new Fault(resolved.reason, resolved.message, resolved);
    const carried = resolved?.map((id) => this.#carried.get(id));
    if (carried?.every((upstream) => upstream !== undefined)) return carried;
    const resolver = remember(
      this.#resolvers,
      instance,
      () => new UpstreamResolver(this.#context, this.#sourcesFor(instance)),
    );
    return resolver.resolve({ instance: instanceName, subject });
  }

  /** A watched upstream's record is its own checks' to change, so here it is only brought up to date in memory. */
  async #observe(own: Instance, read: Upstream, isAtStake: boolean): Promise<WatchRecord> {
    const id = recordIdOfSubject(read.subject);
    const entries = await (this.#carried.has(read.id)
      ? this.#carriedRecords()
      : readLedger(this.#context, [id]));
    const [stored, now] = [recordAmong(entries, id), this.#context.clock.now()];
    if (!stored)
      throw new Fault(
        'record-damaged',
        `The record of its upstream ${keyOf(read.subject.app)} is damaged. Run "tagwire retry" on that.`,
      );

    const source = this.#sourcesFor(own).get(read.instance);
    const upstream = {
      ...read,
      subject: await this.revisions.trees.withSteadyRevision(source?.instance ?? own, read.subject, stored),
    };
    const base = upstreamObservation(stored, upstream, {
      now,
      versionsIn: versionsInFor(upstream.subject.watch, this.#context.naming),
      inTemplates: stored.seen?.versions,
    });
    const inStep = observeTarget(stored, base);
    const entry = currentEntry(inStep);
    const isNeeded =
      isAtStake || needsWorkloads(inStep, upstream.subject, !!entry && isCompared(entry, base));
    const seen = isNeeded && source ? await readWorkloads(source.instance, base) : base;
    const observe: RecordChange = (record) => observeUpstream(record, upstream, seen);
    const observed = observe(stored);
    if (observed === stored) return stored;
    if (upstream.isWatched) this.outdated.push(upstream);
    const [changed] = (
      await changeRecords(this.#context, upstream.isWatched ? [] : [{ id, change: observe }])
    ).values();
    return changed?.after ?? observed;
  }

  /** The pods tell which image ran. Where they do not, it is what the tag pointed to when that was first needed. */
  async #missingDigests(
    check: WatchCheck,
    current: readonly Version[],
    upstream: Upstream,
    record: WatchRecord,
  ): Promise<Map<string, string>> {
    const { strategy, pinDigest } = check.watch.selection;
    // A tag that is followed moves all the time, so what it points to now says nothing of what ran.
    if (strategy === 'digest' || check.status.checkout) return new Map();
    const entries = deployedEntries(record);
    const reached = entries.findIndex(({ version }) => setsVersion(current, version));
    const ahead = entries.slice(pinDigest ? Math.max(reached, 0) : reached + 1);
    const found = ahead.filter(isDigestInDoubt).map(async (entry) => {
      const key = [upstream.id, entry.id, ...(entry.ranDigests ?? [])].join(' ');
      return [
        entry.id,
        await remember(this.#digests, key, () => this.#firstDigest(check, upstream, key, entry)),
      ] as const;
    });
    return new Map(await Promise.all(found));
  }

  /** Empty if the tag was gone by then. */
  async #firstDigest(
    check: WatchCheck,
    upstream: Upstream,
    key: string,
    entry: VersionRecord,
  ): Promise<string> {
    const { store, clock } = this.#context;
    const known = (await store.get(UPSTREAM_DIGESTS, [key])).get(key);
    if (known !== undefined) return known;
    const isCopySource = upstream.subject.watch.repository !== check.watch.repository;
    const owner = isCopySource
      ? this.#sourcesFor(check.instance).get(upstream.instance)?.instance
      : undefined;
    const digest =
      (await (owner
        ? this.#digestOf(owner, upstream.subject, entry)
        : this.#digestOf(check.instance, check, entry))) ?? '';
    await store.put(UPSTREAM_DIGESTS, [{ key, value: digest, expiresAt: clock.now() + DIGEST_LIFETIME_MS }]);
    return digest;
  }
}
