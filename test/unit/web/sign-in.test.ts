import { beforeAll, describe, expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { SYSTEM_CLOCK } from '../../../lib/runtime/platform.ts';
import { startOidcProvider } from '../../support/oidc-provider.ts';
import { fillStatus } from '../../support/status-sample.ts';
import { bearer, formIn, linkIn, webOver } from '../../support/web.ts';

const SERVER = 'https://tagwire.test';
const [ADA, TOKEN] = ['release@example.com', 'token-of-ci-for-tests'];
const GRANTS = [{ who: ['group:shop', 'token:ci'], can: 'operate' }];

let usual;
beforeAll(async () => void (usual = await startOidcProvider(SERVER)));

/** A browser with its cookies, before a console. `elsewhere` is another process on the same store. */
async function open({ provider = usual, oidc = {}, grants = GRANTS as object[] } = {}) {
  const store = createMemoryStore(SYSTEM_CLOCK);
  await fillStatus(store, Date.now());
  const access = {
    tokens: { ci: 'env:TOKEN' },
    oidc: { ...provider.settings, clientSecret: 'env:SECRET', ...oidc },
    grants,
  };
  const [web, elsewhere] = [1, 2].map(() =>
    webOver(store, { server: SERVER, access }, { env: { TOKEN, SECRET: provider.clientSecret } }),
  );
  const [cookies, atProvider] = [new Map<string, string>(), new Map<string, string>()];
  const cookie = () => [...cookies.values()].join('; ');
  async function visit(url: string, form?: URLSearchParams | string) {
    const answer = await web.ask(url, { cookie: cookie() }, form ? 'POST' : 'GET', form?.toString());
    const set = answer.headers['set-cookie']?.split(';')[0];
    if (set) cookies.set(set.split('=')[0], set);
    return answer;
  }
  /** Follows redirects, and logs in at the provider if it asks. */
  async function follow(answer, login = ADA) {
    if (answer.status !== 303) return answer;
    const { location } = answer.headers;
    const isOutside = location.startsWith(provider.settings.issuer);
    const url = isOutside ? (await provider.signIn(location, login, atProvider)).href : location;
    return follow({ ...(await visit(url)), url }, login);
  }
  const signIn = async (login = ADA) => follow(await visit('/login?next=./account'), login);
  const signOut = async () => follow(await visit('/logout', formIn((await visit('/account')).body)));
  return { web, elsewhere, cookie, visit, follow, signIn, signOut };
}

describe('signing out', () => {
  it("ends a person's cookie and token in every process, in any spelling, and no other session", async () => {
    const { elsewhere, cookie, signIn, signOut } = await open();
    const tokenOn = ({ text }) => /TAGWIRE_TOKEN=(\S+)/.exec(text)![1];
    const [other, token] = [tokenOn(await signIn()), tokenOn(await signIn())];
    const old = { cookie: cookie() };
    expect((await elsewhere.ask('/api/status', bearer(token))).status).toBe(200);

    expect((await signOut()).text).toContain('That session has ended, and so has any personal token');
    // The last character of a seal has bits that decode to nothing.
    const respelled = token.slice(0, -1) + String.fromCodePoint(token.at(-1)!.codePointAt(0)! + 1);
    const answers = await Promise.all(
      [old, ...[token, respelled, other].map(bearer)].map((headers) => elsewhere.ask('/', headers)),
    );
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 200]);
    expect(answers[0].text).toContain('That session was signed out');
  });

  it('ends the session of a named token, and not the token', async () => {
    const { web, cookie, visit, signOut } = await open();
    await visit('/', `token=${TOKEN}`);
    const old = { cookie: cookie() };
    await signOut();
    await visit('/', `token=${TOKEN}`);
    const answers = [await web.ask('/', old), await web.ask('/', bearer(TOKEN)), await visit('/')];
    expect(answers.map(({ status }) => status)).toEqual([401, 200, 200]);
  });

  it('lets somebody else sign in, though the provider still knows the first person', async () => {
    const { visit, signIn, signOut } = await open();
    await signIn();
    expect((await signIn('guest@example.com')).body).toContain(`<h1>${ADA}`);
    await signOut();
    expect(new URL((await visit('/login')).headers.location).searchParams.get('prompt')).toBe('login');
    expect((await signIn('guest@example.com')).body).toContain('<h1>guest@example.com');
  });
});

