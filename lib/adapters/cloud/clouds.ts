import type { CloudConfig } from '../../config/cloud.ts';
import { once } from '../../core/model/collections.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { createAzure, type ServicePrincipal } from './azure.ts';
import type { EksApi } from './eks-api.ts';
import type { EksCluster } from './eks.ts';
import { createGoogle } from './google.ts';
import type { CloudName } from './hosts.ts';
import type { RegistryCloud } from './registry-cloud.ts';
import type { AwsSigner } from './sigv4.ts';
import type { Token } from './token.ts';

/** Our identity in each cloud, for the life of the process. An SDK is loaded when it is first needed. */
export interface Clouds {
  registry(cloud: CloudName): Promise<RegistryCloud>;
  eks(): Promise<EksApi>;
  eksToken(cluster: EksCluster): Promise<Token>;
  signGet(url: URL, signer: AwsSigner): Promise<Record<string, string>>;
  googleToken(): Promise<Token>;
  azureToken(scope: string, principal?: ServicePrincipal): Promise<Token>;
}

export function createClouds(config: CloudConfig, platform: Platform): Clouds {
  const aws = once(async () => new (await import('./aws-identity.ts')).AwsIdentity(platform));
  const google = createGoogle(config.google, aws, platform);
  const azure = createAzure(config.azure, aws, platform);
  const registries: Record<CloudName, () => RegistryCloud | Promise<RegistryCloud>> = {
    ecr: once(async () => (await import('./ecr.ts')).createEcr(await aws(), platform)),
    google: () => google,
    azure: () => azure,
  };
  return {
    registry: async (cloud) => registries[cloud](),
    eks: once(async () => new (await import('./eks-api.ts')).EksApi(await aws(), platform)),
    eksToken: async (cluster) => (await import('./eks.ts')).eksToken(cluster, await aws(), platform),
    signGet: async (url, signer) => (await import('./sigv4.ts')).signGet(url, signer, await aws(), platform),
    googleToken: () => google.token(),
    azureToken: (scope, principal) => azure.token(scope, principal),
  };
}
