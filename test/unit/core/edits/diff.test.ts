import { expect, it } from 'vitest';
import { diffOfFiles } from '../../../../lib/core/edits/diff.ts';

it('shows the change, and blanks the values beside it that may be secret', async () => {
  const values = (tag) =>
    `dbPassword: hunter2\nimage:\n  tag: ${tag}\n  pullPolicy: Always\n- value: hunter3\n`;
  expect(
    (await diffOfFiles([{ path: 'values.yaml', before: values('1.0'), after: values('1.1') }])).split('\n'),
  ).toEqual([
    '--- a/values.yaml',
    '+++ b/values.yaml',
    '@@ -1,5 +1,5 @@',
    ' dbPassword: …',
    ' image:',
    '-  tag: 1.0',
    '+  tag: 1.1',
    '   pullPolicy: Always',
    ' - value: …',
    '',
  ]);
});

it('blanks no boolean', async () => {
  const values = (tag) => `- value: ${tag}\n  forceString: true\n  token: true-enough\n`;
  expect(await diffOfFiles([{ path: 'a.yaml', before: values('a'), after: values('b') }])).toContain(
    '   forceString: true\n   token: …\n',
  );
});

it('shows a new file against /dev/null', async () => {
  expect(await diffOfFiles([{ path: 'new.yaml', before: undefined, after: 'a: b\n' }])).toBe(
    '--- /dev/null\n+++ b/new.yaml\n@@ -0,0 +1,1 @@\n+a: b\n',
  );
});
