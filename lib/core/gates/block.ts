import { blockOf } from '../model/block.ts';
import type { CandidateGate } from './gate.ts';

export const blockGate: CandidateGate = {
  stage: 'candidate',
  isSet: ({ blocked }) => !!blocked?.length,
  needsDigest: ({ blocked = [] }) => blocked.some(({ version }) => !!version.digest),
  check({ blocked }, { tag, digest }) {
    const block = blockOf(blocked, { tag, digest });
    return block ? [{ gate: 'block', by: { actor: block.actor, at: block.at, note: block.note } }] : [];
  },
};
