import { createStatusRoute } from '../../lib/runtime/status-route.ts';
import { testConfig, testPlatform } from './platform.ts';

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** The console and the API in this process. Without `queues`, the checks that it queues are kept in `queued`. */
export function webOver(
  store,
  settings: object,
  { env = {}, clock = undefined as any, queues = undefined as any } = {},
) {
  const platform = testPlatform({ env, clock });
  const queued: any[] = [];
  const route = createStatusRoute(
    testConfig(settings),
    platform,
    store,
    queues ?? { check: async (messages) => void queued.push(...messages) },
  );
  async function ask(url: string, headers = {}, method = 'GET', body = '') {
    const { pathname, searchParams } = new URL(url, 'http://tagwire.test');
    const answer = await route({
      method,
      path: pathname,
      query: searchParams,
      headers,
      body: Buffer.from(body),
    });
    const page = String(answer.body);
    const isJson = answer.headers?.['content-type']?.includes('json');
    /** What a reader sees of a page. */
    const text = page
      .replaceAll(
        /<style>[^]*<\/style>|<script[^]*<\/script>|<span class="sign[^>]*>.<|<[^>]*>|\/span>/g,
        ' ',
      )
      .replaceAll(/\s+/g, ' ')
      .replaceAll(' ,', ',');
    return {
      ...answer,
      headers: answer.headers!,
      body: page,
      text,
      json: isJson && page ? JSON.parse(page) : undefined,
    };
  }
  /** The headers of a browser that has signed in with the token, and the CSRF token of its forms. */
  async function signIn(token: string) {
    const [cookie] = (await ask('/', {}, 'POST', `token=${token}`)).headers['set-cookie'].split(';');
    const [, csrf] = /name="csrf" value="([^"]+)"/.exec((await ask('/account', { cookie })).body)!;
    return { headers: { cookie }, csrf };
  }
  return { ask, signIn, queued, logs: platform.logs, clock: platform.clock };
}

const ENTITIES = { '&amp;': '&', '&quot;': '"', '&#39;': "'", '&lt;': '<', '&gt;': '>' };
const unescaped = (text: string) => text.replaceAll(/&\S+?;/g, (entity) => ENTITIES[entity]);

/** The address of a page's first link with these words. */
export const linkIn = (page: string, words: string) =>
  unescaped(
    [...page.matchAll(/href="\.([^"]*)"[^>]*>([^<]*)/g)].find(([, , label]) => label.includes(words))![1],
  );

/** What a browser sends for a page's form: its hidden fields, its ticked boxes, and what is `typed`. */
export function formIn(page: string, typed = {}) {
  const fields = page.matchAll(
    /type="hidden" name="(\w+)" value="([^"]*)"|name="(\w+)" value="([^"]*)" checked/g,
  );
  const given = [...fields].map((found) => [found[1] ?? found[3], unescaped(found[2] ?? found[4])]);
  return new URLSearchParams([...given, ...Object.entries<string>(typed)]);
}
