import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { pusherTo } from '../support/registry.ts';
import { giveOrderTo } from '../support/stored.ts';
import { scriptedClock, scriptedFleet, timeline } from '../support/timeline.ts';
import { startThrowawayRegistry } from './registry.ts';

const FIRST_VERSIONS = { shop: '1.3.2', cart: '2.0.4', search: '3.0.4', billing: '4.1.0', mailer: '0.8.0' };
const STAGES = {
  dev: {},
  staging: { 'promote-from': 'dev' },
  production: { 'promote-from': 'staging', soak: '1h' },
};

export const imageOf = (service: string) => `registry.example.com/acme/${service}`;

function addService(fleet, service: string, version: string) {
  for (const [environment, annotations] of Object.entries<any>(STAGES)) {
    const name = `${service}-${environment}`;
    const upstream = annotations['promote-from'];
    const settings = {
      ...annotations,
      ...(upstream && { 'promote-from': `${service}-${upstream}` }),
      ...(name === 'shop-production' && { approval: 'minor' }),
    };
    fleet.add(name, `${imageOf(service)}:${version}`, { constraint: `${version[0]}.x`, settings });
    const app = fleet.read(name);
    app.spec.destination.namespace = environment;
    fleet.save(app);
  }
}

/**
 * Five services in three environments, with the last five hours played through by the real flows. In the end shop
 * waits for approval, cart has failed in dev, search soaks, billing is pinned and mailer is up to date.
 */
export async function playShop(openStore?: (clock) => object) {
  const registry = await startThrowawayRegistry();
  const clock = scriptedClock(Date.now() - 5 * HOUR);
  const fleet = scriptedFleet(clock);
  const settings = {
    argocd: [{ directory: fleet.directory }],
    registries: [{ prefix: 'registry.example.com', api_url: registry.url }],
  };
  const { push } = pusherTo(registry.url);
  for (const [service, version] of Object.entries(FIRST_VERSIONS)) {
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
  await release('billing', '4.2.0', 100 * MINUTE);
  await push('acme/shop', '2.0.0-rc.1');
  await release('shop', '1.4.0', 105 * MINUTE);
  await release('search', '3.1.0', 15 * MINUTE);
  fleet.healthOf.set(`${imageOf('cart')}:2.1.0`, 'Degraded');
  await release('cart', '2.1.0', 9 * MINUTE);
  await flows.sweep();
  return { ...flows, settings, fleet, release, upload: push };
}
