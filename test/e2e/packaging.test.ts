import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { FUNCTIONS } from '../../infra/functions.ts';
import { startMoto } from '../support/moto.ts';
import { tempFolder } from '../support/processes.ts';
import {
  copyCheckout,
  filesOfZip,
  npm,
  serverless,
  serverless4,
  templateIn,
  writeConfig,
} from '../support/stack-package.ts';
import { lacks } from '../support/tools.ts';

const argocd = { eks: { name: 'production' } };
const propertiesOf = ({ Resources }, type) =>
  Object.values(Resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);

const NO_REGION = { AWS_REGION: undefined };

/** Packages a folder that osls has packaged, as version 4 does, and expects the same zips. */
async function expectVersion4ToPackage(folder) {
  const zips = () => FUNCTIONS.map((name) => readFileSync(join(folder, `.serverless/${name}.zip`), 'base64'));
  const fromOsls = zips();
  rmSync(join(folder, '.serverless'), { recursive: true });
  const service = await serverless4(folder);
  expect(service.built).toEqual([]);
  expect(service.warnings.filter((warning) => !warning.includes('the example'))).toEqual([]);
  expect(FUNCTIONS.map((name) => service.functions[name].package.artifact)).toEqual(
    FUNCTIONS.map((name) => `.serverless/${name}.zip`),
  );
  expect(zips().join() === fromOsls.join()).toBe(true);
  return service;
}

let checkout;
beforeAll(async () => {
  checkout = copyCheckout();
  await npm(checkout, ['run', 'package'], NO_REGION);
});

