import type { Gate } from './gate.ts';

export const groupGate: Gate = {
  stage: 'candidate',
  isSet: ({ together }) => !!together,
  check({ group }, { tag }) {
    if (group?.only !== undefined && tag !== group.only)
      return [{ gate: 'together', why: `it moves to ${group.only}` }];
    return group && Object.hasOwn(group.blocked, tag)
      ? [{ gate: 'together', why: group.blocked[tag] ?? '' }]
      : [];
  },
};
