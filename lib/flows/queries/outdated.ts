import pLimit from 'p-limit';
import { ChartReview } from '../../core/artifacts/chart/review/review.ts';
import { kindOf } from '../../core/artifacts/index.ts';
import { inRepository } from '../../core/edits/paths.ts';
import { isUnread } from '../../core/edits/source-reader.ts';
import { isInGit, isRefOnly, sourceRefsOf } from '../../core/edits/sources.ts';
import {
  applicationSummary,
  keyOf,
  type Application,
  type OneApplication,
} from '../../core/model/application.ts';
import { compareText, fingerprint, groupBy, unique } from '../../core/model/collections.ts';
import { asFault, Fault, type Verdict } from '../../core/model/fault.ts';
import { withoutLogin } from '../../core/model/git-url.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { EMPTY_RECORD } from '../../core/model/record.ts';
import type { Files } from '../../core/model/target.ts';
import { applicationKey } from '../../core/model/watch-id.ts';
import { excerpt } from '../../core/model/words.ts';
import { annotationsToWatch } from '../../core/outdated/annotations.ts';
import {
  chartsInFolder,
  runningImages,
  sourceCharts,
  type RunningArtifact,
} from '../../core/outdated/artifacts.ts';
import { newestReleases, type OutdatedReport, type OutdatedResult } from '../../core/outdated/report.ts';
import { seriesOf, type Series } from '../../core/outdated/series.ts';
import { readSettings, type WatchSettings } from '../../core/watches/settings.ts';
import type { Context } from '../context.ts';
import { Catalogs } from '../decide/catalog/catalogs.ts';
import { Reviews } from '../decide/reviews.ts';
import { Sources } from '../read/sources.ts';
import { unreadableIn } from '../sweep/survey.ts';

/** What runs against what exists, for every Application. It only reads. */

const APPLICATIONS_AT_ONCE = 32;

const NOTHING_KNOWN = { latest: null, size: null, updates: {} };

/** `updates` are newest first. */
async function checkUpdates(
  review: ChartReview,
  current: string,
  updates: readonly string[],
  listed: readonly string[],
): Promise<Pick<OutdatedResult, 'findings' | 'notes' | 'safe'>> {
  const [notes, ...all] = await Promise.all([
    review.notes(current, updates[0] ?? current, listed),
    ...updates.map((to) => review.findings(current, to)),
  ]);
  return {
    findings: all[0]?.findings,
    notes: [...(all[0]?.notes ?? []), ...notes],
    safe: updates.find((_, index) => all[index]?.findings.length === 0),
  };
}

class OutdatedSurvey {
  readonly report: OutdatedReport = { results: [], suggestions: [], warnings: [] };
  readonly #context: Context;
  readonly #catalogs: Catalogs;
  readonly #sources: Sources;
  readonly #series = new Map<RunningArtifact, Series | undefined>();

  readonly #reviews: Reviews | undefined;

  constructor(context: Context, sources: Sources, checksCharts: boolean) {
    this.#reviews = checksCharts ? new Reviews(context) : undefined;
    this.#context = context;
    this.#catalogs = new Catalogs(context, context.clock.now());
    this.#sources = sources;
  }

