import { GetRolePolicyCommand, IAMClient, ListRolePoliciesCommand } from '@aws-sdk/client-iam';
import { parse } from 'yaml';
import { remember } from '../../lib/core/model/collections.ts';
import { startStandIn } from './stand-in.ts';

const arn = (service, resource) => `arn:aws:${service}:eu-west-1:123456789012:${resource}`;
const lastPart = (path) => path.split('/').at(-1);

/** By the service in a call's signature: the IAM action and resources that AWS would check. */
const NEEDS = {
  sqs: ({ operation, input }) => [operation.replace(/Batch$/, ''), [arn('sqs', lastPart(input.QueueUrl))]],
  dynamodb: ({ operation, input }) => {
    const tables = input.TableName ? [input.TableName] : Object.keys(input.RequestItems);
    return [operation, tables.map((table) => arn('dynamodb', `table/${table}`))];
  },
  secretsmanager: ({ operation, input }) => [
    operation,
    [arn('secretsmanager', `secret:${input.SecretId}-AbC123`)],
  ],
  sts: ({ operation, input }) => [operation, [input.RoleArn ?? '*']],
  sns: ({ operation, input }) => [operation, [input.TopicArn]],
  ecr: ({ operation, input }) => [
    operation,
    [input.repositoryName ? arn('ecr', `repository/${input.repositoryName}`) : '*'],
  ],
  eks: ({ path }) => ['DescribeCluster', [arn('eks', `cluster/${lastPart(path)}`)]],
};

function callOf({ headers, body, url }) {
  const [, key, service] = /Credential=([^/]+)\/\d+\/[\w-]+\/([\w-]+)\//.exec(headers.authorization)!;
  const target = headers['x-amz-target'];
  const input = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body.toString()));
  const [action, resources] = NEEDS[service]({
    operation: target?.split('.').at(-1) ?? input.Action,
    input,
    path: url.pathname,
  });
  const partitions = [...body.toString().matchAll(/"pk":\{"S":"([^"]+)"/g)].map(([, name]) => name);
  return { key, action: `${service}:${action}`, resources, partitions: [...new Set(partitions)] };
}

/**
 * Stands before moto and notes each call with the role that made it. A function's access key is its role's name.
 * EKS is answered here with `eksCluster`, since moto's answer names a real host.
 */
export async function startCallRecorder(moto, eksCluster?) {
  const calls = [];
  const assumed = new Map();
  const { url } = await startStandIn(async (request) => {
    const { key, action, resources, partitions } = callOf(request);
    calls.push(
      ...resources.map((resource) => ({ role: assumed.get(key) ?? key, action, resource, partitions })),
    );
    if (action === 'eks:DescribeCluster') return { json: { cluster: eksCluster } };

    const headers = Object.entries(request.headers).filter(([name]) =>
      /^(authorization|content-type|x-amz)/.test(name),
    );
    const answer = await fetch(moto.url, { method: 'POST', headers, body: request.body });
    const body = await answer.text();
    if (action === 'sts:AssumeRole')
      assumed.set(/<AccessKeyId>(\w+)</.exec(body)![1], lastPart(resources[0]));
    return { status: answer.status, body };
  });
  return { url, calls };
}

function matches(pattern, text) {
  const source = pattern
    .replaceAll(/[^\w*?]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`).test(text);
}

const policiesByRole = new Map();

async function policiesOf(moto, RoleName) {
  const iam = new IAMClient(moto.client);
  const { PolicyNames } = await iam.send(new ListRolePoliciesCommand({ RoleName }));
  return Promise.all(
    PolicyNames.map((PolicyName) => iam.send(new GetRolePolicyCommand({ RoleName, PolicyName }))),
  );
}

/** Judges a call by the role's policies as they are deployed. The only condition that can hold here is one on the table's partition keys. */
export async function isAllowed(moto, { role: RoleName, action, resource, partitions }) {
  const holds = (condition) => {
    const patterns = condition['ForAllValues:StringLike']?.['dynamodb:LeadingKeys'];
    return !!patterns && partitions.every((name) => patterns.some((pattern) => matches(pattern, name)));
  };
  const policies = await remember(policiesByRole, `${moto.url} ${RoleName}`, () =>
    policiesOf(moto, RoleName),
  );
  // moto prints a template's policy with Python's quotes, which YAML reads.
  return policies
    .flatMap(({ PolicyDocument }) => parse(decodeURIComponent(PolicyDocument)).Statement)
    .some(
      ({ Effect, Action, Resource, Condition }) =>
        Effect === 'Allow' &&
        (!Condition || holds(Condition)) &&
        Action.includes(action) &&
        Resource.some((pattern) => matches(pattern, resource)),
    );
}
