import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { onCleanUp } from './processes.ts';

const CLIENT = { client_id: 'tagwire', client_secret: 'client-secret-for-tests' };
const GROUPS = { 'release@example.com': ['shop', 'everybody'] };
const LOGIN_FORM =
  '<!doctype html><title>Provider</title><form method="post"><label>Address <input name="login"></label></form>';

/**
 * A real OIDC provider that insists on PKCE. Its login form takes any address, and asks for no password. `client` adds
 * to tagwire's registration, `claims` to each person's, and `intercept` may answer a request in the provider's place.
 */
export async function startOidcProvider(
  tagwireUrl: string,
  { client = {}, claims = {}, intercept = (_request): any => undefined } = {},
) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${(server.address() as any).port}`;
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, ...client, redirect_uris: [`${tagwireUrl}/callback`] }],
    jwks: {
      keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })],
    },
    cookies: { keys: ['cookie-key-for-tests'] },
    pkce: { required: () => true },
    claims: { email: ['email', 'email_verified'], groups: ['groups'], profile: ['upn', 'hasgroups'] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: sub, email_verified: true, groups: GROUPS[sub] ?? [], ...claims }),
    }),
  });

  async function logIn(request, response) {
    if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(LOGIN_FORM);
    const accountId = new URLSearchParams(await text(request)).get('login');
    // It would ask in a further form whether to end the session of whoever was there before.
    const interaction = await provider.interactionDetails(request, response);
    if (interaction.session && interaction.session.accountId !== accountId) {
      await (await provider.Session.findByUid(interaction.session.uid))?.destroy();
      interaction.session = undefined;
      await interaction.save(600);
    }
    const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
    grant.addOIDCScope(interaction.params.scope);
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }
  const handle = provider.callback();
  server.on('request', (request, response) => {
    const refusal = intercept(request);
    if (refusal) response.writeHead(401, { 'content-type': 'application/json' }).end(JSON.stringify(refusal));
    else void (request.url!.startsWith('/interaction/') ? logIn : handle)(request, response);
  });

  return {
    settings: { issuer, clientId: CLIENT.client_id },
    clientSecret: CLIENT.client_secret,
    /** A browser's part, from the provider's address to the one that it is sent back to. */
    async signIn(address: string, login: string, cookies = new Map<string, string>()) {
      let url = new URL(address);
      while (url.origin === issuer) {
        const form = url.pathname.startsWith('/interaction/') && {
          method: 'POST',
          body: new URLSearchParams({ login }),
        };
        const answer = await fetch(url, {
          ...form,
          redirect: 'manual',
          headers: { cookie: [...cookies.values()].join('; ') },
        });
        if (!answer.headers.has('location')) throw new Error(`The provider said: ${await answer.text()}`);
        for (const cookie of answer.headers.getSetCookie())
          cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
        url = new URL(answer.headers.get('location')!, url);
      }
      return url;
    },
  };
}
