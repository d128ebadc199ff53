import { expect, it } from 'vitest';
import { digestThatRan } from '../../../../lib/core/promotion/digest.ts';
import { ownEntry } from '../../../support/ledger.ts';

const PARTS = { index: ['amd64', 'arm64'], next: ['next-amd64'] };

it.each([
  ['what the tag points to, if no pod tells', undefined, [], 'index', 'index'],
  ['the index, if the pods name it', undefined, ['index'], 'index', 'index'],
  ['the index, if the pods name its platforms', undefined, ['amd64', 'arm64'], 'index', 'index'],
  ['the index that was written, though the tag has moved', 'index', ['amd64'], 'next', 'index'],
  ['the later one, if the tag moved before the pull', 'index', ['next-amd64'], 'next', 'next'],
  ["the pods' own, if the tag has moved since", undefined, ['earlier'], 'next', 'earlier'],
  ['none, if the pods ran different images', 'index', ['amd64', 'next-amd64'], 'next', undefined],
  ['none, if the tag is gone and no pod tells', undefined, [], undefined, undefined],
])('the image that ran is %s', async (_, digest, ranDigests, tagged, expected) => {
  const catalog: any = { confirm: async () => tagged, partsOf: async (index) => PARTS[index] ?? [] };
  expect(await digestThatRan(ownEntry('1.1.0', { digest, ranDigests }), catalog)).toBe(expected);
});
