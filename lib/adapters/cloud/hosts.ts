import { AWS_DOMAINS } from '../net/aws.ts';

/** Which registry hosts belong to which cloud. Every pattern is anchored: a token depends on it. */

export type CloudName = 'ecr' | 'google' | 'azure';

export interface EcrRegistry {
  account: string;
  region: string;
  fips: boolean;
  dualStack: boolean;
}

const ECR = /^(\d{12})\.dkr([.-])ecr(-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.(.+)$/;
const DUAL_STACK_DOMAINS = ['on.aws', 'on.amazonwebservices.com.cn'];
const GOOGLE = /^(?:(?:[a-z0-9-]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$/;
const AZURE = /^[a-z0-9-]+(?:\.[a-z0-9]+\.geo)?\.azurecr\.(?:io|cn|us)$/;

export function ecrRegistryOf(host: string): EcrRegistry | undefined {
  const [, account, separator, fips, region, domain = ''] = ECR.exec(host) ?? [];
  const dualStack = separator === '-';
  if (!account || !region || !(dualStack ? DUAL_STACK_DOMAINS : AWS_DOMAINS).includes(domain))
    return undefined;
  return { account, region, fips: fips !== undefined, dualStack };
}

export const isEcrPublic = (host: string): boolean =>
  host === 'public.ecr.aws' || host === 'ecr-public.aws.com';

export function cloudOf(host: string): CloudName | undefined {
  if (ecrRegistryOf(host) || isEcrPublic(host)) return 'ecr';
  if (GOOGLE.test(host)) return 'google';
  return AZURE.test(host) ? 'azure' : undefined;
}

/** The region in an EKS cluster's endpoint. */
export function eksRegionOf(server: string): string | undefined {
  return /\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks|api)\./.exec(server)?.[1];
}

export interface EksArn {
  text: string;
  region: string;
  account: string;
  name: string;
}

const EKS_ARN =
  /^arn:aws[a-z-]{0,20}:eks:([a-z]+(?:-[a-z]+)+-\d+):(\d{12}):cluster\/([A-Za-z\d][\w-]{0,99})$/;

export function eksArnOf(text: string): EksArn | undefined {
  const [, region, account, name] = EKS_ARN.exec(text) ?? [];
  return region && account && name ? { text, region, account, name } : undefined;
}
