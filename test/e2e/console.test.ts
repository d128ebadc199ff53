import { join } from 'node:path';
import { beforeAll, describe, expect } from 'vitest';
import { parse } from 'yaml';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { watchKey } from '../../lib/core/model/watch-id.ts';
import { noteChangedStatuses } from '../../lib/flows/store/statuses.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { it } from '../support/argocd.ts';
import { startBrowser } from '../support/browser.ts';
import { largeFleet, longTag } from '../support/large-fleet.ts';
import { example } from '../support/manual.ts';
import { startOidcProvider } from '../support/oidc-provider.ts';
import { eventually, freePort } from '../support/processes.ts';
import { fillStatus } from '../support/status-sample.ts';
import { putStatuses } from '../support/stored.ts';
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

  /** Wide and narrow, light and dark. Nothing may stick out sideways, or scroll within itself. */
  async function showEverywhere(page, name: string) {
    for (const [colorScheme, width] of [
      ['light', 1280],
      ['dark', 800],
      ['dark', 360],
    ] as const) {
      await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 700 })]);
      const sticksOut = `[...document.querySelectorAll('html, .card, td')].filter((one) => one.scrollWidth > one.clientWidth + 1).length`;
      expect(await page.evaluate(sticksOut), `${name} at ${width}`).toBe(0);
      if (PICTURES) await page.screenshot({ path: join(PICTURES, `${name}-${width}.png`), fullPage: true });
    }
    await page.setViewportSize({ width: 1280, height: 700 });
  }

  it('lets a person sign in by OIDC, approve a promotion, pin, and roll back a failure, with no script, and Argo CD deploys each', async ({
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
      .tagwire(
        {
          server,
          access,
          argocd: [{ ...argo.instances.kubernetes, url: 'https://argocd.test' }],
          sweep: { interval: '2s' },
        },
        { CLIENT_SECRET: provider.clientSecret },
      )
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
    const lateTab = await page.context().newPage();
    await lateTab.goto(page.url());
    await lateTab.getByRole('link', { name: 'Reject…' }).click();
    await follow('Approve…');
    await confirm('tested in staging');
    await production.deploys('shop:1.1.0');
    await lateTab.getByLabel('Reason').fill('too late');
    await lateTab.keyboard.press('Enter');
    expect(await lateTab.getByRole('alert').innerText()).toMatch(
      /It is on 1\.1\.0 now.*The last order was "approve 1\.1\.0/,
    );
    const events = await argo.cluster.list('Event', production.namespace);
    expect(events.filter(({ involvedObject }) => involvedObject.name === production.name)).toContainEqual(
      expect.objectContaining({
        reason: 'ImageUpdateWaiting',
        message: expect.stringContaining('1 approval'),
      }),
    );

    // Argo CD makes the manual's link for this Application.
    await argo.cluster.patch('ConfigMap', 'argocd/argocd-cm', {
      data: parse(example('console.md', 'application.links')),
    });
    const link = await eventually(async () => {
      const headers = { authorization: `Bearer ${argo.api.adminToken}` };
      const answer = await fetch(`${argo.api.url}/api/v1/applications/${production.name}/links`, { headers });
      return (await answer.json()).items[0].url;
    }, 'the link');
    expect(link).toBe(`https://tagwire.example.com/${application}`);

    await visitUntil(application, /Healthy 1\.1\.0/);
    await follow('Pin a version…');
    await page.getByLabel('1.0.1').check();
    await argo.crash('shop:1.0.1');
    await confirm('hotfix');
    await visitUntil(
      application,
      /1\.0\.1 is not healthy in Deployment[^]*Workloads\s+Deployment \S+\s[^]*\d of \d ready[^]*It \w+/,
    );
    expect(await page.getByRole('link', { name: 'See it in Argo CD' }).getAttribute('href')).toBe(
      `https://argocd.test/applications/${production.key}`,
    );
    expect(await page.locator('.watch .primary').innerText()).toBe('Roll back to 1.0.0…');
    await showEverywhere(page, 'failed');

    // The pin went back from 1.1.0, so that is no version to return to.
    await follow('Roll back to 1.0.0…');
    await confirm('the hotfix is worse');
    await production.deploys('shop:1.0.0');

    await visitUntil(
      'activity?by=people',
      /release@example.com rolled back[^]*the hotfix is worse[^]*pinned[^]*approved[^]*tested in staging/,
    );
    await follow('release@example.com');
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByText('You have signed out').waitFor();
  });

  it('takes a token by keyboard, fits 300 Applications in 12 clusters on every page, and refreshes in place', async () => {
    const cli = commandLine({ status: { token: 'env:TOKEN' }, sweep: { interval: 'never' } }, { TOKEN });
    const store = createLocalStore(new StateFolder(join(cli.folder, '.tagwire')), SYSTEM_CLOCK);
    const fleet = largeFleet(Date.now());
    await fillStatus(store, Date.now());
    await putStatuses(store, fleet);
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
    expect(await page.locator('.app a').allTextContents()).toEqual(['team-a/billing', 'team-a/cart']);
    expect(await page.context().cookies()).toMatchObject([
      { httpOnly: true, value: expect.not.stringContaining(TOKEN) },
    ]);

    const { application, artifact } = fleet.at(-1);
    const paths = [
      `application?name=${application}`,
      `version?image=${artifact.name}&version=${longTag('service-25')}`,
      `?image=${artifact.name}`,
      'approvals',
      'activity',
      'account',
    ];
    for (const path of paths) {
      await page.goto(`${url}/${path}`);
      await showEverywhere(page, path.split('?')[0] || 'image');
    }
    expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(18, 21, 27)');

    await page.clock.install();
    await page.goto(`${url}/?q=service`);
    await showEverywhere(page, 'releases');
    const failure = await page.getByText('9 healthy, 1 failed').boundingBox();
    expect([failure.x + failure.width < 1280, failure.y < 700]).toEqual([true, true]);
    expect((await page.locator('.running').first().boundingBox()).height).toBeLessThan(30);

    // The last row fails and moves to the top, while somebody types and has a cell open.
    await page.locator('summary').nth(2).click();
    await page.getByLabel('Search').fill('half a wor');
    await page.evaluate('scrollTo(0, 60)');
    const changed = fleet.filter((status) => status.application === 'argocd/service-9-prod-eu-1');
    await putStatuses(
      store,
      changed.map((status) => ({ ...status, rollout: { ...status.rollout, state: 'failed' } })),
    );
    await noteChangedStatuses({ store, clock: SYSTEM_CLOCK }, changed.map(watchKey));
    const refreshUntil = (words) =>
      eventually(
        async () => (
          await page.clock.fastForward(61_000),
          (await page.locator('main').innerText()).match(words)
        ),
        `${words}`,
      );
    await refreshUntil(/Needs a person\s+2/);
    await page.keyboard.type('d');
    expect(await page.locator('tbody th b').nth(1).innerText()).toBe('service-9');
    expect([
      await page.getByLabel('Search').inputValue(),
      await page.evaluate('scrollY'),
      await page.locator('details[open]').count(),
    ]).toEqual(['half a word', 60, 1]);

    await page.context().clearCookies();
    await refreshUntil(/Your session has ended[^]*service-25/);
    expect(complaints).toEqual([]);
  });
});
