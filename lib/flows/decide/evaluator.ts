import { kindOf } from '../../core/artifacts/index.ts';
import { decide } from '../../core/decision/decide.ts';
import { withGoneVersions, withGoneWhilePausedOrPinned } from '../../core/decision/gone.ts';
import { decisionInputOf } from '../../core/decision/input.ts';
import { keepPace } from '../../core/decision/pace.ts';
import { decideWatch, type Asker } from '../../core/decision/watch.ts';
import { within } from '../../core/model/batches.ts';
import { fingerprint, remember } from '../../core/model/collections.ts';
import type { DecisionInput } from '../../core/model/decision-input.ts';
import { type Decision } from '../../core/model/decision.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { Version } from '../../core/model/image.ts';
import type { Access, Instance } from '../../core/model/ports/access.ts';
import type { Catalog } from '../../core/model/ports/catalog.ts';
import type { VersionRecord } from '../../core/model/record.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Upstream, UpstreamsRead } from '../../core/model/upstream.ts';
import { digestThatRan } from '../../core/promotion/digest.ts';
import { flawOf } from '../../core/selection/flaw.ts';
import { artifactOf, wantedVersion, withFault, type WatchCheck } from '../../core/watches/watch-check.ts';
import type { ImageDetails } from '../../core/writing/update.ts';
import { inTime, type Context } from '../context.ts';
import { readCosignKeys } from '../read/cosign-keys.ts';
import { requestApprovals } from './approvals.ts';
import { olderCommitTest, withKnownBuilds, type DescribeVersions } from './builds.ts';
import { Catalogs, type CatalogRequest } from './catalog/catalogs.ts';
import { Reviews, withReview, type WatchReview } from './reviews.ts';
import { Upstreams } from './upstreams.ts';

// A rollback asks whether its version still exists, but does not wait long for the answer.
const LOOKUP_MS = 2 * SECOND;

type Answer = Pick<WatchCheck, 'credential'> & { decision: Decision; catalog: Catalog };

/** What a catalog can answer only for one watch. */
type WatchAnswers = (catalog: Catalog) => Pick<Catalog, 'isOlderCommit' | 'findings'>;

export function catalogRequestOf(check: Pick<WatchCheck, 'app' | 'watch' | 'reading'>): CatalogRequest {
  const { pullSecret, pullSecretCluster } = check.watch;
  return { app: check.app, artifact: artifactOf(check), pullSecret, pullSecretCluster };
}

/** Decides for the watches of one batch. It reads each repository once per login, and no earlier than it was made. */
export class Evaluator {
  readonly upstreams: Upstreams;
  readonly #context: Context;
  readonly #now: number;
  readonly #catalogs: Catalogs;
  readonly #reviews: Reviews;
  readonly #decisions = new Map<string, Promise<Decision>>();
  readonly #catalogOfWatch = new Map<string, Catalog>();
  readonly #upstreamsOfWatch = new Map<string, UpstreamsRead>();

  /** `carried` are the upstreams that came with a sweep's shards. With `isWriting`, what it chooses is written next. */
  constructor(context: Context, carried?: readonly Upstream[], isWriting = false) {
    this.upstreams = new Upstreams(context, (...lookup) => this.#digestOf(...lookup), carried);
    this.#context = context;
    this.#now = context.clock.now();
    this.#catalogs = new Catalogs(context, this.#now, isWriting);
    this.#reviews = new Reviews(context);
  }

  /** Adds the decision, or the fault of whatever could not be read. The watch's target has been observed. */
  async evaluate<Check extends WatchCheck>(check: Check): Promise<Check> {
    const input = decisionInputOf(check, this.#context.config, this.#now);
    const review = this.#reviews.of(check, input.current[0]);
    const asker: Asker = {
      ask: (asked) => this.#askFor(check, asked, review),
      has: (version) => this.#has(check, version),
    };
    try {
      return await inTime(this.#context, async () => {
        const judged = await this.#withUpstreams(await decideWatch(check, input, asker), input);
        const catalog = this.#catalogOfWatch.get(check.id);
        const reviewed = await withReview(judged, review, catalog);
        const evaluated = await withKnownBuilds(this.#context, reviewed, (references) =>
          this.#describe(check, references),
        );
        return catalog
          ? withGoneVersions(await requestApprovals(this.#context, evaluated, catalog), catalog)
          : withGoneWhilePausedOrPinned(evaluated, asker.has);
      });
    } catch (error) {
      return withFault({ ...check, input }, error);
    }
  }

  /** Asks the registry, with each login in turn until one may read it. */
  async ask(
    access: Access,
    request: CatalogRequest,
    asked: DecisionInput,
    own?: WatchAnswers,
  ): Promise<Answer> {
    const { catalog: rules, display } = kindOf(request.artifact);
    const input = {
      ...asked,
      takesDigest: rules.takesDigest,
      repository: display.addressOf(request.artifact),
    };
    const { value, source } = await this.#catalogs.read(access, request, async (catalog, id) => {
      const decision = await remember(this.#decisions, fingerprint(id, input), () =>
        decide(input, { ...catalog, ...own?.(catalog) }),
      );
      return { decision, catalog };
    });
    return { ...value, credential: source };
  }

  /** The digest is only for the ledger, so a registry that does not tell it stops no update. */
  async detailsOf(check: WatchCheck, wantsLabels: boolean): Promise<ImageDetails> {
    const { tag, digest } = wantedVersion(check) ?? {};
    const catalog = this.#catalogOfWatch.get(check.id);
    if (!tag || !catalog || check.decision?.reason === 'rolled-back') return { digest };
    return {
      digest: digest ?? (await catalog.confirm(tag).catch(() => undefined)),
      labels: wantsLabels ? (await catalog.describe([tag])).get(tag)?.labels : undefined,
    };
  }

  /** Whether the registry has told this batch that it lacks the tag. */
  missed(repository: string, tag: string): boolean {
    return this.#catalogs.missed(repository, tag);
  }

  #requestOf(check: WatchCheck): CatalogRequest {
    return {
      ...catalogRequestOf(check),
      ofUpstreams: { id: check.id, open: () => this.upstreams.revisions.catalogOf(check) },
    };
  }

