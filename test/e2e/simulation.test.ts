import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { ROOT } from '../support/environment.ts';
import { run } from '../support/processes.ts';

const simulate = (...args: string[]) =>
  run(process.execPath, [join(ROOT, 'test/simulation/run.ts'), ...args]);

describe('the simulation', () => {
  it('passes its first seeds', async () => {
    expect(await simulate('1-25')).toMatchObject({ code: 0, stdout: 'Seeds 1 to 25 pass.\n' });
  });

  it('deploys only combinations that ran together, and finds one that did not once the rule is taken out', async () => {
    expect(await simulate('1-8', '--release')).toMatchObject({ code: 0, stdout: 'Seeds 1 to 8 pass.\n' });
    expect(await simulate('1-8', '--release', '--without', 'together')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('in no combination that ran together'),
    });
  });

  it('takes the same steps when a seed is replayed', async () => {
    const [first, second] = [await simulate('7'), await simulate('7')];
    expect([first.stdout.split('\n').length > 30, second.stdout]).toEqual([true, first.stdout]);
  });

  it.each([
    ['a write that overtakes an order', 'fence', '1-100', / against the (pause|pin|block|rollback|reject)/],
    ['a hold that later ones push out', 'lasting-holds', '1-25', /is no longer held/],
  ])('finds %s, once its fix is taken out', async (_, fix, seeds, finding) => {
    expect(await simulate(seeds, '--without', fix)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(finding),
    });
  });
});
