import * as client from 'openid-client';
import type { OidcConfig } from '../../config/access.ts';
import { isRecord, unique } from '../../core/model/collections.ts';
import type { Http } from '../../core/model/ports/http.ts';
import type { WebContext } from '../context.ts';
import type { Caller } from './caller.ts';
import { grantsNameGroups, personOf } from './person.ts';

/** Sign-in by the authorization code flow with PKCE. This file is loaded only when somebody signs in. */

/** What is kept in a cookie while the person is at the provider. */
export interface SignInAttempt {
  state: string;
  nonce: string;
  verifier: string;
  /** The page that they asked for. */
  next: string;
  /** They have signed out here, so the provider must not let the same person in unasked. */
  asksWho?: boolean;
  /** The scope `groups` is tagwire's own idea, and may be left out on a second try. */
  triesGroups?: boolean;
}

const callbackOf = ({ config }: WebContext): URL => new URL(`${config.server?.replace(/\/$/, '')}/callback`);

/** Through the one HTTP layer, so that its proxy settings and size limits hold. */
const fetchWith =
  (http: Http): client.CustomFetch =>
  async (url, { method, headers, body, signal }) => {
    const form = body instanceof URLSearchParams ? body.toString() : undefined;
    const answer = await http.request({ service: 'cloud', url, method, headers, body: form, signal });
    return new Response(answer.body, {
      status: answer.status,
      headers: answer.headers as Record<string, string>,
    });
  };

/** `authenticate` is how the client's secret is sent. */
function discover(
  context: WebContext,
  oidc: OidcConfig,
  authenticate?: client.ClientAuth,
): Promise<client.Configuration> {
  const issuer = new URL(oidc.issuer);
  // The configuration permits plain HTTP on loopback alone.
  const execute = issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [];
  return client.discovery(issuer, oidc.clientId, undefined, authenticate, {
    execute,
    timeout: 7,
    [client.customFetch]: fetchWith(context.http),
  });
}

/** `login` is the one that every provider must know, but Google lists only the other. */
function promptFor({ issuer, prompt_values_supported: offered }: client.ServerMetadata): string {
  const isGoogle = issuer === 'https://accounts.google.com';
  return isGoogle || [offered].flat().includes('select_account') ? 'select_account' : 'login';
}

export async function beginSignIn(
  context: WebContext,
  oidc: OidcConfig,
  { next, asksWho, triesGroups: mayTryGroups }: Pick<SignInAttempt, 'next' | 'asksWho' | 'triesGroups'>,
): Promise<{ url: string; attempt: SignInAttempt }> {
  const provider = await discover(context, oidc);
  const metadata = provider.serverMetadata();
  const [state, nonce, verifier] = [
    client.randomState(),
    client.randomNonce(),
    client.randomPKCECodeVerifier(),
  ];
  // Dex tells the groups only under this scope. Keycloak lists it for the realm, and refuses it to a client that lacks it.
  const triesGroups =
    mayTryGroups &&
    !oidc.scopes &&
    grantsNameGroups(context.config) &&
    metadata.scopes_supported?.includes('groups');
  const scopes = oidc.scopes ?? ['email', 'profile', ...(triesGroups ? ['groups'] : [])];
  const url = client.buildAuthorizationUrl(provider, {
    redirect_uri: callbackOf(context).href,
    scope: unique(['openid', ...scopes]).join(' '),
    state,
    nonce,
    code_challenge: await client.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
    ...(asksWho && { prompt: promptFor(metadata) }),
  });
  return { url: url.href, attempt: { state, nonce, verifier, next, asksWho, triesGroups } };
}

const refusesClient = (error: unknown): boolean =>
  isRecord(error) &&
  (error.status === 401 || ['invalid_client', 'unauthorized_client'].includes(String(error.error)));

export async function finishSignIn(
  context: WebContext,
  oidc: OidcConfig,
  query: URLSearchParams,
  { state, nonce, verifier }: SignInAttempt,
): Promise<Caller> {
  const secret = await context.secret(oidc.clientSecret);
  // The secret goes in the body first, since Google does not decode a Basic login. Others take only what a client is registered for.
  let isBasic = false;
  const provider = await discover(context, oidc, (...request) =>
    (isBasic ? client.ClientSecretBasic : client.ClientSecretPost)(secret)(...request),
  );
  const {
    userinfo_endpoint: userinfo,
    token_endpoint_auth_methods_supported: methods = ['client_secret_basic'],
  } = provider.serverMetadata();
  isBasic = !methods.includes('client_secret_post');

  const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
  const redeem = (): ReturnType<typeof client.authorizationCodeGrant> =>
    client.authorizationCodeGrant(provider, new URL(`?${query.toString()}`, callbackOf(context)), checks);
  const tokens = await redeem().catch((error: unknown) => {
    if (isBasic || !refusesClient(error) || !methods.includes('client_secret_basic')) throw error;
    isBasic = true;
    return redeem();
  });

  // With a nonce to check, the grant fails unless there is an ID token.
  const claims = tokens.claims() as client.IDToken;
  const isWhole = [oidc.userClaim ?? 'email_verified', oidc.groupsClaim].every((name) => name in claims);
  const more =
    !isWhole && userinfo ? await client.fetchUserInfo(provider, tokens.access_token, claims.sub) : {};
  return personOf(context.config, claims, more);
}
