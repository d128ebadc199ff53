import { createHash } from 'node:crypto';
import { HOUR } from '../../lib/core/model/duration.ts';
import { statusOf } from './stored.ts';

export const CLUSTERS = [
  'dev',
  'staging',
  ...['ap', 'eu', 'sa', 'uk', 'us'].flatMap((region) => [1, 2].map((n) => `prod-${region}-${n}`)),
];
export const longTag = (seed: string) => createHash('sha1').update(seed).digest('hex');

/** The statuses of 25 services in 12 clusters, with tags of 40 hex digits. The last service fails in the last cluster. */
export function largeFleet(now: number, environmentOf = (_cluster: string): string | undefined => undefined) {
  return Array.from({ length: 25 }, (_, index) => `service-${index + 1}`).flatMap((service) =>
    CLUSTERS.map((cluster) =>
      statusOf(`argocd/${service}-${cluster}`, `up-to-date ${longTag(service)}`, {
        image: `123456789012.dkr.ecr.eu-west-1.amazonaws.com/acme/${service}`,
        at: now - HOUR,
        state: service === 'service-25' && cluster === CLUSTERS.at(-1) ? 'failed' : 'healthy',
        environment: environmentOf(cluster),
        placement: { labels: {}, destination: { name: cluster, namespace: service } },
      }),
    ),
  );
}
