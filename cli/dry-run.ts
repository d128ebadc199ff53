import type { StoreContext } from '../lib/flows/context.ts';
import { OneShot } from '../lib/runtime/local/one-shot.ts';
import { createServices } from '../lib/runtime/services.ts';
import { openFleetSession, type CommonOptions } from './options.ts';
import { progress } from './terminal.ts';

/** For a command that reads the Applications and the registries afresh, and writes nothing. `stored` is the store as it is. */
export async function openDryRun(options: CommonOptions): Promise<{ run: OneShot; stored: StoreContext }> {
  const { config, platform, openStore } = openFleetSession(options);
  const stored = await openStore('read');
  const services = createServices({ ...config, dryRun: true }, platform);
  return { run: new OneShot(services, stored.store, platform.clock, progress), stored };
}
