import { expect, test } from 'vitest';
import { buildOf } from '../../../lib/core/commits/builds.ts';
import { summaryOf, withStanding } from '../../../lib/core/commits/reports.ts';
import { sourceCovering } from '../../../lib/core/commits/sources.ts';
import { commitLines, firstCommits } from '../../../lib/core/commits/words.ts';
import { commitNamed } from '../../../lib/core/status/where.ts';
import { testConfig } from '../../support/platform.ts';

const SOURCES = [
  { url: 'https://github.com/acme', forge: 'github' },
  { url: 'https://github.com/acme/vault/', forge: 'github', projects: ['security'] },
  { url: 'https://gitlab.example.com/', forge: 'gitlab' },
  { url: 'https://dev.azure.com/acme/', forge: 'azure' },
] as const;
const [OCI, ID] = ['org.opencontainers.image', '9f3c2ab'.padEnd(40, '0')];

test.for([
  ['https://github.com/acme/shop', 'https://github.com/acme/shop'],
  [' https://GitHub.com/Acme/Shop.git/ ', 'https://github.com/acme/shop'],
  ['git@github.com:acme/shop.git', 'https://github.com/acme/shop'],
  ['git+https://ci:token@github.com/acme/shop.git#main', 'https://github.com/acme/shop'],
  ['github.com/acme/shop', 'https://github.com/acme/shop'],
  ['http://github.com/acme/shop/tree/main/web', 'https://github.com/acme/shop'],
  ['https://gitlab.example.com/a/b/c/-/tree/main', 'https://gitlab.example.com/a/b/c'],
  ['git@ssh.dev.azure.com:v3/acme/web/shop', 'https://dev.azure.com/acme/web/_git/shop'],
  ['https://github.com/acme-labs/shop', undefined],
  ['https://github.com/acme/../other/shop', undefined],
  ['https://github.com/acme/%2e%2e/other/shop', undefined],
  ['https://github.com/acme/shop%2f..%2f..%2fother', undefined],
  ['https://github.com.example.org/acme/shop', undefined],
  ['https://github.com@example.org/acme/shop', undefined],
  ['https://github.com:8443/acme/shop', undefined],
  ['https://github.com/acme', undefined],
  ['shop', undefined],
])('%s is the repository %s', ([address, repository]) => {
  expect(sourceCovering(SOURCES, address)?.repository).toBe(repository);
});

const own = { [`${OCI}.source`]: 'https://github.com/acme/shop', [`${OCI}.revision`]: ID };
const inherited = {
  [`${OCI}.source`]: 'https://github.com/nginx/docker',
  [`${OCI}.revision`]: 'a'.repeat(40),
};

test.for([
  ['labels', { labels: own }, {}, ID],
  [
    'older labels',
    { labels: { 'org.label-schema.vcs-url': own[`${OCI}.source`], 'org.label-schema.vcs-ref': '9F3C2AB' } },
    {},
    '9f3c2ab',
  ],
  ['annotations over inherited labels', { labels: inherited, annotations: own }, {}, ID],
  ['an unclean tree', { labels: { ...own, [`${OCI}.revision`]: `${ID}-dirty` } }, {}, ID],
  ['a Flux revision', { labels: { ...own, [`${OCI}.revision`]: `main@sha1:${ID}` } }, {}, ID],
  [
    'settings over inherited labels',
    { labels: inherited },
    { repository: own[`${OCI}.source`], commitPattern: '^main-(.+)$' },
    '51d07e4',
  ],
  ['inherited labels', { labels: inherited }, {}, /not under "sources"/],
  ['no labels', { labels: {} }, {}, /set source-repository/],
  ['a branch for a revision', { labels: { ...own, [`${OCI}.revision`]: 'main' } }, {}, /set commit-from-tag/],
  ['a pattern that misses', { labels: own }, { commitPattern: '^dev-(.+)$' }, /where commit-from-tag looks/],
  [
    "another project's repository",
    { labels: own },
    { repository: 'https://github.com/acme/vault' },
    /not for the project shop/,
  ],
])('the build of an image with %s', ([_name, image, builtFrom, expected]) => {
  const { build, why } = buildOf({ tag: 'main-51d07e4' }, image, { builtFrom }, SOURCES, 'shop');
  expect(build?.commit ?? why).toMatch(expected);
});

test.for([
  ['9F3C2AB', '9f3c2ab'],
  [` ${ID}\n`, ID],
  [`https://github.com/acme/shop/pull/4/commits/${ID}`, ID],
  [`https://gitlab.example.com/a/b/-/commit/${ID}?view=parallel`, ID],
  ['9f3c2a', undefined],
  ['HEAD', undefined],
])('"%s" names the commit %s', ([text, id]) => expect(commitNamed(text)).toBe(id));

test('a list that is cut still shows what is taken out', () => {
  const commit = (index: number, removed?: true) => ({
    sha: `${index}`.repeat(40),
    subject: `s${index}`,
    author: 'Ada',
    url: '',
    removed,
  });
  const commits = [commit(1), commit(2), commit(3), commit(4, true)];
  expect(commitLines(firstCommits({ url: '', commits, added: 300, removed: 1 }, 2))).toEqual([
    'It brings 300 commits and takes out 1 commit:',
    '+ 1111111 s1 (Ada)',
    '- 4444444 s4 (Ada)',
    'and 299 more',
  ]);
});

test("an environment's status is that of its worst Application", () => {
  const watch = (name) => ({ instance: 'main', application: `argocd/${name}`, alias: 'app' });
  let report = withStanding(undefined, watch('eu'), { state: 'failed', words: 'it crashes' });
  report = withStanding(report, watch('us'), { state: 'healthy', words: 'fine' });
  expect(summaryOf(report)).toMatchObject({
    state: 'failed',
    words: '1 of 2: it crashes',
    about: { application: 'argocd/eu' },
  });
  expect(summaryOf(withStanding(report, watch('eu'), { state: 'healthy', words: 'fine' })).words).toBe(
    '2 of 2: fine',
  );
});

test.for([
  [{ url: 'https://github.com/acme/*', forge: 'github' }, /is a prefix, and no pattern/],
  [{ url: 'github.com/acme', forge: 'github' }, /starts with https/],
  [{ url: 'https://github.com/acme', forge: 'github', report: true }, /Add "secret"/],
  [
    { url: 'https://bitbucket.org/acme', forge: 'bitbucket', report: true, secret: 'env:T' },
    /github, gitlab and gitea alone/,
  ],
])('the source %j is refused', ([source, message]) => {
  expect(() => testConfig({ sources: [source] })).toThrow(message);
});
