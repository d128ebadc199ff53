import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import { afterEach, expect, test, vi } from 'vitest';
import { createMemoryStore } from '../../../../lib/adapters/store/memory.ts';
import { Fault } from '../../../../lib/core/model/fault.ts';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import { KEYS } from '../../../../lib/core/settings/keys.ts';
import { LIMITS } from '../../../../lib/core/settings/limits.ts';
import { watchedRepositories } from '../../../../lib/core/watches/settings.ts';
import { shardsOf } from '../../../../lib/core/watches/shards.ts';
import { inspect } from '../../../../lib/flows/read/inspect.ts';
import { application, SHOP } from '../../../support/edits.ts';
import { testClock } from '../../../support/platform.ts';
import { storeContextOf } from '../../../support/stored.ts';

/** The steps of every comparison of words: the product of their lengths. */
const work = vi.hoisted(() => ({ compared: 0 }));
vi.mock('fastest-levenshtein', async (original) => {
  const { distance }: any = await original();
  return { distance: (a, b) => ((work.compared += a.length * b.length), distance(a, b)) };
});
afterEach(() => vi.restoreAllMocks());

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const listOf = (count) => many(count, (index) => `app${index}=${SHOP}-${index}`).join();
const keysOf = (count, key, value) =>
  Object.fromEntries(many(count, (index) => [`tagwire/app${index}.${key}`, value(index)]));

function inspected(options, { admit = async () => {}, updaters = [] as object[] } = {}) {
  const instance = {
    name: 'main',
    legacy: true,
    namespace: 'argocd',
    argocd: { imageUpdaters: async () => updaters },
    access: { admit },
  };
  const clock = testClock(0);
  const context = storeContextOf(createMemoryStore(clock), clock);
  return inspect(context as any, instance as any, application({ type: 'Kustomize', ...options }));
}
const sizeOfMessages = ({ watches }) =>
  JSON.stringify(shardsOf(watches.map(({ subject }) => subject))).length;

test.each([
  ['images', { annotations: { 'image-list': listOf(500), ...keysOf(500, 'alow-tags', () => 'any') } }],
  ['listLength', { annotations: { 'image-list': '"'.repeat(195_000) } }],
  ['entryLength', { annotations: { 'image-list': '"'.repeat(60_000) } }],
  ['keyLength', { annotations: { ['a.'.repeat(5000)]: '' } }],
  ['strays', { annotations: keysOf(201, 'x', () => '') }],
  ['settingLength', { annotations: { 'helm.image-tag': `${'a.'.repeat(20_000)}a` } }],
  ['settingLength', { annotations: { 'allow-tags': `regexp:${'(ab){999}'.repeat(3)}` } }],
  [
    'allSettingsLength',
    {
      annotations: { 'image-list': listOf(200), ...keysOf(200, 'source', (at) => `${at}`.padEnd(2000, 'x')) },
    },
  ],
  ['items', { annotations: { 'ignore-tags': many(201, String).join() } }],
  ['items', { annotations: { window: 'Mon;'.repeat(201) } }],
  ['pathDepth', { annotations: { 'helm.image-tag': `${'a.'.repeat(32)}a` } }],
  ['durationDays', { annotations: { 'min-age': '99999999999999d' } }],
  ['sources', { spec: { sources: many(201, () => ({ repoURL: 'x' })) } }],
  ['sourceFieldLength', { source: { repoURL: '@'.repeat(3000) } }],
  ['identityLength', { labels: Object.fromEntries(many(2000, (at) => [`label-${at}`, 'value'])) }],
  [
    'specLengthTimesImages',
    { annotations: { 'image-list': listOf(200) }, source: { helm: { values: '#'.repeat(100_000) } } },
  ],
])(
  'an Application past the limit of %s is refused, by a figure that the manual states',
  async (limit, options) => {
    const { fault } = (await inspected(options)).refused.at(-1)!;
    expect(fault).toMatchObject({
      reason: 'invalid-settings',
      message: expect.stringContaining(`the limit is ${LIMITS[limit]}.`),
    });
    expect(readFileSync('docs/limits.md', 'utf8')).toContain(LIMITS[limit].toLocaleString('en'));
  },
);

test('an ImageUpdater resource has the same limit of images', async () => {
  const images = many(201, (index) => ({ alias: `app${index}`, imageName: SHOP }));
  const updaters = [
    {
      metadata: { namespace: 'argocd', name: 'all' },
      spec: { applicationRefs: [{ namePattern: '*', images }] },
    },
  ];
  expect((await inspected({}, { updaters })).refused).toMatchObject([
    { fault: { message: expect.stringContaining('201 images') } },
  ]);
});

