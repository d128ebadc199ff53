import { isArtifactNamed } from '../lib/core/artifacts/index.ts';
import { judgeWait, overallWait, type WaitedWatch, type WaitFor } from '../lib/core/live/wait.ts';
import { signalBefore, WRAP_UP_MS } from '../lib/core/model/cancellation.ts';
import { chartKey, parseChartUrl, parseChartVersion } from '../lib/core/model/chart.ts';
import { unique } from '../lib/core/model/collections.ts';
import { MINUTE, SECOND } from '../lib/core/model/duration.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import {
  formatImage,
  isImageName,
  parseImage,
  repositoryOf,
  type ImageReference,
} from '../lib/core/model/image.ts';
import type { Clock } from '../lib/core/model/ports/platform.ts';
import type { Result } from '../lib/core/model/result.ts';
import { formatDuration, nearest } from '../lib/core/model/words.ts';
import { splitImage } from '../lib/core/settings/image-list.ts';
import type { OneApplication } from '../lib/flows/asked-checks.ts';
import type { Context } from '../lib/flows/context.ts';
import { lookUpVersion } from '../lib/flows/look-up-version.ts';
import { listWatched } from '../lib/flows/watchers.ts';
import { OneShot } from '../lib/runtime/local/one-shot.ts';
import { createServices } from '../lib/runtime/services.ts';
import { pickApplication } from './application-name.ts';
import { openFleetSession, type CommonOptions } from './options.ts';
import { namer } from './results.ts';
import { ServerClient } from './server/client.ts';
import { openServer } from './server/open.ts';
import { storedResultReader } from './server/wait.ts';
import { paint, print, printable, printJson } from './terminal.ts';

export interface WaitOptions extends CommonOptions {
  app?: string[];
  timeout: number;
}

const POLL_EVERY_MS = 2 * SECOND;
// A rollout that takes longer than this is looked at less often.
const [EAGER_FOR_MS, LATER_EVERY_MS] = [2 * MINUTE, 10 * SECOND];

const STYLES = {
  done: 'green',
  waiting: 'cyan',
  hopeless: 'red',
  gated: 'yellow',
  unconcerned: 'dim',
} as const;

const HELD_ELSEWHERE =
  "If the version was rolled back before, the hold is in the deployment's store, which --stack or --state names.";

interface Ending {
  outcome: 'healthy' | 'failed' | 'timeout';
  message: string;
  watches: WaitedWatch[];
}

const failed = (message: string, watches: WaitedWatch[] = []): Ending => ({
  outcome: 'failed',
  message,
  watches,
});

function imageOf(written: string): ImageReference {
  const image = parseImage(written.trim());
  if (image?.tag ?? image?.digest) return image;
  const { image: name, constraint = '' } = splitImage(written.trim());
  const version = parseChartVersion(constraint);
  if (version && (parseChartUrl(name) ?? isImageName(name))) return { name, ...version };
  throw new UsageError(
    `"${written}" is not an image with a version, like registry.example.com/acme/shop:1.4.0.`,
  );
}

/** The name is an image's if some Application watches that image, and else a chart's. */
function repositoryMeant({ naming }: Context, name: string, watched: readonly string[]): string {
  const image = isImageName(name) ? repositoryOf(name, naming) : undefined;
  return image && (watched.includes(image) || !watched.includes(chartKey(name))) ? image : chartKey(name);
}

/** `repository` tells whether the name means an image or a chart. */
const isAbout = ({ naming }: Context, result: Result, name: string, repository: string): boolean =>
  result.image === null ||
  ((result.kind === 'chart') === (repository === chartKey(name)) && isArtifactNamed(result, name, naming));

/** The Applications to look at, or why there are none. */
async function targetsOf(
  context: Context,
  name: string,
  names: readonly string[],
): Promise<{ repository: string; targets: OneApplication[] } | string> {
  const lists = await Promise.all(
    context.openInstances().map(async (instance) =>
      [...(await listWatched(context, instance))].map(([application, repositories]) => ({
        instance: instance.name,
        application,
        repositories,
      })),
    ),
  );
  const all = lists.flat();
  const asked = names.length > 0 ? names.flatMap((one) => pickApplication(all, one, context.config)) : all;
  const watched = unique(asked.flatMap(({ repositories }) => repositories));
  const repository = repositoryMeant(context, name, watched);
  const targets = asked.filter(({ repositories }) => repositories.includes(repository));

  const stranger =
    names.length > 0 &&
    asked.find((one) => !targets.some(({ application }) => application === one.application));
  if (!stranger && targets.length > 0) return { repository, targets };
  const guess = nearest(repository, watched);
  const nobody = stranger ? `${stranger.application} does not watch` : 'No Application watches';
  return `${nobody} ${repository}.${guess && guess !== repository ? ` Did you mean ${guess}?` : ''}`;
}

const lineOf = (nameOf: (result: Result) => string, { result, state, why }: WaitedWatch): string =>
  `${paint(STYLES[state], state)} ${nameOf(result)}${printable(`${result.alias ? ` (${result.alias})` : ''}: ${why}`)}`;

const linesOf = (watches: readonly WaitedWatch[]): string[] => {
  const nameOf = namer(watches.map(({ result }) => result));
  return watches.map((watch) => lineOf(nameOf, watch));
};