  /** A watch that is paused or pinned still observes its upstreams, or it would not know later which image ran there. */
  async #withUpstreams<Check extends WatchCheck>(check: Check, { current }: DecisionInput): Promise<Check> {
    const read = this.#upstreamsOfWatch.get(check.id);
    if (read) return keepPace(check, read);
    if (!check.watch.rollout.promotion || this.#context.config.dryRun || !check.decision?.waits.length)
      return check;
    const observed = await within(
      LOOKUP_MS,
      this.upstreams.factsFor(check, current).catch(() => undefined),
    );
    return { ...check, upstreams: observed?.upstreams };
  }

  async #digestOf({ access }: Instance, subject: Subject, entry: VersionRecord): Promise<string | undefined> {
    return (
      await this.#catalogs.read(access, catalogRequestOf(subject), (catalog) => digestThatRan(entry, catalog))
    ).value;
  }

  /** One answer may be faulty, so a tag is gone only if the listing lacks it too. */
  #has(check: WatchCheck, { tag, digest }: Version): Promise<boolean | undefined> {
    const asking = this.#catalogs.read(check.instance.access, this.#requestOf(check), async (catalog) => {
      if (await catalog.confirm(digest ?? tag ?? '')) return true;
      const tags = await catalog.tags();
      return tags.length === 0 || (!digest && tags.includes(tag ?? ''));
    });
    return within(
      LOOKUP_MS,
      asking.then(
        ({ value }) => value,
        () => undefined,
      ),
    );
  }

  #describe(check: WatchCheck, references: string[]): ReturnType<DescribeVersions> {
    const asking = this.#catalogs.read(check.instance.access, this.#requestOf(check), (catalog) =>
      catalog.describe(references, []),
    );
    return within(
      LOOKUP_MS,
      asking.then(
        ({ value }) => value,
        () => undefined,
      ),
    );
  }

  async #askFor(
    check: WatchCheck,
    asked: DecisionInput,
    review: WatchReview | undefined,
  ): ReturnType<Asker['ask']> {
    const [{ access }, request] = [check.instance, this.#requestOf(check)];
    const cosignKeys = await readCosignKeys(access, check);
    const read = asked.pin ? undefined : await this.upstreams.factsFor(check, asked.current);
    if (read) this.#upstreamsOfWatch.set(check.id, read);
    const { upstreams, facts } = read ?? {};
    const input = { ...asked, upstreams: facts };
    const followsCommits =
      check.watch.selection.strategy === 'newest-build' && this.#context.config.sources.length > 0;
    const { writeBack } = check.watch;
    const holdsFindings = !!review && !(writeBack.method === 'git' && writeBack.pullRequest);
    const own: WatchAnswers = (catalog) => ({
      isOlderCommit: followsCommits
        ? olderCommitTest(this.#context, check, asked.current[0], catalog)
        : undefined,
      // What is passed over anyway is not downloaded.
      findings:
        review &&
        (async (tag) =>
          (await flawOf(catalog, tag, asked.current[0]?.tag)) ? [] : (await review.findings(tag)).findings),
    });
    const watchFacts =
      holdsFindings || followsCommits ? fingerprint(check.id, check.reading?.files) : undefined;
    const { catalog, ...answer } = await this.ask(
      access,
      request,
      { ...input, cosignKeys, watchFacts, holdsFindings },
      own,
    );
    this.#catalogOfWatch.set(check.id, catalog);
    return { ...answer, input, upstreams };
  }
}
