import { signalBefore, WRAP_UP_MS } from '../../lib/core/model/cancellation.ts';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import { formatImage } from '../../lib/core/model/image.ts';
import type { Result } from '../../lib/core/model/result.ts';
import { formatDuration } from '../../lib/core/model/words.ts';
import { judgeWait, overallWait, type WaitedWatch } from '../../lib/core/status/wait.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { imageOf } from '../image-argument.ts';
import { namer } from '../results.ts';
import { openServer } from '../server/open.ts';
import { paint, print, printable, printJson } from '../terminal.ts';
import { lookFromHere } from './from-here.ts';
import type { Look, WaitOptions } from './look.ts';
import { lookThroughServer } from './through-server.ts';

const POLL_EVERY_MS = 2 * SECOND;
// About as long as a deployment takes to look a version up.
const LOOKUP_MS = 500;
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

const lineOf = (nameOf: (result: Result) => string, { result, state, why }: WaitedWatch): string =>
  `${paint(STYLES[state], state)} ${nameOf(result)}${printable(`${result.alias ? ` (${result.alias})` : ''}: ${why}`)}`;

const linesOf = (watches: readonly WaitedWatch[]): string[] => {
  const nameOf = namer(watches.map(({ result }) => result));
  return watches.map((watch) => lineOf(nameOf, watch));
};

/** On stderr, so that the log of a CI job shows it too. */
const showProgress = (line: string, elapsedMs: number): void =>
  void process.stderr.write(`${formatDuration(elapsedMs).padStart(6)}  ${line}\n`);

function showChanges(before: readonly WaitedWatch[], after: readonly WaitedWatch[], elapsedMs: number): void {
  const shown = new Set(linesOf(before));
  for (const line of linesOf(after).filter((one) => !shown.has(one))) showProgress(line, elapsedMs);
}

function endingOf(image: string, watches: WaitedWatch[]): Ending | undefined {
  const overall = overallWait(watches);
  if (overall === 'waiting') return undefined;
  if (overall === 'done') return { outcome: 'healthy', message: `${image} runs and is healthy.`, watches };
  const hopeless = watches.filter(({ state }) => state === 'hopeless');
  if (hopeless.some(({ result }) => result.reason !== 'verification-no-data'))
    return failed(`${image} will not become healthy.`, watches);
  if (hopeless.length > 0) return failed(`${image} runs, but cannot be verified now.`, watches);
  return failed(
    `No Application would take ${image} now. To wait through a gate, name the Application with --app.`,
    watches,
  );
}

function timedOut(
  image: string,
  watches: WaitedWatch[],
  outage: string,
  { timeout, stack, server }: WaitOptions,
): Ending {
  const isUnwritten = watches.some(
    ({ state, result }) => state === 'waiting' && result.outcome === 'would-update',
  );
  const advice = isUnwritten
    ? ` Check that the webhook was sent.${(stack ?? server) ? '' : ` ${HELD_ELSEWHERE}`}`
    : '';
  return {
    outcome: 'timeout',
    message: `${image} is not healthy after ${formatDuration(timeout)}.${outage ? ` ${outage}` : advice}`,
    watches,
  };
}

const isOutage = (error: unknown): error is Fault => error instanceof Fault && error.retryable;

async function lookUntilEnded(label: string, look: Look, options: WaitOptions): Promise<Ending> {
  const clock = SYSTEM_CLOCK;
  const startedAt = clock.now();
  const signal = signalBefore(startedAt + options.timeout + WRAP_UP_MS, clock);
  let [watches, outage]: [WaitedWatch[], string] = [[], ''];
  // The first look is whole, however short the timeout.
  for (let isFirst = true; isFirst || !signal.aborted; isFirst = false) {
    const found = await look(isFirst ? undefined : signal).catch((error: unknown) => {
      if (isOutage(error)) return error;
      throw error;
    });
    const elapsedMs = clock.now() - startedAt;
    if (typeof found === 'string') return failed(found);
    if (!isFirst && signal.aborted) break;
    if (found instanceof Fault) {
      if (found.message !== outage) showProgress(printable(`${found.message} It is tried again.`), elapsedMs);
      outage = found.message;
    } else {
      const before = watches;
      [watches, outage] = [judgeWait(found, !!options.app, before), ''];
      const ending = endingOf(label, watches);
      if (ending) return ending;
      showChanges(before, watches, elapsedMs);
    }
    const isUnseen = Array.isArray(found) && found.some(({ standing }) => standing === 'unseen');
    const everyMs = elapsedMs < EAGER_FOR_MS ? POLL_EVERY_MS : LATER_EVERY_MS;
    await clock.sleep(
      Math.min(isFirst && isUnseen ? LOOKUP_MS : everyMs, Math.max(options.timeout - elapsedMs, 1)),
    );
  }
  return timedOut(label, watches, outage, options);
}

export async function waitCommand(written: string, options: WaitOptions): Promise<number> {
  const [image, server] = [imageOf(written), openServer(options)];
  const look = server ? lookThroughServer(server, image, options) : lookFromHere(image, options);
  const { outcome, message, watches } = await lookUntilEnded(formatImage(image), look, {
    ...options,
    server: server?.url,
  });
  if (options.json) {
    const results = watches.map(({ result, state, why }) => ({
      ...result,
      wait: { state, why },
    }));
    printJson({ outcome, message, results });
  } else print(...linesOf(watches), printable(message));
  return Number(outcome !== 'healthy');
}
