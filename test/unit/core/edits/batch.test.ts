import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Lexer } from 'yaml';
import { applyEditors, combinedEdits } from '../../../../lib/core/edits/batch.ts';
import { Draft } from '../../../../lib/core/edits/draft.ts';
import { holdParsedFiles } from '../../../../lib/core/edits/yaml/parsed-files.ts';
import { inGit, memoryFiles, REPO, targetOf } from '../../../support/edits.ts';
import { range } from '../../../support/fleet.ts';

const COUNT = 12;
const MARK = '# shared\n';
const parses = () =>
  vi.mocked(Lexer.prototype).lex.mock.calls.filter(([text]) => text.startsWith(MARK)).length;
const each = (text, between = '') => range(0, COUNT).map(text).join(between);
const imageOf = (index) => `registry.test/image-${index}`;

const memo = holdParsedFiles();
beforeEach(() => {
  memo.small.clear();
  vi.spyOn(Lexer.prototype, 'lex');
});
afterEach(() => void vi.restoreAllMocks());

function editorOf(target, index, { tag = '2.0.0', annotations = {}, ...options }: any) {
  const app = inGit(target, {
    name: `app-${index}`,
    live: [`${imageOf(index)}:1.0.0`],
    annotations: { 'image-list': `app=${imageOf(index)}`, ...annotations },
    ...options,
  });
  return (files) => targetOf(app).write(files, { tag });
}
const inKustomization = (index, tag?) => editorOf('kustomization', index, { type: 'Kustomize', tag });
const inValues = (index, key = `apps.app-${index}.tag`) =>
  editorOf('helmvalues:values.yaml', index, { type: 'Helm', annotations: { 'app.helm.image-tag': key } });

async function edited(path, text, editors) {
  const draft = new Draft(memoryFiles({ [path]: MARK + text }));
  const faults = await applyEditors(draft, editors);
  const failed = editors.flatMap((editor, index) => (faults.has(editor) ? index : []));
  return { text: (await draft.read(path))!.slice(MARK.length), failed };
}

const entry = (index, tag) => `- name: ${imageOf(index)}\n  newTag: ${tag}\n`;
const images = (tag) => `images:\n${each((index) => entry(index, tag))}`;
const pods = (tag) =>
  each((index) => `kind: Pod\nspec:\n  containers:\n  - image: ${imageOf(index)}:${tag}\n`, '---\n');
const applications = (tag) =>
  each(
    (index) =>
      `kind: Application\nmetadata: {name: app-${index}}\nspec:\n  source:\n    repoURL: ${REPO}\n    path: app\n    kustomize:\n      images:\n      - ${imageOf(index)}:${tag}\n`,
    '---\n',
  );

test.each([
  [
    'entries of a kustomization',
    'app/kustomization.yaml',
    images('1.0.0'),
    images('2.0.0'),
    inKustomization,
    2,
  ],
  [
    'new entries in a new list',
    'app/kustomization.yaml',
    'a: b\n',
    `a: b\n${images('2.0.0')}`,
    inKustomization,
    3,
  ],
  [
    'manifests',
    'app/all.yaml',
    pods('1.0.0'),
    pods('2.0.0'),
    (index) => editorOf('manifests', index, { type: 'Directory' }),
    2,
  ],
  [
    'Application manifests',
    'apps.yaml',
    applications('1.0.0'),
    applications('2.0.0'),
    (index) => editorOf('application:/apps.yaml', index, { type: 'Kustomize' }),
    2,
  ],
  [
    'new values beneath a new key',
    'app/values.yaml',
    'a: b\n',
    `a: b\napps:\n${each((index) => `  app-${index}:\n    tag: 2.0.0\n`)}`,
    inValues,
    3,
  ],
])('the edits of many Applications share their parses: %s', async (_, path, before, after, editor, count) => {
  const editors = range(0, COUNT).map((index) => editor(index));
  expect(await edited(path, before, editors)).toEqual({ text: after, failed: [] });
  expect(parses()).toBe(count);
});

test('edits of other files in between cost no parse', async () => {
  const editors = range(0, COUNT).flatMap((index) => [
    inKustomization(index),
    async () => [{ path: `own-${index}.yaml`, before: undefined, after: 'a: b\n' }],
  ]);
  expect((await edited('app/kustomization.yaml', images('1.0.0'), editors)).text).toBe(images('2.0.0'));
  expect(parses()).toBe(2);
});

test('co-owners add one entry, and a later edit of it sees the earlier', async () => {
  const editors = [inKustomization(0), inKustomization(1), inKustomization(0), inKustomization(1, '3.0.0')];
  const { text } = await edited('app/kustomization.yaml', 'images: []\n', editors);
  expect(text).toBe(`images: [{name: ${imageOf(0)}, newTag: 2.0.0}, {name: ${imageOf(1)}, newTag: 3.0.0}]\n`);
});

test('a value that follows an anchor stays an alias when the anchor moves with it', async () => {
  const { text } = await edited('app/values.yaml', 'a: &tag 1.0.0\nb: *tag\n', [
    inValues(0, 'a'),
    inValues(1, 'b'),
  ]);
  expect(text).toBe('a: &tag 2.0.0\nb: *tag\n');
});

test("a bad edit takes the other edits of its own editor along, and nobody else's", async () => {
  const both = (files) => combinedEdits(files, [inValues(1, 'b'), inValues(1, 'c')]);
  const values = (tag) => `a: ${tag}\nb: 1.0.0\nc: !odd 1.0.0\nd: ${tag}\n`;
  expect(
    await edited('app/values.yaml', values('1.0.0'), [inValues(0, 'a'), both, inValues(2, 'd')]),
  ).toEqual({
    text: values('2.0.0'),
    failed: [1],
  });
});
