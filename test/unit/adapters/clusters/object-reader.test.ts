import { expect, it } from 'vitest';
import { objectReader } from '../../../../lib/adapters/clusters/object-reader.ts';

const named = (name) => ({ metadata: { name } });
const names = (count) => Array.from({ length: count }, (_, index) => `app-${index}`);

it.each([
  [5, 5, { get: 5, list: 0 }],
  [200, 400, { get: 0, list: 1 }],
  [20, 400, { get: 20, list: 0 }],
  [625, 5000, { get: 625, list: 0 }],
])('reads %i of %i objects with %j', async (wanted, total, expected) => {
  const requests = { get: 0, list: 0 };
  const client: any = {
    count: async () => total,
    get: async (_, { name }) => (requests.get++, named(name)),
    async *items() {
      requests.list++;
      yield* names(total).map(named);
    },
  };
  const read = objectReader(client, {} as any);
  const found = await Promise.all(names(wanted).map((name) => read({ namespace: 'argocd', name })));
  expect([found, requests]).toEqual([names(wanted).map(named), expected]);
});