describe('npm run package, with no configuration', () => {
  let template;
  beforeAll(() => {
    template = templateIn(checkout);
  });

  it('gives each function its own zip and role, on Node 24 and arm64', () => {
    const functions = propertiesOf(template, 'AWS::Lambda::Function');
    expect(functions).toMatchObject(
      FUNCTIONS.map((name) => ({
        Handler: `functions/${name}.handler`,
        Runtime: 'nodejs24.x',
        Architectures: ['arm64'],
      })),
    );
    expect(new Set(functions.map(({ Role }) => Role['Fn::GetAtt'][0])).size).toBe(FUNCTIONS.length);
    for (const name of FUNCTIONS)
      expect(Object.keys(filesOfZip(checkout, name))).toEqual(
        expect.arrayContaining([
          `functions/${name}.mjs`,
          'tagwire.yaml',
          'LICENSE',
          'THIRD-PARTY-NOTICES.txt',
        ]),
      );
    expect(propertiesOf(template, 'AWS::Logs::LogGroup')).toMatchObject(
      FUNCTIONS.map(() => ({ RetentionInDays: 30 })),
    );
  });

  it('names what each zip holds, and keeps OpenPGP.js as a file that can be replaced', () => {
    const [webhook, write] = ['webhook', 'write'].map((name) => filesOfZip(checkout, name));
    const textOf = (file) => Buffer.from(file).toString();
    expect(textOf(webhook['THIRD-PARTY-NOTICES.txt'])).toMatch(/^@aws-sdk\/client-sqs \S+ \(Apache-2.0\)$/m);
    expect(textOf(webhook['THIRD-PARTY-NOTICES.txt'])).not.toMatch(/openpgp|ssh2/);
    for (const words of [
      '\nssh2 ',
      'GNU LESSER GENERAL PUBLIC LICENSE',
      'GNU GENERAL PUBLIC LICENSE',
      'openpgpjs/tree/v',
    ])
      expect(textOf(write['THIRD-PARTY-NOTICES.txt'])).toContain(words);

    const holders = Object.keys(write).filter((path) =>
      textOf(write[path]).includes('this is LGPL licensed code'),
    );
    expect(holders).toEqual(['functions/openpgp.mjs']);
    const original = readFileSync(join(checkout, 'node_modules/openpgp/dist/node/openpgp.mjs'));
    expect(original.equals(write['functions/openpgp.mjs'])).toBe(true);
  });

  it('feeds check and write from queues with partial batches, dead letters and time enough', () => {
    const mappings = propertiesOf(template, 'AWS::Lambda::EventSourceMapping');
    expect(mappings).toHaveLength(2);
    for (const mapping of mappings) {
      const target = (attribute) => template.Resources[attribute['Fn::GetAtt'][0]].Properties;
      const queue = target(mapping.EventSourceArn);
      expect(mapping).toMatchObject({
        FunctionResponseTypes: ['ReportBatchItemFailures'],
        ScalingConfig: { MaximumConcurrency: 4 },
      });
      expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * target(mapping.FunctionName).Timeout);
      expect(target(queue.RedrivePolicy.deadLetterTargetArn).FifoQueue).toBe(queue.FifoQueue);
    }
  });

  it('throttles the API, schedules the sweep, listens to ECR and keeps the table', () => {
    const { HttpApiStage, Store } = template.Resources;
    expect(HttpApiStage.Properties.DefaultRouteSettings).toEqual({
      ThrottlingRateLimit: 100,
      ThrottlingBurstLimit: 500,
    });
    expect(propertiesOf(template, 'AWS::Events::Rule')).toMatchObject([
      { ScheduleExpression: 'rate(5 minutes)' },
      { EventPattern: { source: ['aws.ecr'] } },
    ]);
    expect(Store).toMatchObject({
      DeletionPolicy: 'Retain',
      Properties: { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
    });
  });

  it('gives the same zips under the Serverless Framework 4, which builds nothing itself', async () => {
    const { functions } = await expectVersion4ToPackage(checkout);
    expect(functions.check).not.toHaveProperty('vpc');
  });

  it('is as far as the example goes: a deploy asks for a configuration', async () => {
    expect(await serverless(checkout, ['deploy'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('There is no tagwire.yaml'),
    });
  });
});

describe('a stack folder', () => {
  let folder, writeStackFolder;
  const packageWith = (settings) => {
    writeConfig(folder, settings);
    return serverless(join(folder, 'deploy'), ['package']);
  };

  beforeAll(async () => {
    ({ writeStackFolder } = await import(pathToFileURL(join(checkout, 'cli/init/stack-folder.ts')).href));
    folder = tempFolder('stack');
    writeStackFolder(join(folder, 'deploy'), join(folder, 'tagwire.yaml'));
  });

  it('packages its configuration, with the certificates that it names and its VPC', async () => {
    mkdirSync(join(folder, 'certs'));
    writeFileSync(join(folder, 'certs/ca.pem'), 'a certificate');
    const registries = [{ prefix: 'r.example.com', ca_file: './certs/ca.pem' }];
    const aws = { vpc: { securityGroupIds: 'sg-1', subnetIds: ['subnet-1', 'subnet-2'] } };
    expect(
      await packageWith({ argocd, registries, aws, git: { commitMessageTemplate: '${not:a-variable}' } }),
    ).toMatchObject({ code: 0 });

    const [check, webhook] = ['check', 'webhook'].map((name) => filesOfZip(join(folder, 'deploy'), name));
    expect(Buffer.from(check['tagwire.yaml'])).toEqual(readFileSync(join(folder, 'tagwire.yaml')));
    expect(Buffer.from(check['certs/ca.pem']).toString()).toBe('a certificate');
    expect(Object.keys(webhook)).not.toContain('certs/ca.pem');
    const inVpc = propertiesOf(templateIn(join(folder, 'deploy')), 'AWS::Lambda::Function').filter(
      ({ VpcConfig }) => VpcConfig?.SubnetIds.length === 2,
    );
    expect(inVpc.map(({ FunctionName }) => FunctionName)).toEqual(
      ['sweep', 'check', 'write', 'clusters'].map((name) => `tagwire-dev-${name}`),
    );

    const { functions } = await expectVersion4ToPackage(join(folder, 'deploy'));
    expect([functions.write.vpc.subnetIds, functions.webhook.vpc]).toEqual([aws.vpc.subnetIds, undefined]);
  });

  it('refuses a deploy without a region, whatever the AWS profile says', async () => {
    writeConfig(folder, { argocd });
    writeFileSync(join(folder, 'aws-config'), '[default]\nregion = eu-west-1\n');
    const env = { ...NO_REGION, AWS_CONFIG_FILE: join(folder, 'aws-config') };
    expect(await serverless(join(folder, 'deploy'), ['deploy'], env)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('No region is set. Pass --region'),
    });
  });

  it.each([
    [
      'a secret from the environment',
      { argocd, status: { token: 'env:TOKEN' } },
      /tagwire\.yaml: status\.token: .*secretsmanager:tagwire\/status-token/,
    ],
    ['an unknown key', { argocd, sweeep: {} }, /tagwire\.yaml:\d+: .*Did you mean "sweep"/],
  ])('refuses %s, with the fix and no stack trace', async (_, settings, message) => {
    rmSync(join(folder, 'deploy/.serverless'), { recursive: true, force: true });
    const { code, stdout } = await packageWith(settings);
    expect([code, stdout]).toEqual([1, expect.stringMatching(message)]);
    expect(stdout).not.toMatch(/^\s+at /m);
    expect(existsSync(join(folder, 'deploy/.serverless/status.zip'))).toBe(false);
  });

  it('overwrites nothing', () => {
    const other = tempFolder('stack');
    writeFileSync(join(other, 'package.json'), 'mine');
    expect(writeStackFolder(other)).toContain(join(other, 'serverless.yml'));
    expect(readFileSync(join(other, 'package.json'), 'utf8')).toBe('mine');
    expect([...writeStackFolder(other), ...writeStackFolder(checkout)]).toEqual([]);
  });
});

describe.skipIf(lacks('moto_server', 'cfn-lint'))('a stack folder that version 0.1.0 wrote', () => {
  it('deploys once a region is named, and loads under the Serverless Framework 4', async () => {
    const folder = tempFolder('stack');
    cpSync(join(checkout, 'test/cases/folder-v1'), folder, { recursive: true });
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(checkout, join(folder, 'node_modules/tagwire'));
    writeConfig(folder, { argocd });

    const env = { ...(await startMoto()).env, ...NO_REGION };
    const unnamed = await serverless(folder, ['deploy'], env);
    expect([unnamed.code, unnamed.stdout]).toEqual([1, expect.stringContaining('No region is set')]);
    const { code, stdout, stderr } = await serverless(folder, ['deploy', '--region', 'us-east-1'], env);
    expect(code, stdout + stderr).toBe(0);
    await expectVersion4ToPackage(folder);
  });
});