describe('a provider', () => {
  const refusing = (isRefused) => ({
    intercept: ({ url, headers }) =>
      url === '/token' && isRefused(headers.authorization) && { error: 'invalid_client' },
  });

  it.each([
    [
      'that does not decode a Basic login, like Google',
      refusing((login) => login),
      {},
      `as user:${ADA}, group:shop`,
    ],
    ['that takes only a Basic login', refusing((login) => !login), {}, 'group:shop'],
    [
      'that lists the scope groups and refuses it, like Keycloak',
      { client: { scope: 'openid email profile' } },
      {},
      `Sign out`,
    ],
    [
      'that marks no address as verified',
      { claims: { email: 'boss@example.com', email_verified: undefined } },
      {},
      /user:release@example.com Grants.*no verified email address.*userClaim/,
    ],
    [
      'that names people by another claim',
      { claims: { upn: 'Ada@corp.example', email_verified: undefined } },
      { userClaim: 'upn' },
      'ada@corp.example Grants',
    ],
    [
      'that leaves out too many groups',
      { claims: { groups: undefined, hasgroups: true } },
      {},
      'You are in too many groups',
    ],
  ])('%s signs a person in', async (_, quirks, oidc, words) => {
    const { signIn } = await open({ provider: await startOidcProvider(SERVER, quirks), oidc });
    const { status, text } = await signIn();
    expect(status).toBe(200);
    expect(text).toMatch(words);
  });

  it('that gives more granted groups than a cookie holds gets a clear refusal', async () => {
    const groups = Array.from({ length: 150 }, (_, index) => `a-group-with-a-long-name-${index}`);
    const grants = [{ who: groups.map((name) => `group:${name}`), can: 'view' }];
    const { signIn } = await open({
      provider: await startOidcProvider(SERVER, { claims: { groups } }),
      grants,
    });
    expect(await signIn()).toMatchObject({
      status: 401,
      text: expect.stringContaining('too many of your groups'),
    });
  });
});

describe('the address and what was typed are kept', () => {
  const SHARED = './application?name=argocd/shop';

  it('after the provider refuses', async () => {
    const { visit, follow } = await open();
    const state = new URL(
      (await visit(`/login?next=${encodeURIComponent(SHARED)}`)).headers.location,
    ).searchParams.get('state');
    const refused = await visit(`/callback?error=access_denied&state=${state}&iss=${usual.settings.issuer}`);
    expect([refused.status, refused.text]).toEqual([401, expect.stringContaining('access_denied')]);
    expect((await follow(await visit(linkIn(refused.body, 'Sign in with')))).url).toBe(SHARED);
  });

  it('in each of two tabs, and in the latest of many', async () => {
    const { visit, follow, cookie } = await open();
    for (let tab = 0; tab < 30; tab++) await visit('/login');
    const tabs = [await visit('/login?next=./approvals'), await visit('/login?next=./activity')];
    expect(cookie().length).toBeLessThan(4000);
    expect([(await follow(tabs[0])).url, (await follow(tabs[1])).url]).toEqual(['./approvals', './activity']);
  });

  it('with a slash at its end', async () => {
    const { headers } = await (await open()).visit('/approvals/?application=argocd/shop');
    expect(new URL(headers.location, `${SERVER}/prefix/approvals/`).href).toBe(
      `${SERVER}/prefix/approvals?application=argocd%2Fshop`,
    );
  });

  it('when the session has ended, or another tab has begun a new one', async () => {
    const { visit, follow, signIn, signOut, web } = await open();
    const url = '/act?action=pause&name=argocd/shop';
    await signIn();
    const form = formIn((await visit(url)).body, { reason: 'load test' });
    await signOut();
    const again = await follow(await visit(linkIn((await visit(url, form)).body, 'Sign in with')));
    const stale = await visit(url, form);
    expect([again.status, stale.status, web.queued]).toEqual([200, 403, []]);
    for (const { body } of [again, stale]) expect(body).toContain('value="load test"');
    expect((await visit(url, formIn(stale.body, { reason: 'load test' }))).status).toBe(303);
  });
});
