import { createHash } from 'node:crypto';
import pLimit, { type LimitFunction } from 'p-limit';
import { OverBudget } from '../../core/edits/faults.ts';
import { metered, ParseBudget } from '../../core/edits/parse-budget.ts';
import { earlierWrites } from '../../core/edits/recall.ts';
import type { Extraction, SourceReader, Unread } from '../../core/edits/source-reader.ts';
import { sourceRefsOf } from '../../core/edits/sources.ts';
import type { EditContext } from '../../core/edits/tracked.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import { applicationSummary, keyOf, type Application, type Source } from '../../core/model/application.ts';
import { isVersionRange } from '../../core/model/chart.ts';
import { fingerprint, isRecord, remember } from '../../core/model/collections.ts';
import { DAY, MINUTE, SECOND } from '../../core/model/duration.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import { withoutLogin } from '../../core/model/git-url.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type {
  ChartAddress,
  ChartLogins,
  ChartRepository,
  UnpackedFiles,
} from '../../core/model/ports/charts.ts';
import type { Workspace } from '../../core/model/ports/git.ts';
import type { Files } from '../../core/model/target.ts';
import { excerpt, formatDuration } from '../../core/model/words.ts';
import { parseConstraint } from '../../core/selection/constraint.ts';
import { compareVersions, parseTagVersion } from '../../core/selection/version.ts';
import { bestEffort, inTime, type Context } from '../context.ts';
import { SOURCE_EXTRACTS } from '../store/partitions.ts';

// An update goes on without its chart, so it does not wait long for one.
const ANSWER_MS = 5 * SECOND;
const OPENED_AT_ONCE = 4;
const CACHED_MS = 7 * DAY;
// A range moves on by itself.
const RANGE_CACHED_MS = 10 * MINUTE;

// Past this, an unpacked chart serves those who waited for it, and is not kept for the rest of the batch.
const MAX_KEPT_BYTES = 32 * 1024 * 1024;

const isUnpacked = (answer: unknown): answer is UnpackedFiles =>
  isRecord(answer) && typeof answer['bytes'] === 'number';

interface Host {
  context: Context;
  inTurn: LimitFunction;
  giveUp(): void;
}

