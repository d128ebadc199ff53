import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { FUNCTIONS } from '../../../../infra/functions.ts';
import { clusterAccessPermissions, functionPermissions } from '../../../../infra/stack/permissions.ts';
import { referencesOf } from '../../../../infra/stack/references.ts';
import { roles } from '../../../../infra/stack/roles.ts';
import { secretReference } from '../../../../lib/config/fields.ts';
import { configSchema } from '../../../../lib/config/schema.ts';
import { testConfig } from '../../../support/platform.ts';

const role = (name) => `arn:aws:iam::444455556666:role/${name}`;
const TOPIC = 'arn:aws:sns:eu-west-1:111122223333:deploys';

const EVERYTHING = testConfig({
  argocd: [
    { name: 'a', kubeconfig: 'secretsmanager:kubeconfig' },
    {
      name: 'b',
      api: {
        url: 'https://argocd.example.com',
        token: 'secretsmanager:argocd#token',
        ca: 'secretsmanager:argocd#ca',
      },
    },
    { name: 'c', eks: { name: 'home' } },
    { name: 'd', eks: { name: 'away', region: 'us-east-2', roleArn: role('eks') } },
  ],
  sources: [{ url: 'https://github.com/acme/', forge: 'github', secret: 'secretsmanager:git' }],
  cloud: {
    aws: { clusterRoles: [role('fleet-*')] },
    google: { credentials: 'secretsmanager:google' },
    azure: { tenantId: 't', clientId: 'c', clientSecret: 'secretsmanager:azure' },
  },
  registries: [{ prefix: 'r.example.com', credentials: 'secretsmanager:registry', roleArn: role('ecr') }],
  git: {
    signing: {
      method: 'ssh',
      key: 'secretsmanager:signing',
      passphrase: 'secretsmanager:signing#passphrase',
    },
    credentials: [{ url: 'https://git.example.com/', secret: 'secretsmanager:git' }],
  },
  notifications: [
    { type: 'webhook', url: 'secretsmanager:notify#url', secret: 'secretsmanager:notify#key' },
    { type: 'sns', topicArn: TOPIC },
  ],
  webhooks: { generic: { secret: ['secretsmanager:hooks#old', 'secretsmanager:hooks#new'] } },
  status: { token: 'secretsmanager:status' },
  server: 'https://tagwire.example.com',
  access: {
    tokens: { ci: 'secretsmanager:status#ci' },
    oidc: {
      issuer: 'https://login.example.com',
      clientId: 'tagwire',
      clientSecret: 'secretsmanager:status#oidc',
    },
    grants: [{ who: 'token:ci', can: 'view' }],
  },
  allow: [{ projects: ['shop'], references: ['secretsmanager:shop/*#login', 'env:DOCKER_*'] }],
});

const textOf = (resource) => resource['Fn::Sub'] ?? resource['Fn::GetAtt']?.[0] ?? resource;
const resourcesFor = (statements, action) =>
  statements.filter(({ Action }) => Action.includes(action)).flatMap(({ Resource }) => Resource.map(textOf));
const granted = (name, action, config = EVERYTHING) =>
  resourcesFor(functionPermissions(config, name), action);

/** The keys of a schema that take a reference to a secret. */
function secretKeysOf(schema, path = []) {
  if (schema === secretReference) return [path.join('.')];
  const { shape = {}, innerType, out, element, valueType } = schema._zod.def;
  const inner = [innerType, out, element, valueType].filter((each) => each instanceof z.ZodMiniType);
  return [
    ...Object.entries(shape).flatMap(([key, field]) => secretKeysOf(field, [...path, key])),
    ...inner.flatMap((each) => secretKeysOf(each, path)),
  ];
}

