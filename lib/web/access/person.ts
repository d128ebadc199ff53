import type { Config } from '../../config/schema.ts';
import { isRecord, unique } from '../../core/model/collections.ts';
import type { Caller } from './caller.ts';

type Claims = Record<string, unknown>;

// It goes in the cookie, the journal and commit messages.
const MAX_NAME_LENGTH = 255;

/** Anybody may be able to enter an address that the provider has not verified. */
function nameIn(claims: Claims, userClaim: string | undefined): string | undefined {
  const [name, verified] = [claims[userClaim ?? 'email'], String(claims.email_verified)];
  const isTrusted = userClaim ? userClaim !== 'email' || verified !== 'false' : verified === 'true';
  if (!isTrusted || typeof name !== 'string' || !name || name.length > MAX_NAME_LENGTH) return undefined;
  return name.includes('@') ? name.toLowerCase() : name;
}

/** Entra ID puts only a pointer to the groups in the token of somebody who has more than 200. */
const leavesOut = (claims: Claims, name: string): boolean =>
  (isRecord(claims._claim_names) && name in claims._claim_names) || (name === 'groups' && !!claims.hasgroups);

export const grantsNameGroups = ({ access }: Config): boolean =>
  !!access?.grants.some(({ who }) => who.some((subject) => subject.startsWith('group:')));

/** Who a provider says that somebody is. An address and its mark of verification must come from the same answer. */
export function personOf(config: Config, idToken: Claims & { sub: string }, userinfo: Claims = {}): Caller {
  const { userClaim, groupsClaim = '' } = config.access?.oidc ?? {};
  const name = nameIn(idToken, userClaim) ?? nameIn(userinfo, userClaim);
  const claims = { ...userinfo, ...idToken } as Claims;
  // A cookie holds 4 KB, and a person may be in hundreds of groups.
  const granted = new Set(config.access?.grants.flatMap(({ who }) => who));
  const groups = [claims[groupsClaim]]
    .flat()
    .flatMap((group) => (typeof group === 'string' && granted.has(`group:${group}`) ? `group:${group}` : []));
  const lacksGroups = !(groupsClaim in claims) && leavesOut(claims, groupsClaim) && grantsNameGroups(config);
  const unknown = [...(name ? [] : (['email'] as const)), ...(lacksGroups ? (['groups'] as const) : [])];
  return {
    // Only an address goes without the prefix, so that nobody passes for a token.
    actor: name && /^[^:]+@/.test(name) ? name : `user:${name ?? idToken.sub}`,
    subjects: unique([`user:${idToken.sub}`, ...(name ? [`user:${name}`] : []), ...groups]),
    ...(unknown.length > 0 && { unknown }),
  };
}
