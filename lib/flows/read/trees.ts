import { configurationId, readTrees } from '../../core/artifacts/revision/trees.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { fingerprint, remember } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { asFault } from '../../core/model/fault.ts';
import { normaliseGitUrl } from '../../core/model/git-url.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Git } from '../../core/model/ports/git.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import type { SourceCheckout, Trees } from '../../core/model/revision.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';
import { bestEffort, type Context } from '../context.ts';
import { SOURCE_EXTRACTS } from '../store/partitions.ts';

/** Reads which trees Applications are rendered from, for one batch. A commit never changes, so the store keeps each answer. */

const CACHED_MS = 14 * DAY;

/** Who reads a repository, and with which login. */
export type Reader = Pick<WatchCheck, 'instance' | 'app'>;

export class TreeCache {
  readonly #context: Context;
  readonly #answers = new Map<string, Promise<unknown>>();
  /** A commit is fetched once for all who read it at one time. */
  readonly #open = new Map<string, { opening: ReturnType<Git['browse']>; users: number }>();

  constructor(context: Context) {
    this.#context = context;
  }

  async treesAt({ instance, app }: Reader, { url, layout }: SourceCheckout, commit: string): Promise<Trees> {
    const login = await instance.access.gitLogin(app, url, undefined);
    const place = fingerprint(normaliseGitUrl(url), login.id, commit);
    return this.#cached([place, 'trees', layout], async () => {
      const open = remember(this.#open, place, () => ({
        opening: this.#context.git.browse(url, commit, login),
        users: 0,
      }));
      open.users++;
      try {
        return await readTrees((await open.opening).files, layout);
      } finally {
        if (--open.users === 0 && this.#open.delete(place))
          open.opening.then(
            (opened) => opened.close(),
            () => {},
          );
      }
    });
  }

  async isAncestor({ instance, app }: Reader, url: string, commit: string, of: string): Promise<boolean> {
    const login = await instance.access.gitLogin(app, url, undefined);
    return this.#cached([normaliseGitUrl(url), login.id, 'contains', of, commit], () =>
      this.#context.git.contains(url, login, of, commit),
    );
  }

  /** A source that follows a branch keeps its version through every commit that changes nothing which it reads. */
  async withSteadyRevision<Read extends Subject>(
    instance: Instance,
    subject: Read,
    record: WatchRecord,
  ): Promise<Read> {
    const [{ checkout }, known] = [subject.status, currentEntry(record)?.version];
    const [before, now] = [known?.tag, checkout?.running?.tag];
    if (!checkout || checkout.isHeld || !known || !before || !now || before === now) return subject;
    const idAt = async (commit: string): Promise<string> =>
      configurationId(await this.treesAt({ instance, app: subject.app }, checkout, commit));
    // A force push may have taken the old commit away.
    const [old, next] = await Promise.all([idAt(before).catch(unlessMissing), idAt(now)]);
    return old === next ? { ...subject, status: { ...subject.status, running: [known] } } : subject;
  }

  #cached<T>(question: unknown, find: () => Promise<T>): Promise<T> {
    const [{ store, clock }, key] = [this.#context, fingerprint(question)];
    return remember(this.#answers, key, async () => {
      const stored = (await store.get(SOURCE_EXTRACTS, [key])).get(key);
      if (stored !== undefined) return stored;
      const value = await find();
      await bestEffort(
        this.#context,
        'cache what a commit contains',
        store.put(SOURCE_EXTRACTS, [{ key, value, expiresAt: clock.now() + CACHED_MS }]),
      );
      return value;
    }) as Promise<T>;
  }
}

/** Undefined for a commit that the repository does not have. */
export function unlessMissing(error: unknown): undefined {
  if (asFault(error).retryable || asFault(error).reason !== 'git-error') throw error;
  return undefined;
}
