import { expect, it } from 'vitest';
import { changeBeforeWrite } from '../../../../lib/core/writing/intent.ts';

it.each(['same', 'other'])(
  'an intent with the %s id leaves a write that a second writer has made since the read',
  (id) => {
    const [version, place] = [{ tag: '1.0.0' }, { target: 'a', values: [] }];
    const record: any = {
      holds: [],
      versions: [{ id: 'same', version, place, state: 'written', at: 200, write: {} }],
    };
    const update: any = {
      intent: { id, version, place, state: 'intended', at: 300, write: {} },
      observation: { subject: { readAt: 100 }, now: 300 },
    };
    expect(changeBeforeWrite(update, 'release', 300)?.(record)).toBe(record);
  },
);
