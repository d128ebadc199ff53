import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { commandLine } from '../support/world.ts';

const indented = (lines: string[], depth: number) =>
  lines.map((line) => `${' '.repeat(depth)}${line}\n`).join('');

/** Its annotations begin on line 6, and its list comes after them. */
const application = (
  name: string,
  annotations: string[] = [],
  source = '',
  cluster = 'dev',
) => `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ${name}
  annotations:
${indented([...annotations, 'tagwire/image-list: app=registry.test/shop:1.x'], 4)}spec:
  destination: {name: ${cluster}, namespace: shop}
  source: {repoURL: "https://git.test/deploy.git", path: apps/shop${source}}
`;

/** Its annotations begin on line 9. */
const applicationSet = (...annotations: string[]) => `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop}
spec:
  template:
    metadata:
      name: 'shop-{{.env}}'
      annotations:
${indented(annotations, 8)}    spec:
      destination: {name: '{{.cluster}}'}
      source: {repoURL: "https://git.test/deploy.git", path: 'apps/{{.service}}'}
`;

async function lint(files: Record<string, string | Buffer>, config = {}, path = 'repo') {
  const cli = commandLine(config);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cli.folder, 'repo', name)), { recursive: true });
    writeFileSync(join(cli.folder, 'repo', name), text);
  }
  const { code, stdout, stderr } = await cli.run('lint', path);
  return { code, lines: stdout.split('\n').filter(Boolean), stderr };
}

const line = (place: string, words: string) =>
  expect.stringMatching(new RegExp(`^repo/${place}: .*${words}`));

