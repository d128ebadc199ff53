import { describe, expect, it } from 'vitest';
import { checkClusters } from '../../../../cli/doctor/clusters.ts';
import { notesOnManaged } from '../../../../cli/init/managed.ts';
import { planRegistration } from '../../../../lib/adapters/clusters/registration.ts';
import { dockerConfig, faultOf, instancesFor, logIn, summaryOf } from '../../../support/access.ts';
import { verifyEksToken } from '../../../support/cloud-stand-ins.ts';
import { eksArn, OTHER_ACCOUNT, OTHER_ROLE, OWN_ACCOUNT, startEks } from '../../../support/eks.ts';
import {
  configMapOf,
  projectOf,
  secretOf,
  startKubernetesStandIn,
} from '../../../support/kubernetes-stand-in.ts';
import { kubeconfigOf } from '../../../support/kubernetes.ts';

const [HUB, PROD, AWAY] = [
  eksArn('hub'),
  eksArn('prod', 'us-west-2'),
  eksArn('prod', 'us-west-2', OTHER_ACCOUNT),
];
const EKS = { name: 'hub', region: 'eu-west-1' };
const WITH_ROLE = {
  cloud: { aws: { clusterRoles: [`arn:aws:iam::${OTHER_ACCOUNT}:role/argo-*`, OTHER_ROLE] } },
};

/** As AWS's guide writes it, with no config. */
const registered = (name, server, more = {}) =>
  secretOf(`argocd/${name}`, { name, server, ...more }, 'cluster');
const regcred = (password) => secretOf('shop/regcred', dockerConfig({ 'registry.test': `bot:${password}` }));
const tenant = (...destinations) => projectOf('shop', { sourceRepos: ['*'], destinations });
const appAt = (destination) =>
  summaryOf('argocd/web', { project: 'shop', destination: { ...destination, namespace: 'shop' } });

async function setUp(objects, { env = {}, capability, answer, ...settings }: any = {}) {
  const hub = await startKubernetesStandIn([regcred('of-hub'), ...objects]);
  const prod = await startKubernetesStandIn([regcred('of-prod')], answer);
  const away = await startKubernetesStandIn([regcred('of-away')]);
  const aws = await startEks({ [HUB]: hub.url, [PROD]: prod.url, [AWAY]: away.url }, { capability });
  const made = instancesFor({ argocd: { eks: EKS }, ...settings }, { env });
  const passwordAt = async (destination, more = {}) =>
    (
      await logIn(made.open().access, {
        app: appAt(destination),
        pullSecret: 'pullsecret:shop/regcred',
        ...more,
      })
    ).password;
  return { ...made, hub, prod, away, aws, passwordAt };
}
const tokenOf = ({ requests }, cluster) =>
  verifyEksToken(requests[0].headers.authorization.slice(7), cluster);

