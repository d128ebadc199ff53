import { join } from 'node:path';
import { satisfies } from 'semver';
import { expect, it } from 'vitest';
import { writeStackFolder } from '../../../cli/init/stack-folder.ts';
import { isPermissive } from '../../../infra/notices.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { run, tempFolder } from '../../support/processes.ts';

it.each([
  ['MIT', true],
  ['(MIT OR GPL-3.0)', true],
  ['(Apache-2.0 AND BSD-3-Clause)', true],
  ['MIT AND GPL-3.0', false],
  ['LGPL-3.0+', false],
  ['none', false],
])('a package under %s may be bundled: %s', (license, may) => {
  expect(isPermissive(license)).toBe(may);
});

it('declares only the versions of Node that can require an ES module', () => {
  const versions = ['20.18.3', '20.19.0', '21.7.3', '22.11.0', '22.12.0', '23.0.0', '24.0.0'];
  expect(versions.filter((one) => satisfies(one, manifest.engines.node))).toEqual([
    '20.19.0',
    '22.12.0',
    '23.0.0',
    '24.0.0',
  ]);
});

it("has the stack's loader say which Node it needs", async () => {
  const folder = tempFolder();
  writeStackFolder(folder);
  const args = ['--no-experimental-require-module', join(folder, 'tagwire-plugin.cjs')];
  expect((await run(process.execPath, args)).stderr).toMatch(/^Error: .*Use Node 20.19, or 22.12 or later/m);
});
