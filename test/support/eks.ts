import { AWS_DENIED, startAwsStandIn } from './cloud-stand-ins.ts';
import { base64 } from './kubernetes.ts';

export const [OWN_ACCOUNT, OTHER_ACCOUNT] = ['111122223333', '444455556666'];
/** The one role that lives in the other account. */
export const OTHER_ROLE = `arn:aws:iam::${OTHER_ACCOUNT}:role/visitor`;

export const eksArn = (name: string, region = 'eu-west-1', account = OWN_ACCOUNT) =>
  `arn:aws:eks:${region}:${account}:cluster/${name}`;

/**
 * The EKS API, which shows a caller the clusters of its own account and region. `clusters` gives each ARN's endpoint.
 * moto's answers name real hosts. With `capability`, AWS runs an Argo CD in that namespace.
 */
export function startEks(clusters: Record<string, string>, { capability = '', ca = '' } = {}) {
  return startAwsStandIn(({ service, action, signer, region }) => {
    if (service !== 'eks') return undefined;
    const [, , name, part, capabilityName] = action.split('/');
    const prefix = eksArn('', region, signer === 'visitor' ? OTHER_ACCOUNT : OWN_ACCOUNT);
    const visible = Object.keys(clusters).filter((arn) => arn.startsWith(prefix));
    if (!name) return { json: { clusters: visible.map((arn) => arn.slice(prefix.length)) } };
    if (part && !capability) return AWS_DENIED;
    if (capabilityName)
      return { json: { capability: { configuration: { argoCd: { namespace: capability } } } } };
    if (part) return { json: { capabilities: [{ capabilityName: 'gitops', type: 'ARGOCD' }] } };
    const arn = prefix + name;
    if (!clusters[arn]) return { status: 404, json: { message: `No cluster found for name: ${name}.` } };
    return {
      json: { cluster: { name, arn, endpoint: clusters[arn], certificateAuthority: { data: base64(ca) } } },
    };
  });
}
