import { Metrics as Powertools, MetricUnit } from '@aws-lambda-powertools/metrics';
import { CLOUDWATCH_NAMESPACE, createMetrics, type Metrics } from '../../core/model/metrics.ts';

export interface CloudWatchMetrics extends Metrics {
  /** Writes what was recorded since the last time. */
  publish(): void;
}

/** Metrics in CloudWatch's embedded format: lines of the log, so that they cost no request and need no permission. */
export function createCloudWatchMetrics(stack: string): CloudWatchMetrics {
  const powertools = new Powertools({ namespace: CLOUDWATCH_NAMESPACE, serviceName: stack });
  // Summed here, since Powertools would write a line for every hundred of a sweep's thousands of outcomes.
  const counts = new Map<string, number>();
  const count = (name: string): void => void counts.set(name, (counts.get(name) ?? 0) + 1);
  const metrics = createMetrics((definition) => {
    const { kind, cloudWatch } = definition;
    if (kind === 'labelled') return (value: string) => count(cloudWatch[value] ?? value);
    if (kind === 'duration' && definition.label) {
      const { label } = definition;
      return (ms: number, value: string) => {
        const single = powertools.singleMetric();
        single.addDimension(label, value);
        single.addMetric(cloudWatch, MetricUnit.Milliseconds, ms);
      };
    }
    if (kind === 'duration')
      return (ms: number) => powertools.addMetric(cloudWatch, MetricUnit.Milliseconds, ms);
    return () => count(cloudWatch);
  });
  return {
    ...metrics,
    publish() {
      for (const [name, total] of counts) powertools.addMetric(name, MetricUnit.Count, total);
      counts.clear();
      if (powertools.hasStoredMetrics()) powertools.publishStoredMetrics();
    },
  };
}
