import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { pusherTo } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { giveOrderTo } from '../support/stored.ts';
import { scriptedClock, scriptedFleet, timeline } from '../support/timeline.ts';
import { startThrowawayRegistry } from './registry.ts';

const FIRST_VERSIONS = { shop: '1.3.2', cart: '2.0.4', search: '3.0.4', billing: '4.1.0', mailer: '0.8.0' };
const ENVIRONMENTS = [
  { name: 'dev', match: { namespaces: ['dev'] } },
  { name: 'staging', match: { namespaces: ['staging'] }, after: 'dev', defaults: { verify: 'errors' } },
  { name: 'production', match: { namespaces: ['production'] }, after: 'staging', require: { soak: '1h' } },
];
const REGIONS = ['eu', 'us', 'ap'];
/** By Application: its annotations beside the image list. */
const SETTINGS = {
  'shop-production': { approval: 'minor' },
  'checkout-api-production': { release: 'checkout', approval: 'minor' },
  'checkout-web-production': { release: 'checkout', 'release-order': '1' },
};
const RELEASE_MEMBERS = { 'checkout-api': '5.2.0', 'checkout-web': '7.0.1' };

export const imageOf = (service: string) => `registry.example.com/acme/${service}`;

/** Search runs in three regions. */
function addService(fleet, service: string, version: string) {
  for (const { name: environment } of ENVIRONMENTS) {
    const regions = service === 'search' && environment === 'production' ? REGIONS : [undefined];
    for (const region of regions) {
      const name = [service, environment, region].filter(Boolean).join('-');
      const settings = SETTINGS[name] ?? {};
      fleet.add(name, `${imageOf(service)}:${version}`, { constraint: `${version[0]}.x`, settings });
      const app = fleet.read(name);
      app.spec.destination = region ? { name: `prod-${region}` } : app.spec.destination;
      app.spec.destination.namespace = environment;
      fleet.save(app);
    }
  }
}

/** A Prometheus whose every query gives a low rate of errors. */
function startCalmPrometheus() {
  let asked = 0;
  return startStandIn(() => {
    const value = [Date.now() / 1000, (0.004 + 0.002 * Math.sin(1.7 * asked++)).toFixed(4)];
    return { json: { status: 'success', data: { resultType: 'vector', result: [{ value }] } } };
  });
}

/**
 * Five services in three environments, with the last five hours played through by the real flows. In the end shop
 * waits for approval, cart has failed in dev, search soaks, billing is pinned and mailer is being verified.
 * `withRelease` adds two services that go to production as the release checkout, which waits for approval.
 */
export async function playShop(openStore?: (clock) => object, { withRelease = false } = {}) {
  const [registry, prometheus] = await Promise.all([startThrowawayRegistry(), startCalmPrometheus()]);
  const clock = scriptedClock(Date.now() - 5 * HOUR);
  const fleet = scriptedFleet(clock);
  const settings = {
    argocd: [{ directory: fleet.directory }],
    registries: [{ prefix: 'registry.example.com', api_url: registry.url }],
    environments: ENVIRONMENTS,
    verifications: {
      errors: {
        prometheus: { url: prometheus.url },
        query: 'error_ratio{app="{{ .Name }}"}',
        max: 0.01,
        for: '20m',
        interval: '2m',
      },
    },
  };
  const { push } = pusherTo(registry.url);
  for (const [service, version] of Object.entries({
    ...FIRST_VERSIONS,
    ...(withRelease && RELEASE_MEMBERS),
  })) {
    await push(`acme/${service}`, version);
    addService(fleet, service, version);
  }
  const flows = timeline(settings, { clock, store: openStore?.(clock), between: () => fleet.reconcile() });
  async function release(service: string, version: string, thenMs: number) {
    await push(`acme/${service}`, version);
    await flows.push(`${imageOf(service)}:${version}`);
    await flows.run(thenMs);
  }

  await flows.sweep();
  await release('shop', '1.3.3', 70 * MINUTE);
  const pin = { application: 'argocd/billing-production', version: '4.1.0', actor: 'sre@example.com' };
  await giveOrderTo(flows.begin(), 'pin', { ...pin, note: 'No changes while the invoices run' });
  if (withRelease) {
    await release('checkout-api', '5.3.0', 0);
    await release('checkout-web', '7.1.0', 0);
  }
  await release('billing', '4.2.0', 100 * MINUTE);
  await push('acme/shop', '2.0.0-rc.1');
  await release('shop', '1.4.0', 100 * MINUTE);
  await release('search', '3.1.0', 15 * MINUTE);
  await release('mailer', '0.8.1', 5 * MINUTE);
  fleet.healthOf.set(`${imageOf('cart')}:2.1.0`, 'Degraded');
  await release('cart', '2.1.0', 9 * MINUTE);
  await flows.sweep();
  return { ...flows, settings, fleet, release, upload: push };
}
