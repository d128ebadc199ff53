import { Hono, type Next } from 'hono';
import type { Exchange, WebEnv } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { accountPage } from './account.ts';
import { activityCsv } from './activity-csv.ts';
import { activityPage } from './activity.ts';
import { answerPage, submitAnswers } from './answer.ts';
import { applicationPage } from './application.ts';
import { approvalsPage } from './approvals.ts';
import { blockPage, submitBlock } from './block.ts';
import { isOwnForm, submitting } from './confirmation.ts';
import { renderPage, type ConsolePage } from './layout.ts';
import { orderPage, submitOrder } from './order.ts';
import { releasesPage } from './releases.ts';
import { signOut } from './sign-in.ts';
import { versionPage } from './version.ts';

async function requireCsrfToken(exchange: Exchange, next: Next): Promise<void> {
  if (!isOwnForm(exchange))
    throw new RequestRefused(
      403,
      'That form is from another session or another site. Go back, reload the page and try again.',
    );
  await next();
}

const showing =
  (page: (exchange: Exchange) => ConsolePage | Promise<ConsolePage>) =>
  async (exchange: Exchange): Promise<Response> =>
    exchange.html(renderPage(exchange, await page(exchange)));

/** Each of these has a caller already. */
export const consoleRoutes = new Hono<WebEnv>()
  .get('/', showing(releasesPage))
  .get('/application', showing(applicationPage))
  .get('/version', showing(versionPage))
  .get('/approvals', showing(approvalsPage))
  .get('/activity', showing(activityPage))
  .get('/activity.csv', activityCsv)
  .get('/account', showing(accountPage))
  .get('/act', showing(orderPage))
  .post('/act', submitting(orderPage, submitOrder))
  .get('/answer', showing(answerPage))
  .post('/answer', submitting(answerPage, submitAnswers))
  .get('/block', showing(blockPage))
  .post('/block', submitting(blockPage, submitBlock))
  .post('/logout', requireCsrfToken, signOut);
