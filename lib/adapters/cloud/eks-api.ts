import {
  DescribeCapabilityCommand,
  DescribeClusterCommand,
  EKSClient,
  ListCapabilitiesCommand,
  ListClustersCommand,
} from '@aws-sdk/client-eks';
import pLimit from 'p-limit';
import { HOUR } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { AWS_CLIENT_OPTIONS } from '../net/aws.ts';
import { awsCall, type AwsIdentity } from './aws-identity.ts';
import type { EksCluster } from './eks.ts';

// AWS allows an account 100 clusters in a region, and more on request.
const MAX_PAGES = 10;
const DESCRIBED_AT_ONCE = 4;

export interface EksDescription {
  arn: string | undefined;
  server: string;
  ca: string;
}

/** An identity sees the clusters of its own account alone. */
export type EksViewer = Omit<EksCluster, 'name'>;

/** What the EKS API says of clusters. Answers are kept for an hour. */
export class EksApi {
  readonly #aws: AwsIdentity;
  readonly #platform: Platform;

  constructor(aws: AwsIdentity, platform: Platform) {
    this.#aws = aws;
    this.#platform = platform;
  }

  describe(cluster: EksCluster): Promise<EksDescription> {
    const { name } = cluster;
    return this.#ask(`cluster ${name}`, cluster, async (client, region) => {
      const doing = `describing the EKS cluster ${name} in ${region} (eks:DescribeCluster)`;
      const found = (await awsCall(doing, client.send(new DescribeClusterCommand({ name })))).cluster;
      if (!found?.endpoint) {
        const message = `The EKS cluster ${name} has no endpoint yet. Wait until it is active.`;
        throw new Fault('cluster-unreachable', message, { retryable: true });
      }
      const ca = Buffer.from(found.certificateAuthority?.data ?? '', 'base64').toString();
      return { arn: found.arn, server: found.endpoint, ca };
    });
  }

  /** The list is read afresh, since a cluster may be new. One that cannot be described just now is left out. */
  async describeAll(viewer: EksViewer): Promise<EksDescription[]> {
    const [client, region] = await this.#connect(viewer);
    const doing = `listing the EKS clusters in ${region} (eks:ListClusters)`;
    const names: string[] = [];
    let nextToken: string | undefined;
    for (let page = 0; page < MAX_PAGES && (page === 0 || nextToken); page++) {
      const answer = await awsCall(
        doing,
        client.send(new ListClustersCommand({ nextToken, maxResults: 100 })),
      );
      names.push(...(answer.clusters ?? []));
      nextToken = answer.nextToken;
    }
    const described = await pLimit(DESCRIBED_AT_ONCE).map(names, (name) =>
      this.describe({ ...viewer, name }).catch(() => []),
    );
    return described.flat();
  }

  /** The namespace of the Argo CD that AWS runs for this cluster, if there is one. */
  managedArgoCdNamespace(cluster: EksCluster): Promise<string | undefined> {
    const clusterName = cluster.name;
    return this.#ask(`capability ${clusterName}`, cluster, async (client) => {
      const doing = `reading the capabilities of the EKS cluster ${clusterName} (eks:ListCapabilities, eks:DescribeCapability)`;
      const { capabilities } = await awsCall(
        doing,
        client.send(new ListCapabilitiesCommand({ clusterName })),
      );
      const capabilityName = capabilities?.find(({ type }) => type === 'ARGOCD')?.capabilityName;
      if (!capabilityName) return undefined;
      const command = new DescribeCapabilityCommand({ clusterName, capabilityName });
      const { capability } = await awsCall(doing, client.send(command));
      return capability?.configuration?.argoCd?.namespace ?? 'argocd';
    });
  }

  async #connect(viewer: EksViewer): Promise<[EKSClient, region: string]> {
    const { roleArn, region = await this.#aws.defaultRegion() } = viewer;
    const credentials = await this.#aws.clusterKeys(region, roleArn);
    return [new EKSClient({ ...AWS_CLIENT_OPTIONS, region, credentials }), region];
  }

  #ask<T>(
    what: string,
    viewer: EksViewer,
    ask: (client: EKSClient, region: string) => Promise<T>,
  ): Promise<T> {
    const { tokens, clock } = this.#platform;
    return tokens.get(`eks-api:${viewer.region ?? ''} ${viewer.roleArn ?? ''} ${what}`, async () => ({
      value: await ask(...(await this.#connect(viewer))),
      expiresAt: clock.now() + HOUR,
    }));
  }
}
