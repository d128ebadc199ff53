import { Document, isScalar, visit } from 'yaml';
import type { Hosting } from './next-steps.ts';

/** The sections that `init` has something to say about. An empty one is left as a commented example. */
export interface Sections {
  argocd: object[];
  /** A guess, which is written as a comment. */
  environments?: object[];
  registries?: object[];
  git?: object;
  sweep?: object;
  allow?: object[];
}

const EXAMPLE_SECRETS: Record<Hosting, { webhook: string; status: string }> = {
  aws: { webhook: 'secretsmanager:tagwire/hooks#generic', status: 'secretsmanager:tagwire/status' },
  cluster: { webhook: 'env:WEBHOOK_SECRET', status: 'env:STATUS_TOKEN' },
};

const partsFor = (hosting: Hosting): { key: string; about: string; example: string }[] => [
  { key: 'dryRun', about: 'Decide and report, but write nothing.', example: 'dryRun: true' },
  {
    key: 'argocd',
    about: `How Argo CD is reached: kubeconfig, eks, api or directory. While Image Updater still runs, add
"legacy: false" to take only the Applications that have a tagwire/image-list.`,
    example: '',
  },
  {
    key: 'environments',
    about: `Rules for many Applications at once, in the order of promotion. Check each "match" before you use these.`,
    example: `environments:
  - name: staging
    match: {labels: {env: staging}}
  - name: production
    match: {destinations: ["prod-*"]}
    after: staging
    require: {soak: 30m, approval: minor}`,
  },
  {
    key: 'registries',
    about: 'Entries as in registries.conf. Public registries, ECR, Artifact Registry and ACR need none.',
    example: `registries:
  - prefix: registry.example.com
    credentials: pullsecret:argocd/regcred`,
  },
  {
    key: 'git',
    about: "Commits are pushed with Argo CD's own repository logins, and else with git.credentials.",
    example: `git:
  user: tagwire
  email: tagwire@example.com`,
  },
  {
    key: 'webhooks',
    about: 'Each sender gets the route /webhook/NAME. Without one, updates wait for the next sweep.',
    example: `webhooks:
  generic:
    secret: ${EXAMPLE_SECRETS[hosting].webhook}`,
  },
  {
    key: 'sweep',
    about: 'A whole pass, which also repairs what a lost webhook missed.',
    example: 'sweep:\n  interval: 5m',
  },
  {
    key: 'allow',
    about:
      "What Applications may use beyond their project's rights. Review every entry: it is what they ask for.",
    example: `allow:
  - projects: [shop]
    paths: ["apps/shop/**"]`,
  },
  {
    key: 'clusters',
    about: 'Kubeconfig secrets as destinations. With "register: true" Argo CD gets them too.',
    example: `clusters:
  discover:
    - kind: cluster-api
      namespaces: [fleet]`,
  },
  {
    key: 'status',
    about: 'A token that may view everything in the console. "access" adds people who may act.',
    example: `status:\n  token: ${EXAMPLE_SECRETS[hosting].status}`,
  },
];

const HEADER = `tagwire's configuration. "tagwire doctor" tries it against the real systems.
No secret stands here, only references: env:NAME, file:PATH or secretsmanager:ID[#JSON_KEY].`;

const commented = (text: string): string => text.replaceAll(/^/gm, '# ');

function yamlOf(key: string, value: object): string {
  const document = new Document({ [key]: value }, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      if (!list.items.every(isScalar)) return;
      list.flow = list.items.length < 4;
      for (const item of list.items) item.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false }).slice(0, -1);
}

export function renderConfig(sections: Sections, hosting: Hosting = 'aws'): string {
  const values = new Map<string, object | undefined>(Object.entries(sections));
  const parts = partsFor(hosting).map(({ key, about, example }) => {
    const value = values.get(key) ?? {};
    if (Object.keys(value).length === 0) return commented(`${about}\n${example}`);
    return `${commented(about)}\n${key === 'environments' ? commented(yamlOf(key, value)) : yamlOf(key, value)}`;
  });
  return `${[commented(HEADER), ...parts].join('\n\n')}\n`;
}
