import type { Config } from '../../config/schema.ts';
import type { Caller } from './caller.ts';

/** Who a provider's claims say that somebody is. */
export function personOf({ access }: Config, claims: Record<string, unknown> & { sub: string }): Caller {
  const { sub, email, email_verified: isVerified } = claims;
  // Anybody may be able to enter an address that the provider has not verified.
  const address =
    typeof email === 'string' && String(isVerified) !== 'false' ? email.toLowerCase() : undefined;
  // A cookie holds 4 KB, and a person may be in hundreds of groups.
  const granted = new Set(access?.grants.flatMap(({ who }) => who));
  const groups = [claims[access?.oidc?.groupsClaim ?? '']]
    .flat()
    .flatMap((group) => (typeof group === 'string' && granted.has(`group:${group}`) ? `group:${group}` : []));
  return {
    actor: address ?? `user:${sub}`,
    subjects: [`user:${sub}`, ...(address ? [`user:${address}`] : []), ...groups],
  };
}
