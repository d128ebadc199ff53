import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { migrate } from '../../lib/flows/migrate/migrate.ts';
import { positionOf, putEvents } from '../../lib/flows/store/journal.ts';
import { SENDERS, SWEEPS } from '../../lib/flows/store/partitions.ts';
import { putStatuses, statusOf, storeContextOf } from './stored.ts';

const commit = (id) => ({
  commit: id.repeat(5),
  url: `https://git.example.com/acme/deploy/commit/${id.repeat(5)}`,
});

/** Fills a store with the statuses of a small fleet, and of `extra` more that are up to date. */
export async function fillStatus(store, now: number, extra = 0) {
  const status = (application, minutesAgo, decision, more = {}) =>
    statusOf(application, decision, {
      image: `registry.example.com/acme/${application.split('/')[1]}`,
      at: now - minutesAgo * MINUTE,
      ...more,
    });
  const statuses = [
    status('argocd/shop', 2, 'newer-version 1.8.2 1.9.0', { delivery: commit('4f2a91c7') }),
    status('argocd/search', 1500, 'up-to-date 4.2.1'),
    status('team-a/billing', 41, 'up-to-date 2.3.0', {
      fault: {
        reason: 'registry-refused',
        message:
          'registry.example.com answered 401 when listing the tags of acme/billing. Tried pullsecret:billing/regcred.',
      },
    }),
    status('team-a/cart', 185, 'too-young 3.0.4 3.1.0', {
      waits: [{ gate: 'min-age', version: { tag: '3.1.0' }, until: now + HOUR }],
    }),
    status('team-b/mailer', 16, 'newer-version 0.7.1 0.8.0', {
      delivery: {
        reason: 'pull-request-opened',
        message: '0.8.0 waits in a pull request. Review and merge it.',
        url: 'https://git.example.com/acme/deploy/pulls/212',
      },
    }),
    ...Array.from({ length: extra }, (_, index) => status(`team-z/app-${index}`, 60, 'up-to-date 1.0.0')),
  ];
  const earlier = status('argocd/shop', 30 * 60, 'newer-version 1.8.1 1.8.2', {
    delivery: commit('b83e07d5'),
  });
  const events: any[] = [
    { id: 'latest', at: statuses[0].since, event: 'updated', status: statuses[0] },
    {
      id: 'earlier',
      at: earlier.since,
      event: 'pinned',
      status: earlier,
      order: { name: 'pin', actor: 'sre', note: 'hotfix' },
    },
  ];
  await putStatuses(store, statuses);
  await putEvents(
    storeContextOf(store),
    events.map((event) => ({ event, position: positionOf(event) })),
  );
  await migrate(storeContextOf(store));
  await store.put(SWEEPS, [
    { key: 'main', value: { at: now - 3 * MINUTE, applications: statuses.length, images: statuses.length } },
  ]);
  await store.put(SENDERS, [
    { key: 'harbor', value: { at: now - 2 * MINUTE, repository: statuses[0].artifact.name, tag: '1.9.0' } },
  ]);
  return statuses;
}
