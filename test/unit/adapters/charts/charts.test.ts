import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { unpackChart } from '../../../../lib/adapters/charts/archive.ts';
import { createCharts } from '../../../../lib/adapters/charts/charts.ts';
import { IndexFile } from '../../../../lib/adapters/charts/index-file.ts';
import { NO_CHART_LOGIN } from '../../../../lib/core/model/ports/charts.ts';
import { faultOf, summaryOf } from '../../../support/access.ts';
import { chartArchive } from '../../../support/chart-archive.ts';
import { secretOf, standInInstance } from '../../../support/kubernetes-stand-in.ts';
import { testConfig, testPlatform } from '../../../support/platform.ts';
import { startStandIn } from '../../../support/stand-in.ts';

describe('an archive', () => {
  it('gives its files, and those of the archives in it', async () => {
    const inner = await chartArchive({ 'values.yaml': 'b: 2' });
    const files = await unpackChart(
      await chartArchive({ 'values.yaml': 'a: 1', 'charts/db-1.0.0.tgz': inner }),
    );
    expect(await files.read('values.yaml')).toBe('a: 1');
    expect(await files.list('charts')).toEqual([{ name: 'db-1.0.0.tgz', kind: 'directory' }]);
    expect(await files.read('charts/db-1.0.0.tgz/values.yaml')).toBe('b: 2');
  });

  it('is refused past its limits, which nested archives share, and when it is none', async () => {
    const half = await chartArchive({ 'README.md': Buffer.alloc(33 * 1024 * 1024) });
    const many = Object.fromEntries(Array.from({ length: 10_001 }, (_, index) => [index, '']));
    const messageFor = async (archive) => (await faultOf(unpackChart(archive))).message;
    expect(await messageFor(await chartArchive({ 'charts/a.tgz': half, 'charts/b.tgz': half }))).toMatch(
      /64 MiB/,
    );
    expect(await messageFor(await chartArchive(many))).toMatch(/10000 entries/);
    expect(await messageFor(Buffer.from('<html>'))).toMatch(/no gzipped tar/);
  });
});

/** In parts so small that they end within lines and within characters. */
async function entriesIn(text: Buffer, name: string) {
  const file = new IndexFile();
  for (let at = 0; at < text.length; at += 7) file.write(text.subarray(at, at + 7));
  expect(await file.end()).toBe(true);
  return file.entriesOf(name);
}

describe('an index', () => {
  const entry = (version, more = {}) => ({
    description: 'One\n\nweb:\n- two',
    urls: [`web-${version}.tgz`],
    version,
    ...more,
  });
  const web = [
    entry('1.10', { dependencies: [{ version: '7' }] }),
    entry('2.0.0'),
    entry('3.0.0', { removed: true }),
  ];
  const index = {
    apiVersion: 'v1',
    entries: { api: [entry('8')], web, 'web-ui': [entry('9')] },
    generated: 'today',
  };
  const asHelmWrites = stringify(index, { indentSeq: false }).replace('"1.10"', '1.10');

  it.each([
    ['as Helm writes it', asHelmWrites],
    ['with indented lists and CRLF', stringify(index, { indent: 4 }).replaceAll('\n', '\r\n')],
    ['in JSON', JSON.stringify(index, null, 2)],
    [
      'with a byte order mark and comments',
      `\ufeffentries: # ünïcode\n${asHelmWrites.split('entries:\n')[1]}`,
    ],
    [
      'in flow style',
      stringify(index, {
        collectionStyle: 'flow',
        defaultStringType: 'QUOTE_DOUBLE',
        defaultKeyType: 'PLAIN',
      }),
    ],
    ['with a list on one line', `entries:\n  web: ${JSON.stringify(web)}\n`],
    [
      'of several megabytes',
      asHelmWrites.replace('  web:', `  big:\n  - description: ${'x'.repeat(3e6)}\n  web:`),
    ],
    [
      'with aliases',
      'entries:\n  web:\n  - {version: "1.10", urls: &urls [a]}\n  - {version: 2.0.0, urls: *urls}\n',
    ],
    ['with another chart that does not parse', asHelmWrites.replace('web-8.tgz', '[')],
  ])('%s gives the versions of one chart', async (_, text) => {
    expect((await entriesIn(Buffer.from(text), 'web')).map(({ version }) => version)).toEqual([
      '1.10',
      '2.0.0',
    ]);
    expect(await entriesIn(Buffer.from(text), 'absent')).toEqual([]);
  });

  const OLD = '  - version: 1.0.0\n    urls: &urls [a]\n';
  const ODD = [
    ['a YAML alias', `  web:\n${OLD}  - version: 2.0.0\n    urls: *urls\n`],
    [
      'a YAML alias',
      `  web:\n  - &old\n    version: 1.0.0\n    urls: [a]\n  - name: web\n    <<: *old\n    version: 2.0.0\n`,
    ],
    ['a YAML alias', `  old: &all\n${OLD}  - version: 2.0.0\n    urls: [a]\n  web: *all\n`],
    ['flow style', '  web: [{version: 1.0.0, urls: [a]},\n    {version: 2.0.0, urls: [a]}]\n'],
    ['flow style', '  web:\n    [{version: 1.0.0, urls: [a]}, {version: 2.0.0, urls: [a]}]\n'],
    ['flow style', `  web:\n${OLD}  - {urls: [a],\n    name: web, version: 2.0.0}\n`],
  ];
  async function versionsIn(megabytes: number, rest: string, name = 'web') {
    const file = new IndexFile();
    const big = `  big:\n  - description: ${'x'.repeat(megabytes * 1e6)}\n    version: 5.0.0\n    urls: [a]\n`;
    file.write(Buffer.from(`entries:\n${big}${rest}`));
    expect(await file.end()).toBe(true);
    return file.entriesOf(name).map(({ version }) => version);
  }

  it.each(ODD)('with %s gives every version, or past the limit says why not', async (cause, text) => {
    expect(await versionsIn(3, text)).toEqual(['1.0.0', '2.0.0']);
    await expect(versionsIn(9, text)).rejects.toThrow(new RegExp(`${cause}.*8 MiB.*helm repo index`));
    expect(await versionsIn(9, text, 'big')).toEqual(['5.0.0']);
  });

  it.each([
    [/tabs/, `  web:\n${OLD}\t- version: 2.0.0\n\t  urls: [a]\n`],
    [/tabs/, `\tweb:\n${OLD}`],
    [/not valid YAML/, `  web:\n${OLD}  - version: 2.0.0\n    urls: [a\n`],
  ])('that is broken fails with %s', async (cause, text) => {
    for (const megabytes of [0, 9]) await expect(versionsIn(megabytes, text)).rejects.toThrow(cause);
  });
});