describe.concurrent('lint', () => {
  it('names every mistake with its line, however the file was saved', async () => {
    const text = `kind: ConfigMap\n---\n${application('shop', ['tagwire/aproval: always', 'tagwire/min-age: soon', 'tagwire/app.soak: 5m', 'tagwire/pause: yes'])}`;
    const files = {
      'a.yaml': text,
      'b.yml': `\uFEFF${text.replaceAll('\n', '\r\n')}`,
      'c.yaml': Buffer.from(`\uFEFF${text}`, 'utf16le'),
      'other.yaml': 'not: [ours',
    };
    expect(await lint(files)).toMatchObject({
      code: 1,
      lines: ['a.yaml', 'b.yml', 'c.yaml'].flatMap((file) => [
        line(`${file}:8`, 'Did you mean "tagwire/approval"'),
        line(`${file}:9`, 'not a duration'),
        line(`${file}:10`, 'does nothing without promote-from'),
      ]),
    });
  });

  it('passes over templates, and checks what stands beside them', async () => {
    const templated = [
      "tagwire/image-list: '{{.alias}}={{.image}}:latest'",
      "tagwire/update-strategy: '{{.strategy}}'",
      "tagwire/promote-from: 'shop-{{.before}}'",
      'tagwire/soak: 5m',
      "tagwire/write-back-method: '{{.method}}'",
      'tagwire/web.pull-request: gitea',
    ];
    const helm = `{{- range .Values.apps }}\n---\n${application('{{ .name }}', ['{{- if .gated }}', 'tagwire/approval: {{ .size | quote }}', '{{- else }}', 'tagwire/approval: mayor', '{{- end }}'])}{{- end }}\n`;
    expect(
      await lint({
        'good.yaml': applicationSet(...templated),
        'bad.yaml': applicationSet(...templated, 'tagwire/rollback: 15 min later'),
        'chart/templates/apps.yaml': helm,
      }),
    ).toMatchObject({
      code: 1,
      lines: [
        line('bad.yaml:15', 'not a duration'),
        line('chart/templates/apps.yaml:11', 'Did you mean "major"'),
      ],
    });
  });

  it('checks an ImageUpdater resource, whether or not it selects an Application there', async () => {
    const updater = (name, field) => `apiVersion: argocd-image-updater.argoproj.io/v1alpha1
kind: ImageUpdater
metadata: {name: ${name}}
spec:
  applicationRefs:
    - namePattern: ${name}
      images:
        - alias: app
          imageName: registry.test/shop
          commonUpdateSettings:
            ${field}
`;
    const files = {
      'a.yaml': updater('shop', 'updateStrategy: semvr'),
      'b.yaml': updater('other', 'allowTag: any'),
      'shop.yaml': application('shop'),
    };
    expect(await lint(files)).toMatchObject({
      code: 1,
      lines: [line('a.yaml:11', 'Did you mean "semver"'), line('b.yaml:11', 'Did you mean "allowTags"')],
    });
  });

  it('applies the environments of a configuration', async () => {
    const environments = [
      { name: 'staging', match: { destinations: 'staging' } },
      {
        name: 'production',
        match: { destinations: 'prod-*' },
        after: 'staging',
        require: { approval: 'minor' },
      },
    ];
    const files = {
      'shop.yaml': application('shop', ['tagwire/approval: none', 'tagwire/soak: 5m'], '', 'prod-eu'),
    };
    expect(await lint(files, { environments })).toMatchObject({
      code: 0,
      lines: [
        line('shop.yaml:6', 'warning: tagwire/approval has no effect'),
        line('shop.yaml:8', 'warning: .*pairBy'),
      ],
    });
    const set = applicationSet('tagwire/image-list: registry.test/shop', 'tagwire/soak: 5m');
    expect((await lint({ ...files, 'set.yaml': set }, { environments })).lines).toHaveLength(1);
    expect((await lint(files)).code).toBe(1);
  });

  it('reads a templatePatch, and finds missing quotes, a misplaced list and an environment that fits nothing', async () => {
    const patch =
      '  templatePatch: |\n    {{- if .slow }}\n    metadata: {annotations: {tagwire/soke: 5m}}\n    {{- end }}\n';
    const files = {
      'a.yaml': applicationSet('tagwire/image-list: registry.test/shop') + patch,
      'b.yaml': application('b', ['tagwire/pause: true']),
      'c.yaml': application('c').replace('annotations', 'annotation'),
    };
    expect((await lint(files)).lines).toEqual([
      line('a.yaml:8', 'tagwire/soak'),
      line('b.yaml:6', 'warning: .*"true"'),
      line('c.yaml:1', 'metadata.annotations'),
    ]);
    const environments = [
      { name: 'production', match: { destinations: 'prd-*' }, require: { approval: 'minor' } },
    ];
    expect((await lint({ 'a.yaml': application('a', [], '', 'prod-eu') }, { environments })).lines).toEqual([
      line('a.yaml:5', 'warning: .*in production'),
    ]);
  });

  it('warns of an upstream that none of the files has', async () => {
    const files = {
      'a.yaml': application('a', [
        'tagwire/promote-from: stagin, staging, shop-dev',
        'tagwire/promote-from-selector: wave=1',
      ]),
      'b.yaml': application('staging'),
      'set.yaml': applicationSet('tagwire/image-list: registry.test/shop'),
    };
    expect(await lint(files)).toMatchObject({
      code: 0,
      lines: [
        line('a.yaml:6', 'warning: .*argocd/stagin, .*Did you mean "staging"'),
        line('a.yaml:7', 'warning: .*wave=1'),
      ],
    });
  });

  it('warns of an override file that nothing reads, or that hides a value beside it', async () => {
    const images = (tag) => `kustomize:\n  images:\n    - registry.test/shop:${tag}\n`;
    const files = {
      'apps.yaml': [
        application('shop'),
        application('same'),
        application('helm', [], ', helm: {valueFiles: [prod.yaml]}'),
      ].join('---\n'),
      'apps/shop/kustomization.yaml': 'images:\n  - {name: registry.test/shop, newTag: 1.10}\n',
      'apps/shop/prod.yaml': 'image: {tag: 1.0.0}\n',
      'apps/shop/.argocd-source-shop.yaml': images('1.2.0'),
      'apps/shop/.argocd-source-same.yaml': images('1.10'),
      'apps/shop/.argocd-source-old.yaml': images('1.2.0'),
      'apps/shop/.argocd-source-helm.yaml': 'helm:\n  parameters:\n    - {name: image.tag, value: 1.2.0}\n',
      'apps/cart/.argocd-source-shop.yaml': images('1.2.0'),
    };
    expect(await lint(files)).toMatchObject({
      code: 0,
      lines: [
        line('apps/cart/.argocd-source-shop.yaml:1', 'No Application in these files reads'),
        line('apps/shop/.argocd-source-helm.yaml:3', 'hides 1.0.0 in repo/apps/shop/prod.yaml'),
        line('apps/shop/.argocd-source-old.yaml:1', 'No Application in these files reads'),
        line('apps/shop/.argocd-source-shop.yaml:3', 'hides 1.10 in'),
      ],
    });
  });

  it('finds broken YAML, a wrong kind and annotations in the wrong place, and refuses a path that is missing', async () => {
    const files = {
      'kind.yaml': application('a').replace('kind: Application', 'kind: Aplication'),
      'set.yaml': application('a').replace('kind: Application', 'kind: ApplicationSet'),
      'tabs.yaml': application('a').replace('    tagwire', '\ttagwire'),
    };
    expect(await lint(files)).toMatchObject({
      code: 1,
      lines: [
        line('kind.yaml:1', 'kind: Application'),
        line('set.yaml:1', 'spec.template.metadata'),
        line('tabs.yaml:6', 'valid YAML'),
      ],
    });
    expect(await lint({}, {}, 'nowhere')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Cannot read nowhere'),
    });
  });
});
