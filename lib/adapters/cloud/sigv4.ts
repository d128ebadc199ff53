import { SignatureV4 } from '@smithy/signature-v4';
import type { Platform } from '../../core/model/ports/platform.ts';
import { AwsIdentity } from './aws-identity.ts';

export interface AwsSigner {
  service: string;
  region?: string;
  roleArn?: string;
}

/** The headers that sign a GET of this URL. */
export async function signGet(
  url: URL,
  { service, roleArn, ...signer }: AwsSigner,
  aws: AwsIdentity,
  { clock }: Platform,
): Promise<Record<string, string>> {
  const region = signer.region ?? (await aws.defaultRegion());
  const credentials = await aws.keys([roleArn], region);
  const { protocol, hostname, host, pathname: path, searchParams } = url;
  const { headers } = await new SignatureV4({
    service,
    region,
    credentials,
    sha256: aws.sts(region).config.sha256,
  }).sign(
    { method: 'GET', protocol, hostname, path, query: Object.fromEntries(searchParams), headers: { host } },
    { signingDate: new Date(clock.now()) },
  );
  return headers;
}