describe("a destination of AWS's managed Argo CD", () => {
  const anywhere = tenant({ server: 'arn:aws:eks:*', namespace: 'shop' });

  it("is looked up once in its ARN's region, and entered as the stack's role", async () => {
    const env = { TAGWIRE_CLUSTER_ROLE_ARN: `arn:aws:iam::${OWN_ACCOUNT}:role/cluster-access` };
    const { passwordAt, prod, aws } = await setUp([registered('prod', PROD), anywhere], { env });
    expect([await passwordAt({ server: PROD }), await passwordAt({ name: 'prod' })]).toEqual([
      'of-prod',
      'of-prod',
    ]);
    expect(await passwordAt({ name: 'prod' }, { pullSecretCluster: PROD })).toBe('of-prod');
    expect(tokenOf(prod, 'prod')).toEqual({ signer: 'cluster-access', host: 'sts.us-west-2.amazonaws.com' });
    expect(aws.calls.filter(({ action }) => action === '/clusters/prod')).toHaveLength(1);
  });

  it.each([
    ['the configuration', {}, WITH_ROLE],
    [
      'its secret',
      { config: JSON.stringify({ awsAuthConfig: { clusterName: AWAY, roleARN: OTHER_ROLE } }) },
      {},
    ],
  ])('in another account is reached by a role that %s names', async (_, data, settings) => {
    const { passwordAt, away } = await setUp([registered('away', AWAY, data), anywhere], settings);
    expect([await passwordAt({ server: AWAY }), tokenOf(away, 'prod').signer]).toEqual([
      'of-away',
      'visitor',
    ]);
  });

  it("is never our own account's cluster of the same name", async () => {
    const { passwordAt, prod } = await setUp([registered('away', AWAY), anywhere]);
    expect((await faultOf(passwordAt({ server: AWAY }))).message).toContain(
      `a role of the account ${OTHER_ACCOUNT}`,
    );
    expect(prod.requests).toEqual([]);
  });

  it('must be registered, under a valid ARN', async () => {
    const { passwordAt } = await setUp([
      registered('hub', HUB),
      registered('odd', 'arn:aws:eks:x'),
      tenant({ name: 'odd', namespace: '*' }),
    ]);
    expect((await faultOf(passwordAt({ server: PROD }))).message).toContain('No cluster is known as');
    expect((await faultOf(passwordAt({ name: 'odd' }))).message).toContain('has no valid ARN');
  });

  it.each([{ server: HUB }, { name: 'in-cluster' }])(
    "is Argo CD's own cluster as %j",
    async (destination) => {
      const { passwordAt, open } = await setUp([registered('in-cluster', HUB), anywhere]);
      const { destinations, home } = open().kubernetes;
      expect(await passwordAt(destination)).toBe('of-hub');
      expect(await destinations.registered()).toMatchObject([{ server: HUB }]);
      expect((await destinations.resolve(destination)).client).toBe(home.client);
    },
  );

  it("keeps its project's rules, whatever an old argocd-cm says", async () => {
    const { passwordAt } = await setUp([
      registered('prod', PROD),
      registered('hub', HUB),
      tenant({ server: eksArn('staging'), namespace: '*' }),
      projectOf('global', { destinations: [{ server: '*', namespace: 'shop' }] }),
      configMapOf('argocd-cm', { globalProjects: '- projectName: global' }),
    ]);
    expect((await faultOf(passwordAt({ server: PROD }))).reason).toBe('not-permitted');
  });

  it("gives a tenant nothing from Argo CD's cluster unless that is registered", async () => {
    const { passwordAt } = await setUp([
      registered('prod', PROD),
      tenant({ server: '*', namespace: 'shop' }),
    ]);
    expect((await faultOf(passwordAt({ name: 'in-cluster' }))).reason).toBe('not-permitted');
  });

  it('gets its own advice from doctor and init', async () => {
    const objects = [registered('hub', HUB), registered('prod', PROD), registered('away', AWAY)];
    const { open } = await setUp(objects, { answer: () => ({ status: 401 }) });
    const apps = [appAt({ server: PROD }), appAt({ server: 'https://kubernetes.default.svc' })];
    expect((await checkClusters(open().kubernetes, apps)).slice(1)).toMatchObject([
      {
        subject: 'prod',
        status: 'failed',
        fix: expect.stringContaining('--region us-west-2 --cluster-name prod'),
      },
      { subject: 'away', status: 'warning', message: expect.stringContaining('clusterRoles') },
      { subject: 'argocd/web', message: expect.stringContaining('no EKS ARN') },
    ]);
    expect((await notesOnManaged(open().kubernetes, 'aws', EKS)).slice(0, 2)).toEqual([
      expect.stringContaining(`workloads.yaml: ${PROD}, ${AWAY}.`),
      expect.stringContaining(`): ${OTHER_ACCOUNT}.`),
    ]);
  });
});

it.each([
  ['argocd', { server: btoa(PROD) }],
  ['elsewhere', { config: expect.any(String) }],
  [undefined, { config: expect.any(String) }],
])(
  'the first cluster is registered by what the EKS API says of a capability in %s',
  async (capability, data) => {
    const objects: any[] = [];
    const discover = [{ kind: 'secret', namespaces: ['fleet'], selector: '!ignored', cloudLogin: true }];
    const hub = await startKubernetesStandIn(objects, ({ method }) =>
      method === 'POST' ? { json: {} } : undefined,
    );
    await startEks({ [HUB]: hub.url, [PROD]: 'https://prod.test' }, { capability });
    const exec = {
      command: 'aws',
      args: ['--region', 'us-west-2', 'eks', 'get-token', '--cluster-name', 'prod'],
    };
    objects.push(secretOf('fleet/prod', { value: kubeconfigOf({ server: 'https://prod.test' }, { exec }) }));
    const { open, config } = instancesFor({ argocd: { eks: EKS }, clusters: { discover } });
    const [step] = await planRegistration(open().kubernetes.home, config.clusters.discover);
    await step.write();
    expect(JSON.parse(hub.requests.at(-1).body).data).toMatchObject(data);
  },
);
