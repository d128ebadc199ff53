import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { withChange } from '../../../../lib/core/edits/tree.ts';
import { D1, D2, application, faultOf, inGit, patchFor, read, SHOP, write } from '../../../support/edits.ts';

const FILE = 'app/kustomization.yaml';

function imagesAfter(images, versions, annotations = {}, live?) {
  const app = application({ source: { kustomize: { images } }, annotations, live });
  return patchFor(app, versions)
    .filter(({ op }) => op !== 'test')
    .reduce((list, { path, value }) => {
      const index = path.endsWith('-') ? list.length : Number(path.split('/').at(-1));
      return withChange(list, { path: [index], value });
    }, images);
}

describe('kustomize.images', () => {
  test('case 10: a port is no tag, so both images of one registry move', () => {
    const list = { 'image-list': 'web=registry:5000/web, api=registry:5000/api' };
    expect(imagesAfter(['registry:5000/web:3', 'registry:5000/api:3'], { web: '4', api: '4' }, list)).toEqual(
      ['registry:5000/web:4', 'registry:5000/api:4'],
    );
  });

  test('case 12: there stays one entry, in the user’s spelling', () => {
    expect(imagesAfter(['docker.io/library/postgres:15'], '16', { 'image-list': 'postgres' })).toEqual([
      'docker.io/library/postgres:16',
    ]);
  });

  test('a new entry spells the name as the pods do, since Kustomize compares text', () => {
    expect(imagesAfter([], '16', { 'image-list': 'docker.io/library/postgres' }, ['postgres:15'])).toEqual([
      'postgres:16',
    ]);
  });

  test.each([
    ['kustomize.image-name', ['x', 'y'], { 'a.kustomize.image-name': 'x', 'b.kustomize.image-name': 'y' }],
    ['their aliases', ['a', 'b'], {}],
    ['the tags that they follow', ['x', 'y'], {}],
  ])('case 19: two entries of one repository are told apart by %s', (_, [first, second], names) => {
    const annotations = { 'image-list': 'a=acme/app:a, b=acme/app:b', 'update-strategy': 'digest', ...names };
    expect(
      imagesAfter(
        [`${first}=acme/app:a`, `${second}=acme/app:b`],
        { a: `a@${D1}`, b: `b@${D2}` },
        annotations,
      ),
    ).toEqual([`${first}=acme/app:a@${D1}`, `${second}=acme/app:b@${D2}`]);
  });

  test.each([
    ['adds original=image', [], 'APP_IMAGE', [`APP_IMAGE=${SHOP}:2`]],
    ['drops the tag from the original', [], 'nginx:1.0', [`nginx=${SHOP}:2`]],
    ['redirects an entry for the original', ['nginx:1'], 'nginx', [`nginx=${SHOP}:2`]],
    ['needs no = for the image itself', [], SHOP, [`${SHOP}:2`]],
  ])('kustomize.image-name %s', (_, before, name, after) => {
    expect(imagesAfter(before, '2', { 'app.kustomize.image-name': name })).toEqual(after);
  });

  test('a mirror stays, and a stale digest goes', () => {
    expect(imagesAfter([`${SHOP}=mirror.local/shop:1@${D1}`], '2')).toEqual([`${SHOP}=mirror.local/shop:2`]);
  });

  test('in an override file, the entry takes the name that the kustomization knows', async () => {
    const files = { [FILE]: `images:\n- {name: shop, newName: ${SHOP}, newTag: v1}\n` };
    const app = inGit(undefined, { type: 'Kustomize', live: [] });
    expect(await read(app, files)).toMatchObject({ versions: ['v1'], named: true });
    expect(await write(app, files, 'v1')).toEqual({});
    const written = await write(app, files, 'v2');
    expect(parse(written['app/.argocd-source-shop.yaml'])).toEqual({
      kustomize: { images: [`shop=${SHOP}:v2`] },
    });
  });
});

describe('a kustomization', () => {
  const app = inGit('kustomization', { type: 'Kustomize' });
  const entry = (fields) => `images:\n  - name: ${SHOP}\n${fields.map((field) => `    ${field}\n`).join('')}`;

  test.each([
    ['drops a stale digest', ['newTag: v1', `digest: ${D1}`], 'v2', ['newTag: v2']],
    ['swaps a digest for a tag', [`digest: ${D1}`], 'v2', ['newTag: v2']],
    ['adds a digest', ['newTag: main'], `main@${D1}`, ['newTag: main', `digest: ${D1}`]],
    [
      'moves a digest',
      [`digest: "${D1}"`, 'newTag: main'],
      `main@${D2}`,
      [`digest: "${D2}"`, 'newTag: main'],
    ],
    ['keeps a digest in the tag', [`newTag: main@${D1}`], `main@${D2}`, [`newTag: main@${D2}`]],
    ['quotes a number', ['newTag: v1'], '42', ['newTag: "42"']],
    ['keeps the letter case of its keys', ['newtag: v1'], 'v2', ['newtag: v2']],
  ])('%s', async (_, before, version, after) => {
    expect(await write(app, { [FILE]: entry(before) }, version)).toEqual({ [FILE]: entry(after) });
    expect((await read(app, { [FILE]: entry(after) })).versions).toEqual([version]);
  });

  test.each([
    ['kustomization', 'app/kustomization.yml'],
    ['kustomization:../overlays/prod/', 'overlays/prod/Kustomization'],
    ['kustomization:/', 'kustomization.yaml'],
    ['kustomization:./kustomization.yaml', FILE],
  ])('%s finds %s', async (target, path) => {
    const written = await write(
      inGit(target, { type: 'Kustomize' }),
      { [path]: entry(['newTag: v1']) },
      'v2',
    );
    expect(written).toEqual({ [path]: entry(['newTag: v2']) });
  });

  test('gets a new entry with newName for kustomize.image-name', async () => {
    const renaming = inGit('kustomization', { annotations: { 'app.kustomize.image-name': 'shop' } });
    const written = await write(renaming, { [FILE]: 'resources:\n  - a.yaml\nimages:\n' }, 'v2');
    expect(written[FILE]).toBe(
      `resources:\n  - a.yaml\nimages:\n  - name: shop\n    newName: ${SHOP}\n    newTag: v2\n`,
    );
  });

  test('is never created', async () => {
    expect(await faultOf(() => write(app, { 'app/a.yaml': '' }, 'v2'))).toMatch(
      /^invalid-target: There is no kustomization at "app"/,
    );
  });

  test('fails if images is no list', async () => {
    expect(await faultOf(() => write(app, { [FILE]: 'images: {a: b}' }, 'v2'))).toMatch(
      /images is not a list/,
    );
  });

  test('is not written in vain when the Application overrides it', async () => {
    const pinned = inGit('kustomization', { source: { kustomize: { images: [`${SHOP}:v0`] } } });
    const files = { [FILE]: entry(['newTag: v1']) };
    expect((await read(pinned, files)).versions).toEqual(['v0']);
    expect(await faultOf(() => write(pinned, files, 'v2'))).toMatch(
      /also set in spec.source.kustomize.images/,
    );
  });
});
