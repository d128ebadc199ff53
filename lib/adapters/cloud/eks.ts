import { SignatureV4 } from '@smithy/signature-v4';
import { awsDomainOf } from '../net/aws.ts';
import { MINUTE } from '../../core/model/duration.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { AwsIdentity } from './aws-identity.ts';
import { cachedToken, type Token } from './token.ts';

// EKS takes a token for 15 minutes, but not after the keys that signed it have expired.
const TOKEN_MS = 10 * MINUTE;

export interface EksCluster {
  name: string;
  region?: string;
  roleArn?: string;
}

/** A presigned GetCallerIdentity request, which the cluster sends to STS to learn who we are. */
export async function eksToken(cluster: EksCluster, aws: AwsIdentity, platform: Platform): Promise<Token> {
  const { name, roleArn, region = await aws.defaultRegion() } = cluster;
  return cachedToken(platform, `eks:${region}/${name}/${roleArn ?? ''}`, async () => {
    const credentials = await aws.clusterKeys(region, roleArn);
    const { sha256 } = aws.sts(region).config;
    const hostname = `sts.${region}.${awsDomainOf(region)}`;
    const now = platform.clock.now();
    const { query } = await new SignatureV4({ service: 'sts', region, credentials, sha256 }).presign(
      {
        method: 'GET',
        protocol: 'https:',
        hostname,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        headers: { host: hostname, 'x-k8s-aws-id': name },
      },
      { expiresIn: 60, signingDate: new Date(now) },
    );
    const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>).toString()}`;
    return { value: `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`, expiresAt: now + TOKEN_MS };
  });
}
