import type { ReviewAccess } from '../../core/artifacts/chart/review/review.ts';
import { kindOf } from '../../core/artifacts/index.ts';
import type { SourceReader } from '../../core/edits/source-reader.ts';
import { applicationSummary, type Application } from '../../core/model/application.ts';
import { within } from '../../core/model/batches.ts';
import { once, remember } from '../../core/model/collections.ts';
import type { VersionReview } from '../../core/model/decision.ts';
import { SECOND } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Version } from '../../core/model/image.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Catalog } from '../../core/model/ports/catalog.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { artifactOf, type WatchCheck } from '../../core/watches/watch-check.ts';
import type { Context } from '../context.ts';
import { Sources } from '../read/sources.ts';

/** Opens the checks of charts for one batch, which share their downloads. */

// An index alone can take longer than the few seconds that an update otherwise waits for a chart.
const ANSWER_MS = 20 * SECOND;
// Notes decide nothing.
const NOTES_MS = 5 * SECOND;

const UNREVIEWED = new Set<Reason>(['rolled-back', 'reverted', 'rejected', 'blocked']);

/** The check of one watch's chart against the version that it has. */
export interface WatchReview {
  findings(tag: string): Promise<VersionReview>;
  /** With the notes. */
  whole(tag: string, catalog: Catalog): Promise<VersionReview>;
}

export class Reviews {
  readonly #context: Context;
  readonly #charts: Sources;
  /** Connections to git are closed when their last user is done. */
  #git: { sources: Sources; users: number } | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.#charts = new Sources(context, ANSWER_MS);
  }

  /** Undefined for a kind that has no such check. Nothing is read until it is asked. */
  of(check: WatchCheck, from: Version | undefined): WatchReview | undefined {
    const { instance, app, watch, where, reading } = check;
    const [{ review }, { chart }] = [kindOf(watch), artifactOf(check)];
    if (!review || !chart) return undefined;
    const [path] = reading?.files ?? [];
    const file =
      where.kind === 'git' && path
        ? { source: { repoURL: where.url, targetRevision: where.branch }, path }
        : undefined;
    const open = once(async () => {
      const application = await instance.argocd.getApplication(app);
      if (!application)
        throw new Fault('application-changed', 'The Application was deleted while it was being checked.');
      return review(
        { app: application, chart, alias: watch.alias, file },
        this.accessFor(instance, application),
      );
    });
    const found = new Map<string, Promise<VersionReview>>();
    const findings = (tag: string): Promise<VersionReview> =>
      remember(found, tag, async () => (await open()).findings(from?.tag, tag));
    return {
      findings,
      async whole(tag, catalog) {
        const noting = Promise.all([open(), catalog.tags()]).then(([opened, listed]) =>
          opened.notes(from?.tag, tag, listed),
        );
        const [own, notes = []] = await Promise.all([
          findings(tag),
          within(
            NOTES_MS,
            noting.catch(() => []),
          ),
        ]);
        return { ...own, notes: [...own.notes, ...notes] };
      },
    };
  }

  accessFor(instance: Instance, application: Application): ReviewAccess {
    const reader = this.#charts.readerFor(instance, application);
    const fromGit: SourceReader['fromGit'] = async (source, extraction) => {
      const git = (this.#git ??= { sources: new Sources(this.#context, ANSWER_MS), users: 0 });
      git.users++;
      try {
        return await git.sources.readerFor(instance, application).fromGit(source, extraction);
      } finally {
        if (--git.users === 0) {
          git.sources.close();
          this.#git = undefined;
        }
      }
    };
    return {
      reader: { ...reader, fromGit },
      clusterVersion: () => instance.access.clusterVersion(applicationSummary(application)),
    };
  }
}

/** Adds the review of the version that is about to be written, or that waits. A rollback waits for none. */
export async function withReview<Check extends WatchCheck>(
  check: Check,
  review: WatchReview | undefined,
  catalog: Catalog | undefined,
): Promise<Check> {
  const { decision } = check;
  const tag = decision?.to?.tag;
  if (!review || !catalog || !decision || !tag || UNREVIEWED.has(decision.reason)) return check;
  const reviewing = review.whole(tag, catalog);
  // Only an update that nobody has ordered rests on the findings.
  const isNeeded = decision.reason === 'newer-version' || decision.reason === 'downgraded';
  const whole = await (isNeeded
    ? reviewing
    : within(
        2 * NOTES_MS,
        reviewing.catch(() => undefined),
      ));
  return { ...check, decision: { ...decision, review: whole } };
}
