import { partitionKeysOf } from '../../lib/adapters/store/dynamodb-items.ts';
import { letsAnyoneAct } from '../../lib/config/access.ts';
import type { Config } from '../../lib/config/schema.ts';
import { managedWorkspaceOf } from '../../lib/config/verifications.ts';
import { unique } from '../../lib/core/model/collections.ts';
import type { Partition } from '../../lib/core/model/ports/store.ts';
import {
  journalPart,
  LEDGER,
  ORDERS,
  PAUSES,
  RELEASES,
  SIGN_OUTS,
  tagsSeenIn,
} from '../../lib/flows/store/partitions.ts';
import type { FunctionName } from '../functions.ts';
import {
  CLUSTER_USERS,
  NOTIFIERS,
  prometheusServersOf,
  referencesOf,
  targetOf,
  WORKERS,
} from './references.ts';
import { arn, attribute, generatedId } from './template.ts';

export interface Statement {
  Effect: 'Allow';
  Action: string[];
  Resource: (string | object)[];
  Condition?: object;
}

/** No statement at all where there is no resource, since IAM refuses an empty list. */
function allow(
  Action: string[],
  resources: (string | object | undefined)[],
  Condition?: object,
): Statement[] {
  const Resource = unique(resources).filter((resource) => resource !== undefined);
  return Resource.length > 0 ? [{ Effect: 'Allow', Action, Resource, ...(Condition && { Condition }) }] : [];
}

const send = (...queues: string[]): Statement[] =>
  allow(
    ['sqs:SendMessage'],
    queues.map((queue) => attribute(queue)),
  );

const consume = (queue: string): Statement[] =>
  allow(['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'], [attribute(queue)]);

const STORE_READS = ['dynamodb:BatchGetItem', 'dynamodb:Query'];
const STORE_WRITES = ['dynamodb:BatchWriteItem', 'dynamodb:PutItem', 'dynamodb:DeleteItem'];
const READ_STORE = allow(STORE_READS, [attribute('Store')]);
const USE_STORE = allow([...STORE_READS, ...STORE_WRITES], [attribute('Store')]);
const WORK = [...send('ChecksQueue', 'WritesQueue', 'DeadChecksQueue'), ...USE_STORE];

// What an action changes. A retry also discards damaged first-seen times.
const ACTION_PARTITIONS = [LEDGER, PAUSES, ORDERS, RELEASES, journalPart('*'), tagsSeenIn('*')];
const writeOnly = (partitions: Partition<unknown>[]): Statement[] =>
  allow(STORE_WRITES, [attribute('Store')], {
    'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': partitions.flatMap(partitionKeysOf) },
  });

const QUEUES_AND_STORE: Record<FunctionName, Statement[]> = {
  webhook: send('ChecksQueue'),
  'ecr-event': send('ChecksQueue', 'DeadEventsQueue'),
  sweep: [...send('ChecksQueue', 'WritesQueue'), ...USE_STORE],
  check: [...consume('ChecksQueue'), ...WORK],
  write: [...consume('WritesQueue'), ...WORK],
  clusters: [],
  status: READ_STORE,
};

// Lambda makes the network interfaces with the function's role, and these actions take no narrower resource.
const JOIN_VPC = allow(
  [
    'ec2:CreateNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:DeleteNetworkInterface',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ],
  ['*'],
);

/** Secrets Manager ends an ARN with six random characters. IAM knows only the wildcards `*` and `?`. */
function secretArns(id: string): (string | object)[] {
  const pattern = id.replaceAll(/\{[^}]*\}|\[[^\]]*\]/g, '*');
  return id.startsWith('arn:')
    ? [pattern, `${pattern}-??????`]
    : [arn('secretsmanager', `secret:${pattern}-??????`)];
}

function readSecrets(config: Config, name: FunctionName): Statement[] {
  const own = referencesOf(config).filter(({ readers }) => readers.includes(name));
  const allowed = isOneOf(WORKERS, name) ? config.allow.flatMap(({ references }) => references) : [];
  const ids = [...own.map(({ reference }) => reference), ...allowed].flatMap(
    (reference) => targetOf(reference, 'secretsmanager')?.split('#', 1) ?? [],
  );
  if (ids.length === 0) return [];
  return [
    ...allow(['secretsmanager:GetSecretValue'], unique(ids).flatMap(secretArns)),
    ...allow(['kms:Decrypt'], config.aws.kmsKeys, { StringLike: { 'kms:ViaService': 'secretsmanager.*' } }),
  ];
}

