import { kindOf } from '../core/artifacts/index.ts';
import { idOf } from '../core/model/application.ts';
import { parseImage } from '../core/model/image.ts';
import type { WatchStatus } from '../core/model/watch-status.ts';
import { outcomeOf } from '../core/status/outcome.ts';
import type { Exchange } from './context.ts';
import { overviewOf } from './overview/overview.ts';

export const searchWords = (query: URLSearchParams): string[] =>
  (query.get('q') ?? '').slice(0, 200).toLowerCase().replaceAll('…', ' ').split(/\s+/).filter(Boolean);

/** `NS/NAME`, or a name in any namespace. */
export const isApplicationNamed = (application: string, written: string | null): boolean =>
  !written || application === written || idOf(application).name === written;

/** The statuses that fit the query's `q`, `outcome`, `instance`, `application` and `image`. With no filter, the same array. */
export function filterStatuses(
  exchange: Exchange,
  statuses = exchange.var.fleet.statuses,
): readonly WatchStatus[] {
  const [{ query }, { naming }] = [exchange.env.request, exchange.env.context];
  const words = searchWords(query);
  const [outcome, instance, application, image] = ['outcome', 'instance', 'application', 'image'].map(
    (name) => query.get(name)?.trim(),
  );
  if (words.length === 0 && !outcome && !instance && !application && !image) return statuses;
  const overview = words.length > 0 ? overviewOf(exchange) : undefined;
  const name = image && (parseImage(image)?.name ?? image);
  return statuses.filter(
    (status) =>
      (!outcome || outcomeOf(status).outcome === outcome) &&
      (!instance || status.instance === instance) &&
      isApplicationNamed(status.application, application ?? null) &&
      (!name ||
        (!!status.artifact && kindOf(status.artifact).display.isNamed(status.artifact, name, naming))) &&
      (overview?.hasWords(status, words) ?? true),
  );
}

export interface Page<T> {
  items: T[];
  page: number;
  pages: number;
}

/** The page that the query's `page` asks for, or the nearest that there is. */
export function pageOf<T>(all: readonly T[], query: URLSearchParams, size: number): Page<T> {
  const pages = Math.max(Math.ceil(all.length / size), 1);
  const page = Math.min(Math.max(Math.floor(Number(query.get('page'))) || 1, 1), pages);
  return { items: all.slice((page - 1) * size, page * size), page, pages };
}
