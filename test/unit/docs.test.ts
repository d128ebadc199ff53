import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { fromJSONSchema } from 'zod';
import { jsonSchema } from '../../infra/schema.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { WEBHOOK_TYPES } from '../../lib/config/webhooks.ts';
import { DOCKER_NAMING } from '../../lib/core/model/image.ts';
import { REASONS } from '../../lib/core/model/reasons/index.ts';
import { isKey, KEYS } from '../../lib/core/settings/keys.ts';
import { readSettings } from '../../lib/core/watches/settings.ts';
import { ROOT } from '../support/environment.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const PAGES = ['README.md', 'CHANGELOG.md', ...globSync('docs/**/*.md', { cwd: ROOT })];
const FENCE = /^ *```(\w*)\n([^]*?)^ *```/gm;
const prose = (page) => read(page).replaceAll(FENCE, '');

/** The names of all keys in a JSON Schema. */
function keysOf(schema): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  return [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysOf)];
}

/** By top-level key: the pages and headings under which its own keys are described. */
const SECTIONS = {
  argocd: [
    ['clusters', 'Reaching Argo CD'],
    ['security', 'Bounding an instance'],
  ],
  environments: [['environments', 'Declaring them']],
  verifications: [
    ['verification', 'Defining them'],
    ['verification', 'Reaching Prometheus'],
  ],
  registries: [['configuration', 'Registries']],
  git: [['git', 'Git']],
  webhooks: [['webhooks', 'Webhooks']],
  clusters: [
    ['clusters', 'Discovery'],
    ['clusters', 'Registration'],
  ],
  cloud: [
    ['credentials', 'Google'],
    ['credentials', 'Azure'],
    ['clusters', 'EKS'],
  ],
  allow: [['security', '`allow`']],
  notifications: [['notifications', 'Notifications']],
  access: [
    ['console', 'Tokens'],
    ['console', 'Signing in with OIDC'],
    ['console', 'Grants'],
  ],
  sources: [['changes', 'Sources']],
  aws: [['deploying', 'Settings']],
};
const TOP_LEVEL = [['configuration', 'Top-level keys']];

/** The words that stand as code under these headings, up to the next heading. */
function codeIn(sections: string[][]) {
  const texts = sections.map(([page, heading]) =>
    prose(`docs/${page}.md`)
      .split(/^#+ /m)
      .find((part) => part.startsWith(`${heading}\n`))!,
  );
  return new Set(texts.flatMap((text) => text.match(/`[^`]+`/g) ?? []).flatMap((code) => code.split(/\W/)));
}

describe('the manual', () => {
  it.each(Object.entries(jsonSchema().properties))(
    'describes %s and each of its keys in its own section',
    (name, schema) => {
      expect(codeIn(TOP_LEVEL)).toContain(name);
      const named = codeIn(SECTIONS[name] ?? TOP_LEVEL);
      // An environment's settings are the annotation keys, which have a page of their own.
      const isSetting = (key) => name === 'environments' && isKey(key);
      expect(keysOf(schema).filter((key) => !named.has(key) && !isSetting(key))).toEqual([]);
    },
  );

  it("keeps the code's own words to the architecture page", () => {
    const pages = PAGES.filter((page) => !/architecture|contributing/.test(page));
    const found = pages.flatMap(
      (page) => prose(page).match(/\b(lanes?|wakes?|shards?|no say|(holds?|held) back)\b/gi) ?? [],
    );
    expect(found).toEqual([]);
  });

  it.each([
    ['docs/annotations.md', KEYS],
    ['docs/webhooks.md', WEBHOOK_TYPES],
  ])('names in %s every word of its kind', (page, words) => {
    expect(words.filter((word) => !read(page).includes(`\`${word}\``))).toEqual([]);
  });

  it('gives every reason code with its outcome and remedy, and no other', () => {
    const rows = read('docs/operations.md')
      .split('## Reason codes')[1]
      .match(/^\| `.*/gm);
    const expected = Object.entries(REASONS).map(
      ([reason, { outcome, remedy }]) => `| \`${reason}\` | ${outcome} | ${remedy} |`,
    );
    expect(rows?.sort()).toEqual(expected.sort());
  });

  it('is listed whole in the README', () => {
    expect(PAGES.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
  });

  it('ships the JSON Schema that the code gives (npm run schema)', () => {
    expect(JSON.parse(read('tagwire.schema.json'))).toEqual(jsonSchema());
  });
});

/** Those that the examples of a page define. */
const verificationsIn = (page: string) =>
  Object.assign(
    {},
    ...[...read(page).matchAll(FENCE)]
      .filter(([, , text]) => text.includes('verifications:'))
      .map(([, , text]) => parseConfig(text, page).verifications),
  );

describe.each(PAGES)('%s', (page) => {
  const examples = [...read(page).matchAll(FENCE)].map(([, language, text]) => ({ language, text }));
  const anchorsOf = (path) =>
    [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

  it('has links that lead somewhere, and examples that parse', () => {
    for (const [, file, anchor] of prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      expect(existsSync(join(ROOT, target)), target).toBe(true);
      if (anchor) expect(anchorsOf(target)).toContain(anchor);
    }

    for (const { text } of examples.filter(({ language }) => language === 'json'))
      expect(() => JSON.parse(text)).not.toThrow();
    for (const { text } of examples.filter(({ language }) => language === 'yaml')) {
      const documents = parseAllDocuments(text);
      expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
      if (text.trimStart().startsWith('# tagwire.yaml')) {
        parseConfig(text, page);
        expect(fromJSONSchema(jsonSchema() as any).safeParse(parse(text)).error).toBeUndefined();
      }
      const metadata = {
        name: 'example',
        namespace: 'argocd',
        annotations: documents[0]?.toJS()?.metadata?.annotations,
      };
      const settings = readSettings(metadata, {
        updaters: [],
        legacy: true,
        naming: DOCKER_NAMING,
        verifications: verificationsIn(page),
      });
      expect([settings, ...(settings?.images ?? [])].map((one: any) => one?.fault).filter(Boolean)).toEqual(
        [],
      );
    }
  });
});
