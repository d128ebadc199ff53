import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { KubeClient } from '../../../../lib/adapters/clusters/client.ts';
import { NAMESPACES } from '../../../../lib/adapters/clusters/resources.ts';
import { createClusterTransport } from '../../../../lib/adapters/clusters/transport.ts';
import { faultOf } from '../../../support/access.ts';
import { testPlatform } from '../../../support/platform.ts';
import { startStandIn } from '../../../support/stand-in.ts';

const page = (names, next?) => ({
  metadata: { continue: next },
  items: names.map((name) => ({ metadata: { name } })),
});

async function namesFrom(answer, query = {}, timeoutMs?) {
  const { url } = await startStandIn(answer);
  const client = new KubeClient(
    createClusterTransport(async () => ({ server: url, tls: {}, headers: {} }), testPlatform().http),
    timeoutMs,
  );
  return (await client.list(NAMESPACES, query)).map(({ metadata }) => metadata.name);
}
const byPosition =
  (answers) =>
  ({ url }) =>
    answers[url.searchParams.get('continue') ?? 'first'];

describe('a listing', () => {
  it('goes on after a short page, and after its snapshot has expired', async () => {
    const answers = {
      first: { json: page([], 'two') },
      two: { json: page(['a'], 'old') },
      old: { status: 410, json: { metadata: { continue: 'new' } } },
      new: { json: page(['b']) },
    };
    expect(await namesFrom(byPosition(answers))).toEqual(['a', 'b']);
  });

  it('gives each item once, when its connection breaks and it is tried again', async () => {
    const answers = [
      (outgoing) => outgoing.write(JSON.stringify(page(['a', 'b'])).slice(0, -8), () => outgoing.destroy()),
      { json: page(['a', 'b']) },
    ];
    expect([await namesFrom(() => answers.shift(), { cached: true }), answers]).toEqual([['a', 'b'], []]);
  });

  it('from the cache may take any time while it arrives, and fails when it stalls', async () => {
    const parts = JSON.stringify(page(['a', 'b'])).match(/.{1,5}/g)!;
    async function trickle(outgoing) {
      for (const part of parts) await sleep(100).then(() => outgoing.write(part));
      outgoing.end();
    }
    expect(await namesFrom(() => trickle, { cached: true }, 1000)).toEqual(['a', 'b']);
    const stall = (outgoing) => outgoing.write(parts[0]);
    expect((await faultOf(namesFrom(() => stall, { cached: true }, 100))).reason).toBe('cluster-unreachable');
  });

  it.each([
    { status: 500 },
    { status: 410, json: {} },
    { json: { kind: 'Status' } },
    { json: { items: [{ metadata: {} }] } },
    { json: { items: ['b'] } },
    { body: JSON.stringify(page(['b', 'c'])).slice(0, -8) },
    { body: '<html>' },
  ])('fails rather than end at %j', async (two) => {
    expect((await faultOf(namesFrom(byPosition({ first: { json: page(['a'], 'two') }, two })))).reason).toBe(
      'cluster-error',
    );
  });

  it('leaves out the items that mention none of the given words', async () => {
    const answer = () => ({ json: page(['shop-eu', 'mailer', 'web']) });
    expect(await namesFrom(answer, { mentioning: ['shop', 'web'] })).toEqual(['shop-eu', 'web']);
  });

  it('of metadata asks for that alone, zipped', async () => {
    const answer = ({ headers }) => {
      const body = gzipSync(JSON.stringify(page([headers.accept, headers['accept-encoding']])));
      return { body, headers: { 'content-encoding': 'gzip' } };
    };
    expect(await namesFrom(answer, { metadataOnly: true })).toEqual([
      expect.stringContaining('as=PartialObjectMetadataList'),
      'gzip',
    ]);
  });
});
