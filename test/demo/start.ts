import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { indent, paint, paintDiff, print } from '../../cli/terminal.ts';
import { diffOfFiles } from '../../lib/core/edits/diff.ts';
import { sealEnvironment } from '../support/environment.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { scriptedFleet } from '../support/timeline.ts';
import { startGitServer } from '../support/git-server.ts';
import { cleanUp, eventually } from '../support/processes.ts';
import { pusherTo } from '../support/registry.ts';
import { commandLine, watching } from '../support/world.ts';
import { demonstrateConsole } from './console.ts';
import { startThrowawayRegistry } from './registry.ts';

const IMAGE = 'registry.example.com/acme/shop';

const step = (title: string, text = '') =>
  print('', paint('bold', title), ...(text ? [indent(text.trimEnd())] : []));

/** The main job on throwaway parts: the real `tagwire serve`, a registry, a git server, and Applications as files. */
async function demonstrate() {
  const [registry, git] = await Promise.all([startThrowawayRegistry(), startGitServer()]);
  const { push } = pusherTo(registry.url);
  await push('acme/shop', '1.0.0');
  const repository = await git.createRepository('deploy.git', {
    'production/kustomization.yaml': `resources:\n  - ../base\nimages:\n  - name: ${IMAGE}\n    newTag: 1.0.0 # tagwire keeps this current\n`,
  });

  const fleet = scriptedFleet(SYSTEM_CLOCK);
  fleet.add('staging', `${IMAGE}:1.0.0`, { constraint: '1.x' });
  const annotations = { 'write-back-target': 'kustomization', 'promote-from': 'staging' };
  fleet.save(
    watching('argocd/production', `${IMAGE}:1.0.0`, {
      constraint: '1.x',
      repoURL: repository.url,
      settings: annotations,
    }),
  );
  const staging = () => readFileSync(join(fleet.directory, 'staging.yaml'), 'utf8');
  const before = staging();

  const secret = randomBytes(16).toString('hex');
  const settings = {
    argocd: [{ directory: fleet.directory }],
    registries: [{ prefix: 'registry.example.com', api_url: registry.url }],
    webhooks: { generic: { secret: 'env:HOOK_SECRET' } },
    sweep: { interval: 'never' },
  };
  const tagwire = commandLine(settings, { HOOK_SECRET: secret });
  const server = await tagwire.serve();
  step(
    `1. tagwire serve listens on ${server.url}`,
    `Two Applications watch ${IMAGE}:1.x, and are on 1.0.0.\nargocd/production has the annotation tagwire/promote-from: staging.`,
  );
  const logged = (application, reason) =>
    eventually(
      () => server.logs().find((line) => line.application === application && line.reason === reason),
      reason,
      60_000,
    ).catch((error) => {
      throw new Error(server.output.stderr, { cause: error });
    });

  step('2. Push 1.1.0 to a throwaway registry', await push('acme/shop', '1.1.0'));

  const body = JSON.stringify({ image: `${IMAGE}:1.1.0` });
  const { status } = await fetch(`${server.url}/webhook/generic`, {
    method: 'POST',
    headers: { authorization: `Bearer ${secret}` },
    body,
  });
  step('3. Send the webhook', `POST /webhook/generic ${body}\n${status}`);
  await logged('argocd/staging', 'newer-version');
  step(
    '4. The Application argocd/staging was patched',
    paintDiff(await diffOfFiles([{ path: 'staging.yaml', before, after: staging() }])),
  );
  step('5. argocd/production waits', (await logged('argocd/production', 'not-promoted')).message);

  fleet.reconcile();
  step(
    '6. Staging turns healthy on 1.1.0',
    "The demo writes its status in Argo CD's place. tagwire notices within 15 seconds.",
  );
  await logged('argocd/production', 'newer-version');
  step('7. argocd/production got a commit', paintDiff(await repository.git('show', 'main')));
  await server.stop('SIGTERM');
  step('8. tagwire sweep finds nothing left to do', (await tagwire.run('sweep')).stdout);
}

const unseal = sealEnvironment();
try {
  await (process.argv.includes('--console') ? demonstrateConsole() : demonstrate());
} finally {
  await cleanUp();
  unseal();
}
