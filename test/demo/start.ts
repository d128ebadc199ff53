import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import { indent, paint, paintDiff, print } from '../../cli/terminal.ts';
import { diffOfFiles } from '../../lib/core/edits/diff.ts';
import { sealEnvironment } from '../support/environment.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { scriptedFleet } from '../support/timeline.ts';
import { startGitServer } from '../support/git-server.ts';
import { cleanUp, eventually } from '../support/processes.ts';
import { pusherTo } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { commandLine, watching } from '../support/world.ts';
import { demonstrateConsole } from './console.ts';
import { startThrowawayRegistry } from './registry.ts';

const IMAGE = 'registry.example.com/acme/shop';

const step = (title: string, text = '') =>
  print('', paint('bold', title), ...(text ? [indent(text.trimEnd())] : []));

const FAULTY = '1.1.0';
const FIXED = '1.1.1';

/** A Prometheus in which a fifth of the faulty version's requests fail, and hardly any of another's. */
const startPrometheus = (running: () => string) =>
  startStandIn(() => {
    const value = [Date.now() / 1000, running() === FAULTY ? '0.2' : '0.002'];
    return { json: { status: 'success', data: { resultType: 'vector', result: [{ value }] } } };
  });

/** Staging is patched, and production is written to git. */
function createFleet(repoURL: string) {
  const fleet = scriptedFleet(SYSTEM_CLOCK);
  fleet.add('staging', `${IMAGE}:1.0.0`, { constraint: '1.x' });
  const settings = { 'write-back-target': 'kustomization' };
  fleet.save(watching('argocd/production', `${IMAGE}:1.0.0`, { constraint: '1.x', repoURL, settings }));
  for (const name of ['staging', 'production']) {
    const app = fleet.read(name);
    app.spec.destination.namespace = name;
    fleet.save(app);
  }
  return fleet;
}

/** The main job on throwaway parts: the real `tagwire serve`, a registry, a git server, and Applications as files. */
async function demonstrate() {
  const [registry, git] = await Promise.all([startThrowawayRegistry(), startGitServer()]);
  const { push } = pusherTo(registry.url);
  await push('acme/shop', '1.0.0');
  const repository = await git.createRepository('deploy.git', {
    'production/kustomization.yaml': `resources:\n  - ../base\nimages:\n  - name: ${IMAGE}\n    newTag: 1.0.0 # tagwire keeps this current\n`,
  });
  const fleet = createFleet(repository.url);
  const prometheus = await startPrometheus(() => fleet.versions('staging')[0]);

  const secret = randomBytes(16).toString('hex');
  const rules = {
    environments: [
      {
        name: 'staging',
        match: { namespaces: ['staging'] },
        defaults: { verify: 'errors', rollback: '15m' },
      },
      { name: 'production', match: { namespaces: ['production'] }, after: 'staging' },
    ],
    verifications: {
      errors: {
        prometheus: { url: prometheus.url },
        query: 'error_ratio{app="{{ .Name }}"}',
        max: 0.01,
        for: '4s',
        interval: '1s',
      },
    },
  };
  const settings = {
    ...rules,
    argocd: [{ directory: fleet.directory }],
    registries: [{ prefix: 'registry.example.com', api_url: registry.url }],
    webhooks: { generic: { secret: 'env:HOOK_SECRET' } },
    sweep: { interval: 'never' },
  };
  const tagwire = commandLine(settings, { HOOK_SECRET: secret });
  const server = await tagwire.serve();

  const logged = (name: string, reason: string, to: string) =>
    eventually(
      () =>
        server
          .logs()
          .find((line) => line.application === `argocd/${name}` && line.reason === reason && line.to === to),
      reason,
      60_000,
    ).catch((error) => {
      throw new Error(server.output.stderr, { cause: error });
    });

  const source = () => stringify({ source: fleet.read('staging').spec.source });
  let before = source();
  /** Waits for that write to staging, and shows it. The demo then syncs it, in Argo CD's place. */
  async function stagingTakes(reason: string, version: string) {
    const { message } = await logged('staging', reason, version);
    const after = source();
    const diff = await diffOfFiles([{ path: 'staging.yaml', before, after }]);
    print(indent(message), indent(paintDiff(diff).trimEnd()));
    before = after;
    fleet.reconcile();
  }

  async function publish(version: string) {
    await push('acme/shop', version);
    await fetch(`${server.url}/webhook/generic`, {
      method: 'POST',
      headers: { authorization: `Bearer ${secret}` },
      body: JSON.stringify({ image: `${IMAGE}:${version}` }),
    });
  }

  step(
    `1. tagwire serve listens on ${server.url}`,
    `The Applications staging and production watch ${IMAGE}:1.x, and run 1.0.0.\nThe demo plays the registry, Argo CD and Prometheus. These are its rules:\n\n${stringify(rules)}`,
  );

  step(`2. ${FAULTY} is pushed, and its webhook has tagwire patch staging`);
  await publish(FAULTY);
  await stagingTakes('newer-version', FAULTY);
  step('3. Production waits', (await logged('production', 'not-promoted', FAULTY)).message);

  step(`4. ${FAULTY} is healthy, but 20% of its requests fail where 1% may, so staging is rolled back`);
  await stagingTakes('rolled-back', '1.0.0');

  step(`5. The fix ${FIXED} is pushed`);
  await publish(FIXED);
  await stagingTakes('newer-version', FIXED);

  step(`6. ${FIXED} passes its verification, and is promoted by a commit`);
  await logged('production', 'newer-version', FIXED);
  print(indent(paintDiff(await repository.git('show', 'main')).trimEnd()));

  await server.stop('SIGTERM');
  step(
    '7. tagwire audit tells the story, newest first',
    (await tagwire.run('audit')).stdout.replaceAll(/^(.{115}).{2,}$/gm, '$1…'),
  );
  step('Next', 'Run "npm start -- --console" to try the console, or follow docs/guides/first-update.md.');
}

const unseal = sealEnvironment();
try {
  await (process.argv.includes('--console') ? demonstrateConsole() : demonstrate());
} finally {
  await cleanUp();
  unseal();
}
