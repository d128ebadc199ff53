import { unique } from '../lib/core/model/collections.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import type { Result } from '../lib/core/model/result.ts';
import { resultOfReport } from '../lib/core/status/result.ts';
import { leaveWork } from '../lib/runtime/local/left-work.ts';
import { OneShot } from '../lib/runtime/local/one-shot.ts';
import { createServices } from '../lib/runtime/services.ts';
import { findApplication } from './application-name.ts';
import { openFleetSession, type CommonOptions } from './options.ts';
import { openOwnStore } from './own-store.ts';
import { exitCodeOf, resultLines, tally, withRemedy } from './results.ts';
import { orderOnServer } from './server/commands.ts';
import { openServer } from './server/open.ts';
import { paintDiff, print, printable, printJson, progress } from './terminal.ts';

export interface SweepOptions extends CommonOptions {
  dryRun?: boolean;
  app?: string;
}

const NOTHING_WATCHED =
  'Nothing is watched. Give an Application the annotation tagwire/image-list, such as "app=registry.example.com/shop:1.x", or check the instance\'s namespace, applicationNamespaces and selector. "tagwire outdated" prints the annotations for what runs.';

export function sweepLines(results: readonly Result[], dryRun: boolean): string[] {
  if (results.length === 0) return [NOTHING_WATCHED];
  const diffs = unique(results.flatMap((result) => result.diff ?? []));
  const links = unique(
    results.flatMap(({ outcome, url, commit }) => (outcome === 'updated' && (url ?? commit)) || []),
  );
  return [
    ...diffs.flatMap((diff) => [paintDiff(diff), '']),
    ...resultLines(results),
    '',
    ...links.map((link) => `Pushed ${printable(link)}`),
    `${tally(results)}${dryRun ? '. A dry run: nothing was written.' : ''}`,
  ];
}

export async function sweepCommand(options: SweepOptions): Promise<number> {
  if (options.dryRun && options.server)
    throw new UsageError('A dry run reads the cluster and the registries from here. Leave out --server.');
  const server = options.dryRun ? undefined : openServer(options);
  if (server) return orderOnServer(server, 'sweep', { name: options.app }, options);
  const session = openFleetSession(options);
  const { config, platform, stateFolder } = session;
  const dryRun = config.dryRun || !!options.dryRun;
  const run = new OneShot(
    createServices({ ...config, dryRun }, platform),
    (await (dryRun ? session.openStore('read') : openOwnStore(session, options))).store,
    platform.clock,
    progress,
  );
  const reports = await (options.app === undefined
    ? run.sweep()
    : run.checkApplications(await findApplication(run.context, options.app)));
  if (!dryRun && !options.stack) await leaveWork(run.context, reports);
  const results = reports.map(resultOfReport);
  progress('');
  if (options.json) printJson({ results: results.map(withRemedy) });
  else print(...sweepLines(results, dryRun));
  if (!dryRun) stateFolder.tidy(platform.clock.now());
  return exitCodeOf(results);
}