test('a list past a limit does not fail the search for a push’s Applications', () => {
  const { metadata } = application({ annotations: { 'image-list': listOf(3000) } });
  expect(watchedRepositories(metadata, { updaters: [], legacy: true, naming: DOCKER_NAMING })).toEqual([]);
});

test('a branch template cannot loop for long', async () => {
  const { refused } = await inspected({ annotations: { 'git-branch': ':a{{range 5000}}{{end}}' } });
  expect(refused[0].fault.message).toContain('more than 1000 steps');
});

test('no setting is parsed before the Application is admitted', async () => {
  const compile = vi.spyOn(RE2JS, 'compile');
  const admit = () => Promise.reject(new Fault('namespace-not-permitted', 'No.'));
  const options = { annotations: { 'allow-tags': 'regexp:^v' } };
  expect((await inspected(options, { admit })).refused).toMatchObject([{ fault: { message: 'No.' } }]);
  expect(compile).not.toHaveBeenCalled();
  await inspected(options);
  expect(compile).toHaveBeenCalled();
});

test('200 images work, share the reading of a common setting, and make messages that grow linearly', async () => {
  const compile = vi.spyOn(RE2JS, 'compile');
  const having = (count) =>
    inspected({ annotations: { 'image-list': listOf(count), 'allow-tags': 'regexp:^[0-9a-f]{40}$' } });
  const most = await having(200);
  expect([most.watches.length, compile.mock.calls.length]).toEqual([200, 1]);
  expect(sizeOfMessages(most)).toBeLessThan(10.5 * sizeOfMessages(await having(20)));
});

test('a name with line breaks is one line', async () => {
  const { watches, refused } = await inspected({
    annotations: { 'image-list': `a\nb  updated =${SHOP}, c\r\nd e` },
  });
  expect([watches[0].subject.watch.alias, refused[0].alias, refused[0].artifact.name]).toEqual([
    'a b updated',
    'c d e',
    'c d e',
  ]);
});

test('whatever large annotations hold, work and output stay within bounds', async () => {
  const piece = fc.constantFrom(
    ...'"\'/.,:=@ \n\\[({*a1é'.split(''),
    'a.',
    '.{999}',
    '(a{30}){30}',
    '\\pL',
    '{{range 999}}',
    '{{end}}',
    'a=b,',
    '[0]',
    '1d',
    'Mon;',
    ' - ',
  );
  const hostile = (most) =>
    fc
      .tuple(
        fc.constantFrom('', 'regexp:', 'main:', 'https://', 'secret:'),
        fc.array(piece, { minLength: 1, maxLength: 3 }),
        fc.constantFrom(1, 4, 30, 300, most),
      )
      .map(([start, pieces, times]) => start + pieces.join('').repeat(times));
  const setting = fc.record({
    key: fc.oneof(
      { arbitrary: fc.constantFrom(...KEYS, 'allow-tags', 'ignore-tags'), weight: 5 },
      hostile(60),
    ),
    value: hostile(50_000),
    copies: fc.constantFrom(0, 3, 200),
  });
  const list = fc.oneof({ arbitrary: fc.constantFrom(1, 200).map(listOf), weight: 4 }, hostile(50_000));
  const compile = RE2JS.compile.bind(RE2JS);
  let [instructions, accepted] = [0, 0];
  vi.spyOn(RE2JS, 'compile').mockImplementation((expression) => {
    const compiled = compile(expression);
    instructions += compiled.programSize();
    return compiled;
  });

  await fc.assert(
    fc.asyncProperty(list, fc.array(setting, { maxLength: 3 }), async (images, settings) => {
      const written = settings.map(({ key, value, copies }) =>
        copies ? keysOf(copies, key, (at) => value + at) : { [`tagwire/${key}`]: value },
      );
      [instructions, work.compared] = [0, 0];
      const inspection = await inspected({
        annotations: Object.assign({ 'image-list': images }, ...written),
      });
      const { watches, refused, warnings = [] } = inspection;
      accepted += watches.length;

      expect(watches.length + refused.length).toBeLessThanOrEqual(LIMITS.images);
      expect(refused.filter(({ fault }) => fault.reason === 'internal-error')).toEqual([]);
      const texts = [...refused.map(({ fault }) => fault.message), ...warnings];
      expect(Math.max(0, ...texts.map(({ length }) => length))).toBeLessThan(2 * LIMITS.settingLength);
      expect(sizeOfMessages(inspection)).toBeLessThan(
        10 + watches.length * (1500 + 2 * LIMITS.settingLength * settings.length),
      );
      expect(instructions).toBeLessThan(3 * LIMITS.allSettingsLength);
      expect(work.compared).toBeLessThan(50_000_000);
    }),
    { seed: 7, numRuns: 150 },
  );
  expect(accepted).toBeGreaterThan(1000);
}, 60_000);
