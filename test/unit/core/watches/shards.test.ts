import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { packMessage, unpackMessage } from '../../../../lib/core/model/message-body.ts';
import { shardsOf } from '../../../../lib/core/watches/shards.ts';

const subjects = (repository, count): any[] =>
  Array.from({ length: count }, () => ({
    watch: { kind: 'image', repository, placement: {} },
    filler: 'x'.repeat(1000),
  }));
const summary = (shards) =>
  shards.map((shard) => [...new Set(shard.subjects.map(({ watch }) => watch.repository))].join(' '));

it('keeps a repository in one shard where it fits, and gives each registry its own', () => {
  const all = [
    ...subjects('a.test/x', 250),
    ...subjects('b.test/x', 1),
    ...subjects('a.test/z', 1),
    ...subjects('a.test/y', 250),
  ];
  expect(summary(shardsOf(all))).toEqual(['a.test/x', 'a.test/y a.test/z', 'b.test/x']);
  expect(shardsOf(all).map(({ registry }) => registry)).toEqual(['a.test', 'a.test', 'b.test']);
});

it.each([
  ['much alike', () => 'x'.repeat(1000)],
  ['beyond compression', () => randomBytes(750).toString('base64')],
])(
  'splits a large repository whose subjects are %s into messages that fit, and loses nothing',
  (_, filler) => {
    const all = subjects('a.test/x', 1000).map((subject) => ({ ...subject, filler: filler() }));
    const bodies = shardsOf(all).map((shard) =>
      JSON.stringify(packMessage({ kind: 'shard', ...shard } as any)),
    );
    expect(bodies.flatMap((body) => (unpackMessage(JSON.parse(body)) as any).subjects)).toEqual(all);
    expect(Math.max(...bodies.map(({ length }) => length))).toBeLessThan(200 * 1024);
  },
);