describe('an index repository', () => {
  async function serving(location = 'web-1.0.0.tgz') {
    const archive = await chartArchive({ 'values.yaml': 'a: 1' });
    const index = stringify({ entries: { web: [{ version: '1.0.0', urls: [location] }] } });
    return startStandIn(({ url }) => ({ body: url.pathname.endsWith('index.yaml') ? index : archive }));
  }
  function open(url, { listed = [] as string[], isDeclared = true } = {}) {
    const { registries } = testConfig({ registries: listed.map((api_url) => ({ api_url })) });
    const repository = {
      id: 'one',
      source: 'test',
      fields: { username: 'me', password: 'secret' },
      isDeclared,
    };
    return createCharts(registries, testPlatform())().open(url, { repository } as any);
  }

  it('is asked for its index once, with the login and the query', async () => {
    const server = await serving();
    const repository = open(`${server.url}/stable?team=a`);
    expect(await repository.versions('web')).toEqual(['1.0.0']);
    expect(await (await repository.fetch('web', '1.0.0')).read('values.yaml')).toBe('a: 1');
    expect((await faultOf(repository.fetch('web', '1.0'))).message).toMatch(/has no web 1.0\./);
    expect(
      server.requests.map(({ url, headers }) => [url.pathname + url.search, headers.authorization]),
    ).toEqual([
      ['/stable/index.yaml?team=a', `Basic ${btoa('me:secret')}`],
      ['/stable/web-1.0.0.tgz?team=a', `Basic ${btoa('me:secret')}`],
    ]);
  });

  it('is local only by an operator’s word, and sends its login nowhere else', async () => {
    const elsewhere = await serving();
    const server = await serving(`${elsewhere.url}/web.tgz`);
    expect((await faultOf(open(server.url, { isDeclared: false }).versions('web'))).reason).toBe(
      'unsafe-host',
    );
    expect((await faultOf(open(server.url).fetch('web', '1.0.0'))).reason).toBe('unsafe-host');
    await open(server.url, { isDeclared: false, listed: [server.url, elsewhere.url] }).fetch('web', '1.0.0');
    expect(elsewhere.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });
});

describe('a conditional request for an index', () => {
  const [earlier, now] = ['Mon, 04 Jan 2027 09:00:00 GMT', 'Mon, 04 Jan 2027 09:00:01 GMT'];

  it.each([
    [{ etag: '"a"', 'last-modified': earlier }, ['if-none-match', '"a"']],
    [{ 'last-modified': earlier }, ['if-modified-since', earlier]],
    [{ 'last-modified': now }, undefined],
  ])('rests on %j, also behind a redirect', async (headers, validator) => {
    const origin = await startStandIn(({ headers: asked }) =>
      validator && asked[validator[0]] === validator[1]
        ? { status: 304 }
        : { headers: { ...headers, date: now }, body: 'entries: {}' },
    );
    const front = await startStandIn(() => ({
      status: 302,
      headers: { location: `${origin.url}/index.yaml` },
    }));
    const read = (known?) =>
      createCharts([], testPlatform())().readIndex(front.url, { ...NO_CHART_LOGIN, isDeclared: true }, known);
    expect((await read())?.validator).toEqual(validator);
    expect(!!(await read(validator))).toBe(!validator);
  });
});

describe('the login for a chart', () => {
  const INDEX = 'https://charts.test/stable';
  const secret = (password, url, type = 'repository', more = {}) =>
    secretOf(`argocd/${password}`, { url, password, ...more }, type);

  it.each([
    [
      'is the project’s own first',
      INDEX,
      [secret('common', INDEX), secret('own', INDEX, 'repository', { project: 'default' })],
      'own',
    ],
    [
      'is never another project’s',
      INDEX,
      [secret('theirs', INDEX, 'repository', { project: 'other' })],
      undefined,
    ],
    [
      'has the longest prefix',
      INDEX,
      [
        secret('short', 'https://charts.test', 'repo-creds'),
        secret('long', 'https://charts.test/st', 'repo-creds'),
      ],
      'long',
    ],
    [
      'of a dependency is found by the name of its repository',
      '@stable',
      [secret('named', INDEX, 'repository', { name: 'stable' })],
      'named',
    ],
    ['is never another host’s', INDEX, [secret('other', 'https://charts.te', 'repo-creds')], undefined],
    [
      'of a dependency is found without oci://',
      'oci://charts.test/a/b',
      [secret('oci', 'charts.test/a', 'repository', { enableOCI: 'true' })],
      'oci',
    ],
  ])('%s', async (_, url, secrets, password) => {
    const { open } = await standInInstance(secrets, {});
    expect((await open().access.chartLogin(summaryOf('argocd/web'), url)).fields.password).toBe(password);
  });
});
