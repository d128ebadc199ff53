import { join } from 'node:path';
import { beforeAll, describe, expect } from 'vitest';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { it } from '../support/argocd.ts';
import { startBrowser } from '../support/browser.ts';
import { startOidcProvider } from '../support/oidc-provider.ts';
import { eventually, freePort } from '../support/processes.ts';
import { fillStatus } from '../support/status-sample.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

const TOKEN = 'status-token-for-tests';
// Set to a folder to keep pictures of the pages.
const PICTURES = process.env.TAGWIRE_TEST_PICTURES;

describe.concurrent.skipIf(lacks('chromium'))('the console in Chromium', () => {
  let browser;
  beforeAll(async () => {
    browser = await startBrowser();
  });

  async function openPage(options = {}) {
    const page = await (await browser.newContext(options)).newPage();
    page.setDefaultTimeout(120_000);
    return page;
  }

  it('lets a person sign in by OIDC, approve a promotion, pin and roll back, with no script, and Argo CD deploys each', async ({
    argo,
  }) => {
    const settings = { 'promote-from': `${argo.id}-staging`, approval: 'always' };
    await argo.push('shop:1.0.1');
    const [staging, production] = [
      await argo.create('staging', { image: 'shop:1.1.0' }),
      await argo.create('production', { settings }),
    ];
    const port = await freePort();
    const server = `http://127.0.0.1:${port}`;
    const provider = await startOidcProvider(server);
    const access = {
      oidc: { ...provider.settings, clientSecret: 'env:CLIENT_SECRET' },
      grants: [
        { who: 'group:shop', can: ['view', 'operate', 'approve', 'override'], applications: production.key },
      ],
    };
    await Promise.all([staging.deploys('shop:1.1.0'), production.deploys('shop:1.0.0')]);
    await argo
      .tagwire({ server, access, sweep: { interval: '2s' } }, { CLIENT_SECRET: provider.clientSecret })
      .serve(port);

    const page = await openPage({ javaScriptEnabled: false });
    const follow = (name) => page.getByRole('link', { name }).click();
    /** A page that refreshes by itself could do so in the middle of a click. */
    const visitUntil = (path, words) =>
      eventually(async () => {
        await page.goto(`${server}/${path}&refresh=off`);
        return words.test(await page.locator('main').innerText());
      }, `the page to say ${words}`);
    const application = `application?name=${production.key}`;
    async function confirm(reason) {
      await page.getByLabel('Reason').fill(reason);
      await page.keyboard.press('Enter');
      await page.waitForURL(/done=/);
    }

    await page.goto(`${server}/approvals?application=${production.key}`);
    await follow('Sign in with 127.0.0.1');
    await page.getByLabel('Address').fill('release@example.com');
    await page.keyboard.press('Enter');
    await page.waitForURL(`${server}/approvals?application=${encodeURIComponent(production.key)}`);

    await visitUntil(
      'approvals?',
      /Waiting for you[^]*1\.0\.0 → 1\.1\.0[^]*It was healthy in another Application/,
    );
    await follow('Approve…');
    await confirm('tested in staging');
    await production.deploys('shop:1.1.0');

    await visitUntil(application, /Healthy 1\.1\.0/);
    await follow('Pin a version…');
    await page.getByLabel('1.0.1').check();
    await confirm('hotfix');
    await production.deploys('shop:1.0.1');

    // The pin went back from 1.1.0, so that is no version to return to.
    await visitUntil(application, /Roll back to 1\.0\.0/);
    await follow('Roll back to 1.0.0…');
    await confirm('the hotfix is worse');
    await production.deploys('shop:1.0.0');

    await visitUntil(
      'activity?by=people',
      /release@example.com rolled back[^]*the hotfix is worse[^]*pinned[^]*approved[^]*tested in staging/,
    );
    await follow('release@example.com');
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  });

  it('takes the status token by keyboard, and shows each page styled and with no sideways scrolling', async () => {
    const cli = commandLine({ status: { token: 'env:TOKEN' }, sweep: { interval: 'never' } }, { TOKEN });
    await fillStatus(
      createLocalStore(new StateFolder(join(cli.folder, '.tagwire')), SYSTEM_CLOCK),
      Date.now(),
    );
    const [{ url }, page] = await Promise.all([cli.serve(), openPage()]);
    const complaints: string[] = [];
    page.on(
      'console',
      (message) => message.text().includes('Content Security Policy') && complaints.push(message.text()),
    );
    async function signIn(token) {
      await page.getByLabel('status token').fill(token);
      await page.keyboard.press('Enter');
    }

    await page.goto(`${url}/?q=team-a`);
    await signIn('wrong');
    expect(await page.getByRole('alert').textContent()).toContain('not the token');
    await signIn(TOKEN);
    await page.waitForURL(`${url}/?q=team-a`);
    expect(await page.locator('a.app').allTextContents()).toEqual(['team-a/billing', 'team-a/cart']);
    expect(await page.context().cookies()).toMatchObject([
      { httpOnly: true, value: expect.not.stringContaining(TOKEN) },
    ]);

    const views = [
      ['light', 1200, 'rgb(246, 247, 249)'],
      ['dark', 360, 'rgb(18, 21, 27)'],
    ] as const;
    for (const path of ['', 'application?name=argocd/shop', 'approvals', 'activity', 'account']) {
      await page.goto(`${url}/${path}`);
      for (const [colorScheme, width, background] of views) {
        await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 700 })]);
        expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(background);
        expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBeLessThanOrEqual(width);
        const name = `${path.split('?')[0] || 'releases'}-${colorScheme}.png`;
        if (PICTURES) await page.screenshot({ path: join(PICTURES, name), fullPage: true });
      }
    }
    expect(complaints).toEqual([]);
  });
});
