import type { ApplicationSummary } from '../application.ts';
import type { PrometheusServer } from '../verification.ts';

export interface PrometheusRequest {
  /** Under `/api/v1/`. */
  path: 'query' | 'alerts' | 'rules';
  parameters?: Record<string, string>;
}

/** For one batch: equal requests are made once. */
export interface Prometheus {
  /** The `data` of the answer. The Application tells in which cluster a `service` is. */
  ask(server: PrometheusServer, app: ApplicationSummary, request: PrometheusRequest): Promise<unknown>;
}