  async add(instance: Instance, application: Application): Promise<void> {
    const { naming } = this.#context;
    const { metadata } = application;
    const options = { updaters: await instance.argocd.imageUpdaters(), legacy: instance.legacy, naming };
    const { images: listed = [], updaters = [] } = readSettings(metadata, options) ?? {};
    const entryOf = ({ repository }: RunningArtifact): WatchSettings | undefined =>
      listed.find((entry) => entry.repository === repository);
    const artifacts = [
      ...sourceCharts(application),
      ...(await this.#chartsInGit(instance, application)),
      ...runningImages(application, naming),
    ];
    const distinctArtifacts = [...groupBy(artifacts, (one) => fingerprint(one)).values()].map(([one]) => one);
    const results = distinctArtifacts.map((one) => this.#resultOf(instance, application, one, entryOf(one)));
    this.report.results.push(...(await Promise.all(results)));

    // The images of an Application that an ImageUpdater resource claims are listed there.
    const unwatched = artifacts.filter(
      (one) => !entryOf(one) && (!kindOf(one).settings.isKnownToImageUpdater || updaters.length === 0),
    );
    const annotations = annotationsToWatch(
      metadata,
      instance.legacy,
      listed.map(({ alias }) => alias),
      unwatched,
      this.#series,
    );
    if (Object.keys(annotations).length > 0)
      this.report.suggestions.push({ instance: instance.name, application: keyOf(metadata), annotations });
  }

  addFailure(instance: Instance, application: string, error: unknown): void {
    const nothing = { kind: 'image', image: null, current: null, watched: false, ...NOTHING_KNOWN } as const;
    this.report.results.push({ instance: instance.name, application, ...nothing, ...this.#failure(error) });
  }

  #failure(error: unknown): Verdict {
    const { reason, message } = asFault(error);
    return { reason, message: this.#context.redactor.redact(message) };
  }

  async #chartsInGit(instance: Instance, application: Application): Promise<RunningArtifact[]> {
    const { reader } = this.#sources.editContext(instance, application, EMPTY_RECORD);
    const found = sourceRefsOf(application).map(async ({ source, kind }) => {
      const folder = inRepository('', source.path ?? '');
      const mayNameCharts =
        isInGit(source) && !isRefOnly(source) && kind !== 'Directory' && kind !== 'Plugin';
      if (!mayNameCharts || folder === undefined) return [];
      const extraction = { key: ['charts', folder], from: (files: Files) => chartsInFolder(files, folder) };
      const charts = (await reader?.fromGit(source, extraction)) ?? [];
      if (!isUnread(charts)) return charts;
      this.report.warnings.push(
        `Charts that ${excerpt(withoutLogin(source.repoURL))} names are left out. ${charts.unread}`,
      );
      return [];
    });
    return (await Promise.all(found)).flat();
  }

  async #resultOf(
    instance: Instance,
    application: Application,
    artifact: RunningArtifact,
    entry: WatchSettings | undefined,
  ): Promise<OutdatedResult> {
    const { kind, name, chart, version, range } = artifact;
    const app = applicationSummary(application);
    const result = {
      instance: instance.name,
      application: keyOf(app),
      kind,
      image: name,
      chart,
      current: version.tag ?? formatVersion(version),
      ...NOTHING_KNOWN,
      watched: !!entry,
      message:
        range &&
        `It is asked for by the range "${excerpt(range, 80)}". To watch it, write an exact version there.`,
    };
    if (!seriesOf(kind, version.tag ?? '', [])) return result;
    const { pullSecret, pullSecretCluster } = entry && 'watch' in entry ? entry.watch : {};
    const request = { app, artifact, pullSecret, pullSecretCluster };
    try {
      await instance.access.admit(app);
      const { value } = await this.#catalogs.read(instance.access, request, async (catalog) => {
        const tags = await catalog.tags();
        if (tags.length === 0)
          throw new Fault('no-tags', `${kindOf(artifact).display.addressOf(artifact)} has no versions.`);
        const releases = await newestReleases(catalog, artifact);
        const access = this.#reviews?.accessFor(instance, application);
        const review =
          access && chart && releases.size && kindOf(artifact).review?.({ app: application, chart }, access);
        return review
          ? {
              ...releases,
              ...(await checkUpdates(review, result.current, Object.values(releases.updates), tags)),
            }
          : releases;
      });
      const { series, message = result.message, ...releases } = value;
      this.#series.set(artifact, series);
      return { ...result, ...releases, message };
    } catch (error) {
      return { ...result, ...this.#failure(error) };
    }
  }
}

const byApplication = (a: OneApplication, b: OneApplication): number =>
  compareText(applicationKey(a), applicationKey(b));

/** Never fails: what cannot be read is a result. `onProgress` hears how many Applications are done, of those listed. */
export async function findOutdated(
  context: Context,
  onProgress: (done: number, listed: number) => void = () => {},
  checksCharts = false,
): Promise<OutdatedReport> {
  const sources = new Sources(context);
  const found = new OutdatedSurvey(context, sources, checksCharts);
  const inTurn = pLimit(APPLICATIONS_AT_ONCE);
  const tasks: Promise<void>[] = [];
  let done = 0;

  async function examine(instance: Instance, application: Application): Promise<void> {
    const key = keyOf(application.metadata);
    await found.add(instance, application).catch((error: unknown) => found.addFailure(instance, key, error));
    onProgress(++done, tasks.length);
  }

  async function list(instance: Instance): Promise<void> {
    for await (const application of instance.argocd.listApplications())
      tasks.push(inTurn(examine, instance, application));
    for (const { app, fault } of unreadableIn(instance, context.clock.now()))
      found.addFailure(instance, keyOf(app), fault);
  }

  await Promise.all(
    context
      .openInstances()
      .map((instance) => list(instance).catch((error: unknown) => found.addFailure(instance, '', error))),
  );
  await Promise.all(tasks).finally(() => sources.close());
  const { results, suggestions, warnings } = found.report;
  return {
    results: results.sort(byApplication),
    suggestions: suggestions.sort(byApplication),
    warnings: unique(warnings).sort(),
  };
}