describe('roles', () => {
  const clusters = ['kubeconfig', 'argocd', 'google', 'azure'];

  it.each([
    ['webhook', ['hooks']],
    ['ecr-event', []],
    ['status', ['status']],
    ['sweep', clusters],
    ['clusters', clusters],
    ['check', [...clusters, 'registry', 'git', 'shop/*']],
    ['write', [...clusters, 'registry', 'git', 'signing', 'notify', 'shop/*']],
  ])('let %s read only its own secrets', (name, ids) => {
    const prefix = 'arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:';
    expect(granted(name, 'secretsmanager:GetSecretValue')).toEqual(ids.map((id) => `${prefix}${id}-??????`));
  });

  it('know every key of the configuration that refers to a secret', () => {
    const known = referencesOf(EVERYTHING).map(({ key }) => key.replace(/\[\d+\]|\.generic|\.ci$/, ''));
    expect(secretKeysOf(configSchema)).toContain('webhooks.secret');
    expect(known).toEqual(expect.arrayContaining(secretKeysOf(configSchema)));
  });

  it("take another account's secret by its ARN, and its key only through Secrets Manager", () => {
    const [arn, key] = [
      'arn:aws:secretsmanager:us-east-2:444455556666:secret:status',
      'arn:aws:kms:us-east-2:444455556666:key/k',
    ];
    const config = testConfig({ status: { token: `secretsmanager:${arn}#token` }, aws: { kmsKeys: key } });
    expect(granted('status', 'secretsmanager:GetSecretValue', config)).toEqual([arn, `${arn}-??????`]);
    expect(functionPermissions(config, 'status').at(-1)).toMatchObject({
      Action: ['kms:Decrypt'],
      Resource: [key],
      Condition: { StringLike: { 'kms:ViaService': 'secretsmanager.*' } },
    });
    expect(granted('webhook', 'kms:Decrypt', config)).toEqual([]);
  });

  it('let the functions that face the internet do next to nothing', () => {
    const actionsOf = (name) => functionPermissions(EVERYTHING, name).flatMap(({ Action }) => Action);
    const base = ['logs:CreateLogStream', 'logs:PutLogEvents'];
    expect(actionsOf('webhook')).toEqual([...base, 'sqs:SendMessage', 'secretsmanager:GetSecretValue']);
    expect(granted('webhook', 'sqs:SendMessage')).toEqual(['ChecksQueue']);
    expect(actionsOf('status')).toEqual([
      ...base,
      'dynamodb:BatchGetItem',
      'dynamodb:Query',
      'dynamodb:BatchWriteItem',
      'dynamodb:PutItem',
      'dynamodb:DeleteItem',
      'sqs:SendMessage',
      'secretsmanager:GetSecretValue',
    ]);
    expect(functionPermissions(EVERYTHING, 'status')[2].Condition).toEqual({
      'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [expect.stringMatching(/sign-outs$/)] },
    });
    expect(granted('status', 'sqs:SendMessage')).toEqual(['ChecksQueue']);
  });

  it('let the status function store an action and queue a check, once a grant lets anybody act', () => {
    const config = testConfig({ access: { grants: [{ who: 'group:sre', can: 'operate' }] } });
    const [, reads, writes, sends, ...others] = functionPermissions(config, 'status');
    expect([reads.Action, sends.Resource.map(textOf), others]).toEqual([
      ['dynamodb:BatchGetItem', 'dynamodb:Query'],
      ['ChecksQueue'],
      [],
    ]);
    const keys = writes.Condition!['ForAllValues:StringLike']['dynamodb:LeadingKeys'];
    expect([...new Set(keys.map((key) => key.replace(/^#.#/, '')))]).toEqual([
      'records',
      'pauses',
      'orders',
      'releases',
      'journal#*',
      'seen-tags#*',
      'sign-outs',
    ]);
  });

  it('name no wildcard action, and every resource only for logging in to ECR', () => {
    const statements = FUNCTIONS.flatMap((name) => functionPermissions(EVERYTHING, name));
    expect(statements.flatMap(({ Action }) => Action).join()).not.toContain('*');
    const everywhere = statements
      .filter(({ Resource }) => Resource.includes('*'))
      .flatMap(({ Action }) => Action);
    expect(new Set(everywhere)).toEqual(
      new Set(['ecr:GetAuthorizationToken', 'ecr-public:GetAuthorizationToken', 'sts:GetServiceBearerToken']),
    );
  });

  it("let the workers assume a registry's role and publish to a notification's topic", () => {
    expect(granted('check', 'sts:AssumeRole')).toEqual(['ClusterAccessRole', role('ecr')]);
    expect(granted('sweep', 'sts:AssumeRole')).toEqual(['ClusterAccessRole']);
    expect(granted('write', 'sns:Publish')).toEqual([TOPIC]);
  });

  it('let write alone use the key of an encrypted topic, and only through SNS', () => {
    const kmsKeys = ['arn:aws:kms:eu-west-1:111122223333:key/k'];
    const config = testConfig({ notifications: [{ type: 'sns', topicArn: TOPIC }], aws: { kmsKeys } });
    expect(FUNCTIONS.filter((name) => granted(name, 'kms:GenerateDataKey', config).length > 0)).toEqual([
      'write',
    ]);
    expect(functionPermissions(config, 'write')).toContainEqual({
      Effect: 'Allow',
      Action: ['kms:GenerateDataKey', 'kms:Decrypt'],
      Resource: kmsKeys,
      Condition: { StringLike: { 'kms:ViaService': 'sns.*' } },
    });
  });

  it('let only the functions that reach clusters join the VPC', () => {
    const config = testConfig({ aws: { vpc: { securityGroupIds: 'sg-1', subnetIds: 'subnet-1' } } });
    expect(
      FUNCTIONS.filter((name) => granted(name, 'ec2:CreateNetworkInterface', config).length > 0),
    ).toEqual(['sweep', 'check', 'write', 'clusters']);
  });

  it('all get the permissions boundary', () => {
    const permissionsBoundary = 'arn:aws:iam::111122223333:policy/boundary';
    const all = Object.values(roles(testConfig({ aws: { permissionsBoundary } })));
    expect(all.map(({ Properties }) => Properties.PermissionsBoundary)).toEqual(
      Array(8).fill(permissionsBoundary),
    );
  });
});

describe('the role that clusters admit', () => {
  it('describes the clusters of its own account, and assumes the roles of the others', () => {
    const statements = clusterAccessPermissions(EVERYTHING);
    expect(resourcesFor(statements, 'eks:DescribeCluster')).toEqual([
      'arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/home',
      'arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*',
    ]);
    expect(resourcesFor(statements, 'sts:AssumeRole')).toEqual([role('eks'), role('fleet-*')]);
    expect(resourcesFor(statements, 'sts:GetWebIdentityToken')).toEqual([]);
  });

  it.each([true, false])('may look for clusters and capabilities only to register them: %s', (register) => {
    const statements = clusterAccessPermissions(
      testConfig({ argocd: { eks: { name: 'home' } }, clusters: { register } }),
    );
    for (const action of ['eks:ListClusters', 'eks:ListCapabilities', 'eks:DescribeCapability'])
      expect(resourcesFor(statements, action).length > 0).toBe(register);
  });

  it('may mint a token for Azure when there is no client secret', () => {
    const config = testConfig({ cloud: { azure: { tenantId: 't', clientId: 'c' } } });
    expect(resourcesFor(clusterAccessPermissions(config), 'sts:GetWebIdentityToken')).toEqual(['*']);
  });

  it('can be assumed by four of the functions and by nobody else', () => {
    const all = roles(EVERYTHING);
    const [{ Condition }] = all.ClusterAccessRole.Properties.AssumeRolePolicyDocument.Statement;
    const names = Condition.ArnEquals['aws:PrincipalArn'].map((arn) => textOf(arn).split('role/')[1]);
    expect(names).toEqual(
      ['SweepRole', 'CheckRole', 'WriteRole', 'ClustersRole'].map((id) =>
        textOf(all[id].Properties.RoleName),
      ),
    );
  });
});
