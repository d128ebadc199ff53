import { expect, it } from 'vitest';
import { decided } from '../../../lib/core/model/decision.ts';
import { Fault } from '../../../lib/core/model/fault.ts';
import { resolveSharedValues } from '../../../lib/core/writing/shared-values.ts';
import { OPERATOR } from '../../../lib/core/model/watch-status.ts';
import { describe } from '../../../lib/core/status/describe.ts';
import { visibleTo } from '../../../lib/core/status/visible.ts';
import { statusOf } from '../../support/stored.ts';
import { recordOf } from '../../support/ledger.ts';

const wants = (tag, more = {}) => ({
  decision: decided('newer-version', '', { tag: '1.1' }, { tag }),
  ...more,
});
const stays = (reason = 'up-to-date', more = {}) => ({
  decision: decided(reason as any, '', { tag: '1.1' }),
  ...more,
});
const goesBack = { decision: decided('rolled-back', '', { tag: '1.1' }, { tag: '1.0' }), rollbackMs: 1 };
const fails = (retryable) => ({ fault: new Fault('registry-error', 'It is down.', { retryable }) });
const ROLLS_BACK = { rollbackMs: 1 };
const CONFLICT = 'target-conflict';

/** By default each is an Application of its own, and all set one value in git. */
function resolve(owners: any[]) {
  const updates = owners.map(({ name, kind = 'git', places = ['tag'], rollbackMs, pin, ...rest }, index) => ({
    instance: { name: 'main' },
    app: { namespace: 'argocd', name: name ?? `app-${index}` },
    watch: { alias: `alias-${index}`, rollout: { rollbackMs } },
    target: { kind },
    reading: { places, origin: 'values.yaml: tag' },
    record: recordOf([], { pin }),
    edits: ['an edit'],
    ...rest,
  }));
  return resolveSharedValues(updates);
}

it.each([
  ['want the same version', [wants('1.2'), wants('1.2')], [undefined, undefined]],
  ['want different versions', [wants('1.2'), wants('1.3')], [CONFLICT, CONFLICT]],
  ['set different values', [wants('1.2'), wants('1.3', { places: ['other'] })], [undefined, undefined]],
  [
    'share one of several values',
    [wants('1.2'), wants('1.3', { places: ['other', 'tag'] })],
    [CONFLICT, CONFLICT],
  ],
  ['all stay', [stays(), stays('paused')], [undefined, undefined]],
  ['want to move and to stay', [wants('1.2'), stays('paused')], [CONFLICT, CONFLICT]],
  ['want to move, and do not use the image', [wants('1.2'), stays('not-in-use')], [undefined, undefined]],
  [
    'want to move, and have failed for now',
    [wants('1.2'), fails(true)],
    ['registry-error', 'registry-error'],
  ],
  ['want to move, and have failed for good', [wants('1.2'), fails(false)], [CONFLICT, 'registry-error']],
  [
    'are patched, in two Applications',
    [wants('1.2', { kind: 'spec' }), wants('1.3', { kind: 'spec' })],
    [undefined, undefined],
  ],
  [
    'are patched, in one Application',
    [wants('1.2', { kind: 'spec', name: 'shop' }), stays('paused', { kind: 'spec', name: 'shop' })],
    [CONFLICT, undefined],
  ],
  ['roll back, and would too', [goesBack, stays('up-to-date', ROLLS_BACK)], [undefined, undefined]],
  [
    'roll back, and would too but want a newer version',
    [goesBack, wants('1.2', ROLLS_BACK)],
    [undefined, CONFLICT],
  ],
  ['roll back, and never do', [goesBack, stays()], [CONFLICT, CONFLICT]],
  ['roll back, and are paused', [goesBack, stays('paused', ROLLS_BACK)], [CONFLICT, CONFLICT]],
  [
    'roll back, and are pinned',
    [goesBack, stays('pinned', { ...ROLLS_BACK, pin: {} })],
    [CONFLICT, CONFLICT],
  ],
])('two watches that %s', (_, owners, reasons) => {
  const reasonsOf = (some) => resolve(some).map(({ fault }) => fault?.reason);
  expect(reasonsOf(owners)).toEqual(reasons);
  expect(reasonsOf(owners.toReversed())).toEqual(reasons.toReversed());
});

it('names the value and five of those that disagree, and edits nothing', () => {
  const [{ fault, edits }] = resolve([wants('1.2'), ...Array.from({ length: 7 }, () => stays('paused'))]);
  expect(fault?.message).toMatch(
    /^argocd\/app-0 \(alias-0\) wants 1\.2, but .* They share values\.yaml: tag\./,
  );
  expect([fault?.message.match(/stays on 1\.1 \(paused\)/g)?.length, edits]).toEqual([5, []]);
});

it('tells a reader who may not view the other Application nothing of its alias or its version', () => {
  const [{ fault }] = resolve([wants('1.2'), wants('1.3')]);
  const status = statusOf('argocd/app-0', '-', {
    update: undefined,
    fault: { reason: fault?.reason, message: fault?.message, mentions: fault?.mentions },
  });
  const viewer = { seesAll: false, mayView: ({ application }) => application === 'argocd/app-0' };
  expect(describe(status, OPERATOR)).toContain('argocd/app-1 (alias-1) wants 1.3');
  expect(JSON.stringify(visibleTo(status, viewer))).not.toMatch(/app-1|alias-1|1\.3/);
});
