import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { createDynamoStore } from '../../lib/adapters/store/dynamodb.ts';
import { decided } from '../../lib/core/model/decision.ts';
import { watchKey } from '../../lib/core/model/watch-id.ts';
import { recordIdOfStatus } from '../../lib/core/model/watch-status.ts';
import { orderEvent } from '../../lib/core/status/order-events.ts';
import { telling, writeEvents } from '../../lib/core/status/events.ts';
import { migrate } from '../../lib/flows/migrate/migrate.ts';
import { appendEvents } from '../../lib/flows/store/journal.ts';
import { LEDGER } from '../../lib/flows/store/partitions.ts';
import { noteChangedStatuses } from '../../lib/flows/store/statuses.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { httpApiEvent, startSandbox } from '../support/stack-lambda.ts';
import { copyCheckout, npm, unpack, writeConfig } from '../support/stack-package.ts';
import { putStatuses, statusOf, storeContextOf } from '../support/stored.ts';
import { startFastAws } from './aws-stand-in.ts';
import { atMost, median, report, timed } from './figures.ts';

const TOKENS = { everything: 'a-token-for-everything', team: 'a-token-for-one-team' };
const STAGES = ['dev', 'test', 'staging', 'production'];
const ROUNDS = 15;
const PAGES = [
  ['Releases', '/'],
  ['Releases, for one team', '/', 'team'],
  ['Releases, searched', '/?q=service'],
  ['Releases, after a change', '/', 'everything', true],
  ['Releases, for one team after a change', '/', 'team', true],
  ['An Application', '/application?name=team-1/service-1-dev'],
  ['Approvals', '/approvals'],
  ['Activity', '/activity'],
  ['Activity, for one team', '/activity', 'team'],
  ['A page of the audit export', '/api/audit'],
] as const;

/** Services in four stages each. Every fourth waits for approval in production. */
function watchAt(index: number, at: number) {
  const [service, stage] = [Math.floor(index / 4), index % 4];
  const isWaiting = stage === 3 && service % 4 === 0;
  const version = { tag: '1.2.0' };
  const promotion = stage > 0 ? { from: [{ name: `service-${service}-${STAGES[stage - 1]}` }] } : undefined;
  const status = statusOf(
    `team-${service % 2}/service-${service}-${STAGES[stage]}`,
    isWaiting ? 'awaiting-approval 1.1.0 1.2.0' : 'up-to-date 1.1.0',
    {
      at,
      image: `registry.test/service-${service}`,
      placement: { destination: { namespace: STAGES[stage] }, labels: {} },
      waits: isWaiting ? [{ gate: 'approval', version, size: 'minor', needed: 1, approvers: [] }] : [],
      basis: {
        selection: { strategy: 'semver' },
        candidates: [{ tag: '1.1.0', found: 'current' }, { tag: '1.0.0' }],
        excluded: [],
        gates: { rollout: { promotion }, global: {}, held: [] },
      },
    },
  );
  const versions = [{ id: 'a', version: { tag: '1.1.0' }, place: { values: [] }, state: 'healthy', at }];
  const approvals = isWaiting ? [{ version, needed: 1, at, votes: [] }] : [];
  return { status, records: [{ alias: 'app', versions, holds: [], approvals }] };
}

/** The packaged function on a table of its own, which is filled directly. Each watch has had three updates and an order. */
async function startFleet(task: string, size: number) {
  const aws = await startFastAws(TOKENS, () => {});
  const store = createDynamoStore(
    'store',
    SYSTEM_CLOCK,
    new DynamoDBClient({ endpoint: aws.env.AWS_ENDPOINT_URL }),
  );
  const context = storeContextOf(store, SYSTEM_CLOCK);
  await migrate(context);
  const watches = Array.from({ length: size }, (_, index) => watchAt(index, Date.now()));
  const statuses = watches.map(({ status }) => status);
  await putStatuses(store, statuses);
  await store.put(
    LEDGER,
    watches.map(({ status, records }) => ({ key: recordIdOfStatus(status)!.key, value: { records } })),
  );
  const update = decided('newer-version', undefined, { tag: '1.0.0' }, { tag: '1.1.0' });
  for (const entry of ['a', 'b', 'c'])
    await appendEvents(
      context,
      statuses.flatMap((status) => writeEvents(telling(status, update), entry)),
    );
  await appendEvents(
    context,
    statuses.map((status) => orderEvent('retry', { actor: 'sre', at: 0 }, status, {})),
  );

  const sandbox = startSandbox({ task, handler: 'functions/status.handler', env: aws.env });
  async function get(url: string, token = 'everything') {
    const { answer } = await sandbox.invoke(
      httpApiEvent('GET', url, { headers: { authorization: `Bearer ${TOKENS[token]}` } }),
    );
    if (answer?.statusCode !== 200) throw new Error(`${url} failed:\n${sandbox.output.stderr}`);
  }
  await get('/api/openapi.json');
  return { get, change: () => noteChangedStatuses(context, [watchKey(statuses[0])]) };
}

export async function measureConsole() {
  const checkout = copyCheckout();
  const grants = [
    { who: 'token:everything', can: 'approve' },
    { who: 'token:team', can: 'approve', applications: 'team-0/*' },
  ];
  const tokens = { everything: 'secretsmanager:everything', team: 'secretsmanager:team' };
  writeConfig(checkout, { argocd: { kubeconfig: 'secretsmanager:kubeconfig' }, access: { tokens, grants } });
  await npm(checkout, ['run', 'package']);
  const task = unpack(checkout, 'status');
  const fleets = [await startFleet(task, 500), await startFleet(task, 5000)];
  const figure = ([small, large]: number[]) =>
    `${Math.round(small)} ms to ${Math.round(large)} ms, ${(large / small).toFixed(1)}-fold`;

  const first = [await timed(() => fleets[0].get('/')), await timed(() => fleets[1].get('/'))];
  report("500 to 5,000 Applications, a sandbox's first page, which reads every status", figure(first));
  for (const [name, url, token, changes] of PAGES) {
    const times: number[][] = [[], []];
    // In turns, so that a change in the machine's load meets both sizes.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, fleet] of fleets.entries()) {
        if (changes) await fleet.change();
        times[index].push(await timed(() => fleet.get(url, token)));
      }
    }
    const [small, large] = times.map(median);
    report(`  ${name}`, figure([small, large]), atMost(large / small, 2, '-fold'));
  }
}
