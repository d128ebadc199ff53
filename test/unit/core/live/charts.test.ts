import { describe, expect, it } from 'vitest';
import { runningCharts } from '../../../../lib/core/artifacts/chart/running.ts';
import { statusSeen } from '../../../../lib/core/ledger/rollout-facts.ts';
import { formatVersion } from '../../../../lib/core/model/image.ts';
import { D1 } from '../../../support/edits.ts';

describe("a source's chart", () => {
  const at = (targetRevision) => ({ repoURL: 'https://charts.test', chart: 'web', targetRevision });
  const native = (targetRevision) => ({ repoURL: 'oci://registry.test/web', targetRevision });
  const synced = (source, revision) => ({ sync: { status: 'Synced', revision, comparedTo: { source } } });
  const history = [{ revision: '1.0.0', source: at('1.0.0') }];

  it.each([
    ['the version that is in sync', { ...synced(at('1.1.0'), '1.1.0'), history }, ['1.1.0']],
    ['what a range came to', synced(at('1.x'), '1.4.0'), ['1.4.0']],
    [
      'the last sync while a newer version waits',
      { sync: { status: 'OutOfSync', revision: '1.1.0' }, history },
      ['1.0.0'],
    ],
    ['the tag of a native source', synced(native('1.1.0_b'), D1), ['1.1.0+b']],
    ['the digest of a native source with a range', synced(native('1.x'), D1), [D1]],
    [
      'its own revision among several',
      {
        sync: {
          status: 'Synced',
          revisions: ['c0ffee', '1.1.0'],
          comparedTo: { sources: [{ repoURL: 'https://git.test/a' }, at('1.1.0')] },
        },
      },
      ['1.1.0'],
    ],
    ['nothing before the first sync', { sync: { status: 'OutOfSync', revision: '1.1.0' } }, []],
  ])('runs %s', (_, status, versions) => {
    const running = runningCharts({ spec: { source: at('2.0.0') }, status } as any);
    expect(running.map(({ version }) => formatVersion(version))).toEqual(versions);
  });
});

describe('a chart that is set in git', () => {
  const versions = [
    { version: { tag: '1.0.0' }, state: 'healthy', firstHealthyAt: 1, endedAt: 2 },
    { version: { tag: '1.1.0' }, state: 'written', write: {}, at: 2, commit: 'ours' },
  ];

  it.each([
    [{ revision: 'earlier', isSynced: true }, '1.0.0'],
    [{ revision: 'ours', isSynced: false }, '1.0.0'],
    [{ revision: 'ours', isSynced: true }, '1.1.0'],
  ])('runs, at %j, %s', (comparison, tag) => {
    const subject = { where: { kind: 'git' }, status: { running: [], shownBy: 'commit', comparison } };
    expect(statusSeen({ versions } as any, { subject } as any).running).toEqual([{ tag }]);
  });
});
