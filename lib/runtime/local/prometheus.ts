import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { SECOND } from '../../core/model/duration.ts';
import { createMetrics, type Metrics } from '../../core/model/metrics.ts';
import type { Clock } from '../../core/model/ports/platform.ts';

export interface PrometheusMetrics extends Metrics {
  /** In Prometheus's text format. */
  render(): Promise<string>;
}

export function createPrometheusMetrics(clock: Clock): PrometheusMetrics {
  const registry = new Registry();
  const metrics = createMetrics((definition) => {
    const options = { name: definition.prometheus, help: definition.help, registers: [registry] };
    switch (definition.kind) {
      case 'counter': {
        const counter = new Counter(options);
        return () => counter.inc();
      }
      case 'labelled': {
        const counter = new Counter({ ...options, labelNames: [definition.label] });
        // A series that starts at zero lets rate() see its first increase.
        for (const value of Object.keys(definition.cloudWatch)) counter.labels(value).inc(0);
        return (value: string) => counter.labels(value).inc();
      }
      case 'heartbeat': {
        const gauge = new Gauge(options);
        return () => gauge.set(Math.floor(clock.now() / SECOND));
      }
      case 'duration': {
        const { buckets, label } = definition;
        const histogram = new Histogram({ ...options, buckets, labelNames: label ? [label] : [] });
        return (ms: number, value: string) => histogram.observe(label ? { [label]: value } : {}, ms / SECOND);
      }
    }
  });
  return { ...metrics, render: () => registry.metrics() };
}
