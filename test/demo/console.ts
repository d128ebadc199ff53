import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { paint, print } from '../../cli/terminal.ts';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { SECOND } from '../../lib/core/model/duration.ts';
import { onCleanUp } from '../support/processes.ts';
import { commandLine } from '../support/world.ts';
import { playShop } from './shop.ts';

/** Leaves the real `tagwire serve` running on a small fleet, until it is interrupted. */
export async function demonstrateConsole() {
  const token = randomBytes(16).toString('hex');
  const tagwire = commandLine({}, { DEMO_TOKEN: token });
  const stateFolder = new StateFolder(join(tagwire.folder, '.tagwire'));
  const { settings, fleet, clock } = await playShop((clock) => createLocalStore(stateFolder, clock), {
    withRelease: true,
  });
  const grants = [{ who: 'token:demo', can: ['view', 'operate', 'approve'] }];
  tagwire.configure({
    ...settings,
    sweep: { interval: '15s' },
    access: { tokens: { demo: 'env:DEMO_TOKEN' }, grants },
  });
  const server = await tagwire.serve();
  const argoCd = setInterval(() => {
    clock.advance(Date.now() - clock.now());
    fleet.reconcile();
  }, 4 * SECOND);
  onCleanUp(() => clearInterval(argoCd));

  const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  print(
    '',
    `${paint('bold', 'The console')}  ${server.url}/`,
    `${paint('bold', 'Its token')}    ${token}`,
    '',
    'Seven services run in dev, staging and production. The Applications are files, and the demo',
    "writes their status in Argo CD's place. Things to try:",
    '',
    '  - Approve shop 1.4.0 for production, and see it roll out.',
    '  - Approve the release checkout, and see checkout-api go before checkout-web.',
    '  - Open mailer in staging, and see the values of its verification.',
    '  - Roll cart back in dev, where 2.1.0 has failed.',
    '  - Unpin billing in production.',
    '',
    'In another terminal, the commands go through it too:',
    '',
    `  export TAGWIRE_SERVER=${server.url} TAGWIRE_TOKEN=${token}`,
    '  node dist/cli/tagwire.js status',
    '',
    'Press Ctrl-C to end the demo.',
  );
  await Promise.race([interrupted, server.ended]);
}