function readRegistries({ registries }: Config): Statement[] {
  return [
    ...allow(
      ['ecr:GetAuthorizationToken', 'ecr-public:GetAuthorizationToken', 'sts:GetServiceBearerToken'],
      ['*'],
    ),
    // Applications name the repositories, in any region and account. Another account's own policy must agree.
    ...allow(
      ['ecr:ListImages', 'ecr:DescribeImages', 'ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'],
      [arn('ecr', 'repository/*', '*', '*')],
    ),
    ...allow(
      ['sts:AssumeRole'],
      registries.map(({ roleArn }) => roleArn),
    ),
  ];
}

function readMetrics(config: Config): Statement[] {
  const signed = prometheusServersOf(config).filter(
    ({ secret, sigv4, url }) => !secret && (sigv4 ?? managedWorkspaceOf(url)),
  );
  const workspaces = signed
    .filter(({ sigv4 }) => !sigv4?.roleArn)
    .map(({ url = '', sigv4 }) =>
      arn(
        'aps',
        `workspace/${/\/workspaces\/([\w-]+)/.exec(url)?.[1] ?? '*'}`,
        sigv4?.region ?? managedWorkspaceOf(url)?.region,
      ),
    );
  return [
    ...allow(['aps:QueryMetrics', 'aps:ListAlerts'], workspaces),
    ...allow(
      ['sts:AssumeRole'],
      signed.map(({ sigv4 }) => sigv4?.roleArn),
    ),
  ];
}

function publish({ notifications, aws }: Config): Statement[] {
  const topics = notifications.flatMap(({ topicArn }) => topicArn ?? []);
  // SNS encrypts a topic's messages with the rights of whoever publishes them.
  const keys = topics.length > 0 ? aws.kmsKeys : [];
  return [
    ...allow(['sns:Publish', 'sns:ListSubscriptionsByTopic'], topics),
    ...allow(['kms:GenerateDataKey', 'kms:Decrypt'], keys, { StringLike: { 'kms:ViaService': 'sns.*' } }),
  ];
}

const isOneOf = (names: readonly FunctionName[], name: FunctionName): boolean => names.includes(name);

export function functionPermissions(config: Config, name: FunctionName): Statement[] {
  const logGroup = arn('logs', `log-group:\${${generatedId(name, 'LogGroup')}}:*`);
  const usesClusters = isOneOf(CLUSTER_USERS, name);
  return [
    ...allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [logGroup]),
    ...QUEUES_AND_STORE[name],
    ...(name === 'status' && (config.access ?? config.status)
      ? writeOnly([...(letsAnyoneAct(config.access) ? ACTION_PARTITIONS : []), SIGN_OUTS])
      : []),
    // For the check after an order, and for the lookups of `tagwire wait`.
    ...(name === 'status' && (config.access ?? config.status) ? send('ChecksQueue') : []),
    ...readSecrets(config, name),
    ...(usesClusters ? allow(['sts:AssumeRole'], [attribute('ClusterAccessRole')]) : []),
    ...(usesClusters && config.aws.vpc ? JOIN_VPC : []),
    ...(isOneOf(WORKERS, name) ? readRegistries(config) : []),
    ...(name === 'check' ? readMetrics(config) : []),
    ...(isOneOf(NOTIFIERS, name) ? publish(config) : []),
  ];
}

/** AWS's managed Argo CD names its clusters by ARN, in any region. Each cluster still has to admit the role. */
function eksDestinationPermissions({ argocd, clusters }: Config): Statement[] {
  if (!argocd.some(({ eks, kubeconfig }) => eks ?? kubeconfig)) return [];
  const everyCluster = arn('eks', 'cluster/*', '*');
  const homes = argocd.flatMap(({ eks }) => (eks && !eks.roleArn ? [eks] : []));
  const capabilities = homes.flatMap(({ name, region }) => [
    arn('eks', `cluster/${name}`, region),
    arn('eks', `capability/${name}/*`, region),
  ]);
  const toRegister = [
    ...allow(['eks:ListClusters'], ['*']),
    ...allow(['eks:ListCapabilities', 'eks:DescribeCapability'], capabilities),
  ];
  return [...allow(['eks:DescribeCluster'], [everyCluster]), ...(clusters.register ? toRegister : [])];
}

/** For the one identity that EKS clusters, Google and Azure admit. */
export function clusterAccessPermissions(config: Config): Statement[] {
  const { argocd, cloud } = config;
  const clusters = argocd.flatMap(({ eks }) => eks ?? []);
  const direct = clusters.filter(({ roleArn }) => !roleArn);
  return [
    ...allow(
      ['eks:DescribeCluster'],
      direct.map(({ name, region }) => arn('eks', `cluster/${name}`, region)),
    ),
    ...allow(
      ['sts:AssumeRole'],
      [...clusters.map(({ roleArn }) => roleArn), ...(cloud.aws?.clusterRoles ?? [])],
    ),
    ...eksDestinationPermissions(config),
    ...allow(['sts:GetWebIdentityToken'], cloud.azure && !cloud.azure.clientSecret ? ['*'] : []),
  ];
}
