import type { OneApplication } from '../../core/model/application.ts';
import type { OrderName } from '../../core/model/journal.ts';
import { searchOf, type SearchParameters } from '../../core/model/web.ts';
import type { Exchange } from '../context.ts';

/** Every page lies directly under the root, so relative links also hold behind a proxy that adds a prefix. */

export type PageName = '' | 'application' | 'approvals' | 'activity' | 'act' | 'account' | 'login';

export function linkTo(page: PageName, parameters: SearchParameters = {}): string {
  return `./${page}${searchOf(parameters).replaceAll('%2F', '/')}`;
}

/** This page with some parameters changed. It starts at the first page of its list again. */
export function linkWith({ env: { request } }: Exchange, changed: SearchParameters): string {
  const { page: _page, done: _done, cursor: _cursor, ...kept } = Object.fromEntries(request.query);
  return linkTo(request.path.slice(1) as PageName, { ...kept, ...changed });
}

export const applicationLink = (
  { application, instance }: Partial<OneApplication>,
  more: SearchParameters = {},
): string => linkTo('application', { name: application, instance, ...more });

/** The page that says what an order will do, and asks for its reason. */
export const orderLink = (
  action: OrderName,
  { application, instance }: OneApplication,
  more: SearchParameters = {},
): string => linkTo('act', { action, name: application, instance, ...more });

/** Only a page of the console, so that no link to a sign-in leads to another site afterwards. */
export const ownPage = (link: string | null): string =>
  link && /^\.\/(?:application|approvals|activity|act|account)?(?:\?[!-~]{0,1000})?$/.test(link)
    ? link
    : './';
