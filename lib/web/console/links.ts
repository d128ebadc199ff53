import type { Config } from '../../config/schema.ts';
import { kindOf } from '../../core/artifacts/index.ts';
import type { OneApplication } from '../../core/model/application.ts';
import type { OrderName } from '../../core/model/journal.ts';
import type { Artifact } from '../../core/model/watch.ts';
import { searchOf, type SearchParameters } from '../../core/model/web.ts';
import type { Exchange } from '../context.ts';

/** Every page lies directly under the root, so relative links also hold behind a proxy that adds a prefix. */

const PAGES = [
  '',
  'application',
  'version',
  'approvals',
  'answer',
  'activity',
  'activity.csv',
  'act',
  'block',
  'account',
] as const;
export type PageName = (typeof PAGES)[number] | 'login';

export function linkTo(page: PageName, parameters: SearchParameters = {}): string {
  return `./${page}${searchOf(parameters).replaceAll('%2F', '/')}`;
}

/** This page with some parameters changed. It starts at the first page of its list again. */
export function linkWith({ env: { request } }: Exchange, changed: SearchParameters): string {
  const { page: _page, done: _done, at: _at, cursor: _cursor, ...kept } = Object.fromEntries(request.query);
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

export const versionLink = (artifact: Artifact, version: string): string =>
  linkTo('version', { image: kindOf(artifact).display.addressOf(artifact), version });

/** Undefined unless the configuration has the address of the instance. */
export function argoCdLink(
  { argocd }: Config,
  { instance, application }: OneApplication,
): string | undefined {
  const { url, api } = argocd.find(({ name }) => name === instance) ?? {};
  const base = (url ?? api?.url)?.replace(/\/+$/, '');
  return base && `${base}/applications/${application.split('/').map(encodeURIComponent).join('/')}`;
}

/** Only a page of the console, so that no link to a sign-in leads to another site afterwards. */
export function ownPage(link: string | null): string {
  const [, page] = /^\.\/([\w.]*)(?:\?[!-~]{0,1800})?$/.exec(link ?? '') ?? [];
  return link && PAGES.some((one) => one === page) ? link : './';
}