const hostOf = (url: string): string =>
  withoutLogin(url)
    .replace(/^\w+:\/\//, '')
    .replace(/\/.*/, '');
/** The newest of the versions in a range. */
function newestIn(versions: readonly string[], { name, url, version: range }: ChartAddress): string {
  const allows = parseConstraint(range);
  const [newest] = versions
    .flatMap((text) => {
      const version = parseTagVersion(text);
      return version && allows(version) ? [{ text, version }] : [];
    })
    .sort((a, b) => compareVersions(b.version, a.version));
  if (newest) return newest.text;
  throw new Fault('registry-error', `No version of ${name ?? url} fits "${excerpt(range)}".`);
}

/** The commit at which Argo CD last read the source. */
function comparedCommit(application: Application, source: Source): string | undefined {
  const { revision, revisions } = application.status?.sync ?? {};
  const index = sourceRefsOf(application).findIndex((sourceRef) => sourceRef.source === source);
  return revisions?.[index] ?? revision;
}

/**
 * Reads the charts and repositories that the Applications of one batch render from. Each is tried once, a host that
 * does not answer in time is given up on, and what was found is cached by commit or chart version.
 */
export class Sources {
  readonly #context: Context;
  readonly #budget = new ParseBudget();
  #keptBytes = 0;
  readonly #hosts = new Map<string, Host>();
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #repositories = new Map<string, ChartRepository>();
  readonly #open: Pick<Workspace, 'close'>[] = [];

  readonly #answerMs: number;

  constructor(context: Context, answerMs = ANSWER_MS) {
    this.#context = context;
    this.#answerMs = answerMs;
  }

  /** What the edits need to see beneath an Application, within its project's limits. */
  editContext(instance: Instance, application: Application, record: WatchRecord): EditContext {
    const [{ naming }, reader, charge] = [
      this.#context,
      this.readerFor(instance, application),
      this.#chargeTo(instance, application),
    ];
    return { argocdNamespace: instance.namespace, naming, reader, charge, earlier: earlierWrites(record) };
  }

  #chargeTo({ name }: Instance, { metadata }: Application): NonNullable<EditContext['charge']> {
    return this.#budget.chargeTo(`${name}/${keyOf(metadata)}`);
  }

  readerFor(instance: Instance, application: Application): SourceReader {
    const charge = this.#chargeTo(instance, application);
    const charging = <T>(extraction: Extraction<T>): Extraction<T> => ({
      key: extraction.key,
      from: (files) => extraction.from(metered(files, charge)),
    });
    return {
      fromGit: (source, extraction) =>
        this.#orUnread(this.#fromGit(instance, application, source, charging(extraction))),
      fromChart: (chart, extraction) =>
        this.#orUnread(this.#fromChart(instance, application, chart, charging(extraction))),
      defaultBranch: (url) => this.#orUnread(this.#defaultBranch(instance, application, url)),
      unpack: (archive) =>
        this.#once(['archive', createHash('sha256').update(archive).digest('hex')], () =>
          this.#context.sources.charts.unpack(archive),
        ),
    };
  }

  close(): void {
    for (const opened of this.#open) opened.close();
  }

  async #fromGit<T>(
    { access }: Instance,
    application: Application,
    source: Source,
    extraction: Extraction<T>,
  ): Promise<T> {
    const { repoURL: url, targetRevision } = source;
    const login = await access.gitLogin(applicationSummary(application), url, undefined);
    const resolve = (revision: string | undefined): Promise<string> =>
      this.#ask(url, [login.id, 'revision', revision], ({ git }) => git.resolve(url, revision, login));
    const id = await resolve(targetRevision && String(targetRevision)).catch((error: unknown) => {
      // A range of tags or a short commit id, which Argo CD has resolved.
      const compared = asFault(error).reason === 'not-a-branch' && comparedCommit(application, source);
      return compared ? resolve(compared) : Promise.reject(error);
    });
    return this.#cached([url, login.id, id], CACHED_MS, extraction, () =>
      this.#ask(url, [login.id, 'files', id], async ({ git }) => {
        const opened = await git.browse(url, id, login);
        this.#open.push(opened);
        return opened.files;
      }),
    );
  }

  async #fromChart<T>(
    { access }: Instance,
    application: Application,
    chart: ChartAddress,
    extraction: Extraction<T>,
  ): Promise<T> {
    const { url, name, version } = chart;
    const app = applicationSummary(application);
    const login = await access.chartLogin(app, url);
    const logins: ChartLogins = {
      repository: login,
      withRegistryLogin: async (repository, use) =>
        (await access.withRegistryLogin({ app, repository }, use)).value,
    };
    // A registry may be read with a pull secret of the Application's destination, which others must not gain from.
    const isOwnLogin = !/^https?:/i.test(url) && !login.fields.password;
    const reader = [login.id, isOwnLogin && [app.project, app.namespace, app.destination]];
    const lifetimeMs = isVersionRange(version) ? RANGE_CACHED_MS : CACHED_MS;
    return this.#cached([chart, reader], lifetimeMs, extraction, () =>
      this.#ask(url, [reader, name, version], async ({ charts }) => {
        const repository = remember(this.#repositories, fingerprint(url, reader), () =>
          charts.open(url, logins),
        );
        return repository.fetch(
          name,
          isVersionRange(version) ? newestIn(await repository.versions(name), chart) : version,
        );
      }),
    );
  }

  async #defaultBranch({ access }: Instance, application: Application, url: string): Promise<string> {
    const login = await access.gitLogin(applicationSummary(application), url, undefined);
    return (await this.#ask(url, [login.id, 'head'], ({ git }) => git.head(url, undefined, login))).branch;
  }

  #once<T>(key: unknown, make: () => Promise<T>): Promise<T> {
    const id = fingerprint(key);
    return remember(this.#answers, id, async () => {
      const answer = await make();
      const bytes = isUnpacked(answer) ? answer.bytes : 0;
      if (this.#keptBytes + bytes > MAX_KEPT_BYTES) this.#answers.delete(id);
      else this.#keptBytes += bytes;
      return answer;
    }) as Promise<T>;
  }

  #cached<T>(
    content: unknown,
    lifetimeMs: number,
    extraction: Extraction<T>,
    open: () => Promise<Files>,
  ): Promise<T> {
    const { store, clock } = this.#context;
    if (extraction.key === undefined) return open().then((files) => extraction.from(files));
    const key = fingerprint(content, extraction.key);
    return this.#once(key, async () => {
      const stored = (await store.get(SOURCE_EXTRACTS, [key])).get(key);
      if (stored !== undefined) return stored as T;
      const value = await extraction.from(await open());
      const entry = { key, value, expiresAt: clock.now() + lifetimeMs };
      await bestEffort(this.#context, 'cache what a source contains', store.put(SOURCE_EXTRACTS, [entry]));
      return value;
    });
  }

  #hostAt(url: string): Host {
    return remember(this.#hosts, hostOf(url), () => {
      const patience = new AbortController();
      const context = this.#context.withSignal(patience.signal);
      return { context, inTurn: pLimit(OPENED_AT_ONCE), giveUp: () => patience.abort() };
    });
  }

  /** The time counts from the request's turn, so that a large batch does not use it up by waiting. */
  #ask<T>(url: string, key: unknown, work: (ports: Context['sources']) => Promise<T>): Promise<T> {
    const host = this.#hostAt(url);
    return this.#once([url, key], () =>
      host.inTurn(() => {
        const timer = setTimeout(() => host.giveUp(), this.#answerMs);
        return inTime(host.context, () => work(host.context.sources)).finally(() => clearTimeout(timer));
      }),
    );
  }

  async #orUnread<T>(reading: Promise<T>): Promise<T | Unread> {
    try {
      return await reading;
    } catch (error) {
      if (!(error instanceof Fault) || this.#context.signal.aborted) throw error;
      // To guess the place because a neighbour's files were large would be wrong.
      if (error instanceof OverBudget && error.retryable) throw error;
      if (error.reason === 'out-of-time')
        return { unread: `Its host took more than ${formatDuration(this.#answerMs)}.`, isPassing: true };
      return {
        unread: this.#context.redactor.redact(error.message),
        ...(error.status && { status: error.status }),
        ...((error.retryable || error instanceof OverBudget) && { isPassing: true }),
      };
    }
  }
}
