import { expect, it } from 'vitest';
import { parseConfig } from '../../../lib/config/parse.ts';

const parse = (text) => parseConfig(text, 'tagwire.yaml');

it('takes an empty file, and sections whose entries are commented out, for the defaults', () => {
  const defaults = parse('');
  expect(defaults).toMatchObject({
    dryRun: false,
    argocd: [{ name: 'main', namespace: 'argocd' }],
    sweep: { interval: 300_000 },
  });
  expect(parse('\uFEFF---\r\nregistries:\r\n#  - prefix: a\r\n')).toEqual(defaults);
});

it('takes the entries of a registries.conf unchanged', () => {
  const { registries } = parse(`
registries:
- name: Docker Hub
  prefix: docker.io
  api_url: https://registry-1.docker.io
  credentials: secret:foo/bar#creds
  credsexpire: 5h
  defaultns: library
  default: true
  ping: yes
  insecure: no
  limit: "20"
  tagsortmode: latest-first
`);
  expect(registries).toMatchObject([
    { prefix: 'docker.io', credsexpire: 18_000_000, insecure: false, limit: 20 },
  ]);
});

it.each([
  ['dryrun: true', 'tagwire.yaml:1: the file: unknown key "dryrun". Did you mean "dryRun"?'],
  [
    'argocd:\n  - name: a\n    namspace: b',
    'tagwire.yaml:3: argocd[0]: unknown key "namspace". Did you mean "namespace"?',
  ],
  ['dryRun: maybe', 'tagwire.yaml:1: dryRun: must be true or false.'],
  ['dryRun:', 'dryRun: must be true or false.'],
  ['sweep: {interval: 5}', 'sweep.interval: is not an interval. Write it like 90s'],
  ['journal: {retention: 400}', 'journal.retention: must be between 1d and 36500d. Write it in days'],
  ['journal: {retention: 400m}', 'journal.retention: must be between 1d and 36500d. Write it in days'],
  ['argocd:\n  - name:\u00A0a', 'tagwire.yaml:2: has a no-break space'],
  ['sweep:\n\u00A0\u00A0interval: 5m', 'tagwire.yaml:2: has a no-break space'],
  ['window: Mno', 'window: "Mno" is not a day'],
  ['argocd: [{name: a}, {name: a}]', 'two instances of one name'],
  ['argocd: [{directory: a, kubeconfig: "file:b"}]', 'takes only one of'],
  ['registries: [{prefix: "https://a"}]', 'Move the URL to api_url'],
  ['registries: [{prefix: a.io}, {prefix: A.io/}]', 'two entries with one prefix'],
  ['pause: true\npause: false', 'tagwire.yaml:2: pause is there twice. Merge the two'],
  ['pause: [true\n', 'tagwire.yaml:2: not valid YAML'],
  ['defaults: {soak: 5m}', '"defaults" belongs in an item of "environments"'],
  ['pause: true\n---\npause: false', 'several YAML documents'],
])('refuses %j, with the place and the fix', (text, words) => {
  expect(() => parse(text)).toThrow(words);
});

it('refuses a secret that stands in the file, without repeating it', () => {
  expect(() => parse('status: {token: hunter2}')).toThrow(
    /^(?!.*hunter2).*status\.token: must refer to the secret/,
  );
});

it.each([
  ['https://registry-1.docker.io', 'env:HUB'],
  ['https://mirror.example.com', undefined],
])('takes two names of Docker Hub, and sends a login only to its own host: %s', (url, credentials) => {
  const { registries } = parse(`
registries:
- {prefix: registry.hub.docker.com, api_url: 'https://registry.hub.docker.com', credentials: 'env:HUB', default: true}
- {prefix: docker.io, api_url: '${url}'}
`);
  expect(registries).toMatchObject([{ prefix: 'docker.io', api_url: url, credentials, default: true }]);
});
