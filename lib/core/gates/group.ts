import type { Gate } from './gate.ts';

export const groupGate: Gate = {
  stage: 'candidate',
  describe: ({ together }) => together && `${together.join(', ')} move only at once, to the same tag`,
  check({ group }, { tag }) {
    if (group?.only !== undefined && tag !== group.only)
      return { reason: 'group-incomplete', why: `waits, since the group moves to ${group.only}` };
    if (!group || !Object.hasOwn(group.blocked, tag)) return undefined;
    return { reason: 'group-incomplete', why: `waits for its group: ${group.blocked[tag]}` };
  },
};
