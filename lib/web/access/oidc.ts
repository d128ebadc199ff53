import * as client from 'openid-client';
import type { OidcConfig } from '../../config/access.ts';
import { unique } from '../../core/model/collections.ts';
import type { Http } from '../../core/model/ports/http.ts';
import type { WebContext } from '../context.ts';
import type { Caller } from './caller.ts';
import { personOf } from './person.ts';

/** Sign-in by the authorization code flow with PKCE. This file is loaded only when somebody signs in. */

/** What is kept in a cookie while the person is at the provider. */
export interface SignInAttempt {
  state: string;
  nonce: string;
  verifier: string;
  /** The page that they asked for. */
  next: string;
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

async function discover(context: WebContext, oidc: OidcConfig): Promise<client.Configuration> {
  const [issuer, clientSecret] = [new URL(oidc.issuer), await context.secret(oidc.clientSecret)];
  // The configuration permits plain HTTP on loopback alone.
  const execute = issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [];
  const authenticate: client.ClientAuth = (server, ...rest) => {
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
    (takesBasic ? client.ClientSecretBasic : client.ClientSecretPost)(clientSecret)(server, ...rest);
  };
  return client.discovery(issuer, oidc.clientId, undefined, authenticate, {
    execute,
    timeout: 7,
    [client.customFetch]: fetchWith(context.http),
  });
}

export async function beginSignIn(
  context: WebContext,
  oidc: OidcConfig,
  next: string,
): Promise<{ url: string; attempt: SignInAttempt }> {
  const provider = await discover(context, oidc);
  const [state, nonce, verifier] = [
    client.randomState(),
    client.randomNonce(),
    client.randomPKCECodeVerifier(),
  ];
  // Some providers tell the groups only under this scope, and others refuse it.
  const groups = provider.serverMetadata().scopes_supported?.filter((scope) => scope === 'groups') ?? [];
  const url = client.buildAuthorizationUrl(provider, {
    redirect_uri: callbackOf(context).href,
    scope: unique(['openid', ...(oidc.scopes ?? ['email', 'profile', ...groups])]).join(' '),
    state,
    nonce,
    code_challenge: await client.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  });
  return { url: url.href, attempt: { state, nonce, verifier, next } };
}

export async function finishSignIn(
  context: WebContext,
  oidc: OidcConfig,
  query: URLSearchParams,
  { state, nonce, verifier }: SignInAttempt,
): Promise<Caller> {
  const provider = await discover(context, oidc);
  const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
  const tokens = await client.authorizationCodeGrant(
    provider,
    new URL(`?${query.toString()}`, callbackOf(context)),
    checks,
  );
  // With a nonce to check, the grant fails unless there is an ID token.
  const claims = tokens.claims() as client.IDToken;
  const isWhole = 'email' in claims && oidc.groupsClaim in claims;
  const asksForMore = !isWhole && provider.serverMetadata().userinfo_endpoint;
  const more = asksForMore ? await client.fetchUserInfo(provider, tokens.access_token, claims.sub) : {};
  return personOf(context.config, { ...more, ...claims });
}
