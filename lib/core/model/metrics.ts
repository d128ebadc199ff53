import type { Outcome } from './reasons/meaning.ts';

/** A metric, with its names in `serve` and in CloudWatch. */
export type MetricDefinition = { prometheus: string; help: string } & (
  | { kind: 'counter'; cloudWatch: string }
  /** Counted by one label. In CloudWatch each value of the label is a metric of its own. */
  | { kind: 'labelled'; label: string; cloudWatch: Record<string, string> }
  /** Prometheus gets the time of the last one, and CloudWatch their number. */
  | { kind: 'heartbeat'; cloudWatch: string }
  /** Recorded in milliseconds. Prometheus gets seconds, in these buckets. In CloudWatch, `label` is a dimension. */
  | { kind: 'duration'; cloudWatch: string; buckets: number[]; label?: string }
);

/** An entry here is all that a new metric needs: `metrics` then has a method of its name. */
export const METRICS = {
  outcome: {
    kind: 'labelled',
    help: 'Results, by outcome.',
    prometheus: 'tagwire_outcomes_total',
    label: 'outcome',
    cloudWatch: {
      updated: 'Updated',
      'would-update': 'WouldUpdate',
      unchanged: 'Unchanged',
      skipped: 'Skipped',
      failed: 'Failed',
    } satisfies Record<Outcome, string>,
  },
  registryRequest: {
    kind: 'counter',
    help: 'Requests to registries and their token realms.',
    prometheus: 'tagwire_registry_requests_total',
    cloudWatch: 'RegistryRequests',
  },
  sweepSucceeded: {
    kind: 'heartbeat',
    help: 'When a sweep last succeeded.',
    prometheus: 'tagwire_last_sweep_timestamp_seconds',
    cloudWatch: 'SweepsSucceeded',
  },
  pushToWrite: {
    kind: 'duration',
    help: 'From a webhook to its commit or patch.',
    prometheus: 'tagwire_push_to_write_seconds',
    buckets: [0.5, 1, 2, 5, 10, 30, 60, 300],
    cloudWatch: 'PushToWrite',
  },
  pushToHealthy: {
    kind: 'duration',
    help: 'From a webhook until its version runs and is healthy.',
    prometheus: 'tagwire_push_to_healthy_seconds',
    buckets: [10, 30, 60, 120, 300, 600, 1800],
    cloudWatch: 'PushToHealthy',
  },
  leadTime: {
    kind: 'duration',
    help: 'From a commit until it first runs and is healthy in an environment.',
    prometheus: 'tagwire_lead_time_seconds',
    buckets: [600, 1800, 3600, 14_400, 86_400, 259_200, 604_800, 2_592_000],
    label: 'environment',
    cloudWatch: 'LeadTime',
  },
  rolloutFailed: {
    kind: 'counter',
    help: 'Versions that tagwire wrote, and that failed, had no effect or got stuck.',
    prometheus: 'tagwire_rollouts_failed_total',
    cloudWatch: 'RolloutsFailed',
  },
  rollback: {
    kind: 'counter',
    help: 'Rollbacks that were written.',
    prometheus: 'tagwire_rollbacks_total',
    cloudWatch: 'Rollbacks',
  },
  hold: {
    kind: 'counter',
    help: 'Versions that were put on hold.',
    prometheus: 'tagwire_holds_total',
    cloudWatch: 'Holds',
  },
  stateLost: {
    kind: 'counter',
    help: 'Checks that wrote nothing, since the store is not the one that the deployment had.',
    prometheus: 'tagwire_state_lost_total',
    cloudWatch: 'StateLost',
  },
} satisfies Record<string, MetricDefinition>;

type RecorderOf<Definition extends MetricDefinition> = {
  counter: () => void;
  labelled: (value: keyof Definition['cloudWatch']) => void;
  heartbeat: () => void;
  duration: Definition extends { label: string } ? (ms: number, label: string) => void : (ms: number) => void;
}[Definition['kind']];

export type Metrics = { [Name in keyof typeof METRICS]: RecorderOf<(typeof METRICS)[Name]> };

export type MetricRecorder = (value: never, label: string) => void;

/** Gives each metric the recorder that a backend makes for it. */
export function createMetrics(recorderOf: (definition: MetricDefinition) => MetricRecorder): Metrics {
  const recorders = Object.entries(METRICS).map(([name, definition]) => [name, recorderOf(definition)]);
  return Object.fromEntries(recorders) as Metrics;
}

/** Its dimension `service` is the stack's name. */
export const CLOUDWATCH_NAMESPACE = 'tagwire';
