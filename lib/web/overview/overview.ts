import type { Config } from '../../config/schema.ts';
import { kindOf } from '../../core/artifacts/index.ts';
import { groupBy, once, oncePer, unique, type NonEmpty } from '../../core/model/collections.ts';
import { minuteOf } from '../../core/model/duration.ts';
import { formatVersion } from '../../core/model/image.ts';
import { approvalsAskedFor } from '../../core/model/waits.ts';
import { applicationKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { outcomeOf, versionInTarget } from '../../core/status/outcome.ts';
import type { Exchange } from '../context.ts';
import { clusterAndNamespace, columnsOf, type Columns } from './columns.ts';
import { nextStepsOf, type NextStep, type StepFacts } from './next-step.ts';
import { chainsAmong, type ChainOf } from './promotion-chain.ts';
import { worstFirst, healthOf, standingOf, STANDINGS, type Tone } from './standing.ts';

// A change of one status makes a new overview, in which the others keep their steps.
const knownSteps = new WeakMap<WatchStatus, { minute: number; outrunBy?: string; steps: NextStep[] }>();

function stepsOfStatus(status: WatchStatus, now: number, outrunBy: string | undefined): NextStep[] {
  const [minute, known] = [minuteOf(now), knownSteps.get(status)];
  if (known?.minute === minute && known.outrunBy === outrunBy) return known.steps;
  const steps = nextStepsOf({ status, now, outrunBy });
  knownSteps.set(status, { minute, outrunBy, steps });
  return steps;
}

/** What the console says of each watch that a reader may view. It needs the statuses alone. */
export class Overview {
  readonly columns: Columns;
  readonly #chainOf: ChainOf;
  readonly #now: number;
  readonly #steps = oncePer((status: WatchStatus) =>
    stepsOfStatus(status, this.#now, this.#chainOf(status).outrunBy(status)),
  );
  readonly #texts = oncePer((status: WatchStatus) => this.#searchText(status));
  readonly #byApplication: () => Map<string, NonEmpty<WatchStatus>>;

  constructor(statuses: readonly WatchStatus[], { environments }: Config, now: number) {
    this.#chainOf = chainsAmong(statuses);
    this.#now = now;
    this.#byApplication = once(() => groupBy(statuses, applicationKey));
    this.columns = columnsOf(statuses, environments, this.#chainOf);
  }

  stepsOf(watch: Pick<StepFacts, 'status' | 'record' | 'pause'>, now: number): NextStep[] {
    return nextStepsOf({ ...watch, now, outrunBy: this.#chainOf(watch.status).outrunBy(watch.status) });
  }

  /** By its status alone. */
  stepOf(status: WatchStatus): NextStep | undefined {
    return this.#steps(status)[0];
  }

  toneOf(status: WatchStatus): Tone {
    return this.stepOf(status)?.tone ?? 'good';
  }

  /** The worst first. */
  sorted(statuses: readonly WatchStatus[]): WatchStatus[] {
    return [...groupBy(statuses, (status) => this.toneOf(status))]
      .sort(([a], [b]) => worstFirst(a, b))
      .flatMap(([, some]) => some);
  }

  /** Of an event: the one that it happened in, or else the column that its Application has now. */
  environmentOf(about: WatchStatus): string | undefined {
    const [present] = this.#byApplication().get(applicationKey(about)) ?? [];
    return about.environment ?? (present && this.columns.of(present));
  }

  hasWords(status: WatchStatus, words: readonly string[]): boolean {
    return words.every((word) => this.#texts(status).includes(word));
  }

  /** What the pages show of it, and its codes. A version that it has left is not among them. */
  #searchText(status: WatchStatus): string {
    const { instance, application, alias, artifact, update, rollout, waits } = status;
    const parts = this.#steps(status).flatMap((step) => step.parts);
    const versions = [
      versionInTarget(status),
      update?.to,
      ...approvalsAskedFor(waits).map(({ version }) => version),
      ...parts,
    ];
    const tags = [
      ...rollout.versions,
      ...versions.flatMap((one) => (typeof one === 'object' ? formatVersion(one) : [])),
    ];
    const { outcome, reason } = outcomeOf(status);
    return [
      `${instance}:${application}`,
      alias,
      artifact && kindOf(artifact).display.label,
      artifact && kindOf(artifact).display.addressOf(artifact),
      artifact?.chart?.url,
      artifact?.name,
      ...unique(tags).map((tag) => `${artifact?.name}:${tag}`),
      ...parts.filter((part) => typeof part === 'string'),
      this.columns.of(status),
      clusterAndNamespace(status),
      healthOf(rollout)[1],
      STANDINGS[standingOf(this.toneOf(status))],
      outcome,
      reason,
      rollout.state,
    ]
      .join(' ')
      .toLowerCase();
  }
}

const overviews = new WeakMap<object, { minute: number; overview: Overview }>();

/** It is kept while the statuses stay the same, but for a minute at most, since some standings depend on the time. */
export function overviewOf({ env: { context }, var: { fleet } }: Exchange): Overview {
  const now = context.clock.now();
  const [minute, known] = [minuteOf(now), overviews.get(fleet.statuses)];
  if (known?.minute === minute) return known.overview;
  const overview = new Overview(fleet.statuses, context.config, now);
  overviews.set(fleet.statuses, { minute, overview });
  return overview;
}