/** Each change is a line on stderr, so that the log of a CI job shows it too. */
function showChanges(before: readonly WaitedWatch[], after: readonly WaitedWatch[], elapsedMs: number): void {
  const shown = new Set(linesOf(before));
  for (const line of linesOf(after).filter((one) => !shown.has(one)))
    process.stderr.write(`${formatDuration(elapsedMs).padStart(6)}  ${line}\n`);
}

function endingOf(image: string, watches: WaitedWatch[]): Ending | undefined {
  const overall = overallWait(watches);
  if (overall === 'waiting') return undefined;
  if (overall === 'done') return { outcome: 'healthy', message: `${image} runs and is healthy.`, watches };
  if (watches.some(({ state }) => state === 'hopeless'))
    return failed(`${image} will not become healthy.`, watches);
  return failed(
    `No Application would take ${image} now. To wait through a gate, name the Application with --app.`,
    watches,
  );
}

function timedOut(image: string, watches: WaitedWatch[], { timeout, stack, server }: WaitOptions): Ending {
  const isUnwritten = watches.some(
    ({ state, result }) => state === 'waiting' && result.outcome === 'would-update',
  );
  const advice = isUnwritten
    ? ` Check that the webhook was sent.${(stack ?? server) ? '' : ` ${HELD_ELSEWHERE}`}`
    : '';
  return {
    outcome: 'timeout',
    message: `${image} is not healthy after ${formatDuration(timeout)}.${advice}`,
    watches,
  };
}

async function wait(image: ImageReference, options: WaitOptions): Promise<Ending> {
  const { config, platform, openStore } = openFleetSession(options);
  const { clock } = platform;
  const [startedAt, store, label] = [clock.now(), await openStore(), formatImage(image)];
  const services = createServices({ ...config, dryRun: true }, platform);
  const signal = signalBefore(startedAt + options.timeout + WRAP_UP_MS, clock);
  // Each look starts afresh from the store, which a deployment may be changing.
  const dryRun = (until?: AbortSignal): OneShot =>
    new OneShot({ begin: (invocation) => services.begin({ ...invocation, signal: until }) }, store, clock);

  const { context } = dryRun();
  const watching = await targetsOf(context, image.name, options.app ?? []);
  if (typeof watching === 'string') return failed(watching);
  const { repository, targets } = watching;
  const readResults = async (until?: AbortSignal): Promise<Result[]> =>
    (await dryRun(until).checkApplications(targets))
      .map(({ result }) => result)
      .filter((result) => isAbout(context, result, image.name, repository));

  const results = await readResults();
  const asked = { tag: image.tag, digest: image.digest };
  const watch = results.find((result) => result.image !== null);
  const found = watch && (await lookUpVersion(context, watch, asked));
  if (found?.reason === 'unknown-version') return failed(found.message);
  const wanted = { version: found?.to ?? asked, throughGates: !!options.app };

  return lookUntilEnded(label, { wanted, results, read: readResults, clock, startedAt, signal }, options);
}

async function waitOnServer(
  server: ServerClient,
  image: ImageReference,
  options: WaitOptions,
): Promise<Ending> {
  const { clock } = server.platform;
  const startedAt = clock.now();
  const stored = await storedResultReader(server, image, options);
  if (typeof stored === 'string') return failed(stored);
  const wanted = { version: { tag: image.tag, digest: image.digest }, throughGates: !!options.app };
  const signal = signalBefore(startedAt + options.timeout + WRAP_UP_MS, clock);
  return lookUntilEnded(
    formatImage(image),
    { ...stored, wanted, clock, startedAt, signal },
    { ...options, server: server.url },
  );
}

interface Looking {
  wanted: WaitFor;
  /** Those of the first look. */
  results: Result[];
  read: (signal: AbortSignal) => Promise<Result[]>;
  clock: Clock;
  startedAt: number;
  signal: AbortSignal;
}

async function lookUntilEnded(label: string, looking: Looking, options: WaitOptions): Promise<Ending> {
  const { wanted, read, clock, startedAt, signal } = looking;
  let { results } = looking;
  for (let watches: WaitedWatch[] = []; ;) {
    const before = watches;
    watches = judgeWait(results, wanted, before);
    const [ending, elapsedMs] = [endingOf(label, watches), clock.now() - startedAt];
    if (ending) return ending;
    showChanges(before, watches, elapsedMs);
    await clock.sleep(
      Math.min(
        elapsedMs < EAGER_FOR_MS ? POLL_EVERY_MS : LATER_EVERY_MS,
        Math.max(options.timeout - elapsedMs, 0),
      ),
    );
    if (!signal.aborted) results = await read(signal);
    if (signal.aborted) return timedOut(label, watches, options);
  }
}

export async function waitCommand(written: string, options: WaitOptions): Promise<number> {
  const [image, server] = [imageOf(written), openServer(options)];
  const { outcome, message, watches } = await (server
    ? waitOnServer(server, image, options)
    : wait(image, options));
  if (options.json) {
    const results = watches.map(({ result: { diff: _diff, ...result }, state, why }) => ({
      ...result,
      wait: { state, why },
    }));
    printJson({ outcome, message, results });
  } else print(...linesOf(watches), printable(message));
  return Number(outcome !== 'healthy');
}
