import { MARK_CONFIG_MAP } from '../../lib/adapters/argocd/marks.ts';
import { APP_PROJECTS, APPLICATIONS, EVENTS, IMAGE_UPDATERS } from '../../lib/adapters/argocd/resources.ts';
import type { Address, ResourceKind } from '../../lib/adapters/clusters/client.ts';
import type { Home } from '../../lib/adapters/clusters/home.ts';
import { CONFIG_MAPS, SECRETS } from '../../lib/adapters/clusters/resources.ts';
import { failure, type Check } from './check.ts';

const CONFIG_MAP_NAMES = [
  'argocd-cm',
  'argocd-cmd-params-cm',
  'argocd-ssh-known-hosts-cm',
  'argocd-tls-certs-cm',
];

export interface Usage {
  /** Those of the watched Applications. */
  namespaces: string[];
  legacy: boolean;
  register: boolean;
}

interface Right {
  verbs: string[];
  kind: ResourceKind;
  addresses: Address[];
  /** What is lost without it, if tagwire can go on. */
  optional?: string;
  manifest?: string;
}

async function rightsFor(
  { client, namespace }: Home,
  { namespaces, legacy, register }: Usage,
): Promise<Right[]> {
  const own = [{ namespace }];
  const all = [
    ...own,
    ...namespaces.filter((other) => other !== namespace).map((other) => ({ namespace: other })),
  ];
  const statuses = all.map((address) => ({ ...address, subresource: 'status' }));
  const configMaps = CONFIG_MAP_NAMES.map((name) => ({ namespace, name }));
  const forUpdaters = [
    { verbs: ['list'], kind: IMAGE_UPDATERS, addresses: all, optional: 'ImageUpdater resources are ignored' },
    { verbs: ['patch'], kind: IMAGE_UPDATERS, addresses: statuses, optional: 'their status goes stale' },
  ];
  return [
    { verbs: ['get', 'list', 'patch'], kind: APPLICATIONS, addresses: all },
    { verbs: ['list'], kind: APP_PROJECTS, addresses: own },
    { verbs: ['create'], kind: EVENTS, addresses: all, optional: 'updates leave no Event' },
    {
      verbs: ['list'],
      kind: EVENTS,
      addresses: all,
      optional: 'a failed sync goes unseen if another follows at once',
    },
    {
      verbs: ['get', 'list'],
      kind: SECRETS,
      addresses: own,
      optional: "Argo CD's clusters and git logins are unknown",
    },
    {
      verbs: ['get'],
      kind: CONFIG_MAPS,
      addresses: configMaps,
      optional: "Argo CD's settings there are ignored",
    },
    {
      verbs: ['get', 'create', 'patch'],
      kind: CONFIG_MAPS,
      addresses: [{ namespace, name: MARK_CONFIG_MAP }],
      optional: 'a lost store would not be noticed',
    },
    ...(legacy && (await client.serves(IMAGE_UPDATERS)) ? forUpdaters : []),
    ...(register
      ? [
          {
            verbs: ['create', 'patch', 'delete'],
            kind: SECRETS,
            addresses: own,
            manifest: 'register-clusters.yaml',
          },
        ]
      : []),
  ];
}

async function checkVerb(
  home: Home,
  verb: string,
  { kind, addresses, optional, manifest }: Right,
): Promise<Check> {
  const resource = [kind.plural, addresses[0]?.subresource].filter(Boolean).join('/');
  const topic = { area: 'rbac', subject: `${verb} ${resource}` } as const;
  const answers = await Promise.all(addresses.map((address) => home.client.may(verb, kind, address)));
  const denied = addresses.filter((_, index) => !answers[index]);
  if (denied.length === 0) return { ...topic, status: 'ok', message: 'Allowed.' };

  const places = denied.map(({ namespace, name }) => [namespace, name].filter(Boolean).join('/')).join(', ');
  const isElsewhere = denied.every(({ namespace }) => namespace !== home.namespace);
  return {
    ...topic,
    status: optional ? 'warning' : 'failed',
    message: `Denied in ${places}${optional ? `, so ${optional}` : ''}.`,
    fix: `Apply rbac/${manifest ?? (isElsewhere ? 'any-namespace.yaml, or rbac/one-namespace.yaml in each' : 'argocd-cluster.yaml')}.`,
  };
}

/** Asks the API server about each verb, so that nothing has to be written to find out. */
export async function checkRbac(home: Home, usage: Usage): Promise<Check[]> {
  try {
    const rights = await rightsFor(home, usage);
    return await Promise.all(
      rights.flatMap((right) => right.verbs.map((verb) => checkVerb(home, verb, right))),
    );
  } catch (error) {
    return [failure({ area: 'rbac', subject: 'every verb' }, error, 'warning')];
  }
}
