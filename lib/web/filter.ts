import { isArtifactNamed } from '../core/artifacts/index.ts';
import { idOf } from '../core/model/application.ts';
import { remember } from '../core/model/collections.ts';
import { parseImage, type Naming } from '../core/model/image.ts';
import type { RecordedResult, Result } from '../core/model/result.ts';

const searchTexts = new WeakMap<Result, string>();

/** No message is searched, since it may name what the caller may not view. */
function searchText(result: Result): string {
  const { instance, application, alias, kind, image, from, to, outcome, reason, live } = result;
  const chart = kind === 'chart' ? `chart ${result.chart?.url ?? ''}` : '';
  return [instance, application, alias, chart, image, from, to, outcome, reason, live.state]
    .join(' ')
    .toLowerCase();
}

export const searchWords = (query: URLSearchParams): string[] =>
  (query.get('q') ?? '').slice(0, 200).toLowerCase().split(/\s+/).filter(Boolean);

/** `NS/NAME`, or a name in any namespace. */
export const isApplicationNamed = (application: string, written: string | null): boolean =>
  !written || application === written || idOf(application).name === written;

/** The results that fit the query's `q`, `outcome`, `instance`, `application` and `image`. With no filter, the same array. */
export function filterResults(
  results: readonly RecordedResult[],
  query: URLSearchParams,
  naming: Naming,
): readonly RecordedResult[] {
  const words = searchWords(query);
  const [outcome, instance, application, image] = ['outcome', 'instance', 'application', 'image'].map(
    (name) => query.get(name)?.trim(),
  );
  if (words.length === 0 && !outcome && !instance && !application && !image) return results;
  const artifact = image && (parseImage(image)?.name ?? image);
  return results.filter(
    (result) =>
      (!outcome || result.outcome === outcome) &&
      (!instance || result.instance === instance) &&
      isApplicationNamed(result.application, application ?? null) &&
      (!artifact || isArtifactNamed(result, artifact, naming)) &&
      words.every((word) => remember(searchTexts, result, () => searchText(result)).includes(word)),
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
