import type { Source } from './application.ts';
import { invalidSettings } from './fault.ts';
import { withoutLogin } from './git-url.ts';
import { isImageName, isTag, repositoryOf, splitName, type Version } from './image.ts';
import { excerpt } from './words.ts';

/** Where the versions of a packaged chart are listed. */
export interface ChartLocation {
  /** `https://…` for an index repository. `oci://…`, or no scheme, for a registry. */
  url: string;
  /** Absent if the URL is the chart's own, as in a native OCI source. */
  name?: string;
}

export const isIndexUrl = (url: string): boolean => /^https?:\/\//i.test(url) && URL.canParse(url);

/** Whether it is `@NAME` or `alias:NAME`, by which a Chart.yaml refers to one of Argo CD's repositories. */
export const isRepositoryAlias = (url: string): boolean => /^(?:@|alias:)/.test(url);

/** Whether a Chart.yaml or a kustomization takes a chart from a repository, and not from a folder. */
export const isPackagedChartUrl = (url: string): boolean =>
  /^(?:https?|oci):\/\//i.test(url) || isRepositoryAlias(url);

/** `host/path`, without scheme, login or query. */
export function chartRepositoryPath(url: string): string {
  const { host, pathname } = isIndexUrl(url) ? new URL(url) : { host: '', pathname: url };
  return `${host}${pathname.replace(/^oci:\/\//i, '')}`.replace(/(?<!\/)\/+$/, '');
}

/** `host/path/name`. Of a chart in a registry, it is the name that an image there would have. */
export const chartPath = ({ url, name }: ChartLocation): string =>
  [chartRepositoryPath(url), name].filter(Boolean).join('/');

/** The chart's own name, which is the last part of its path. */
export const chartNameIn = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** A chart watch's `repository`. It goes by the name alone, since only git may know where the chart comes from. */
export const chartKey = (name: string): string => `chart:${chartNameIn(name)}`;

/** Undefined for a source in git. A native OCI source has the name in its URL, and Argo CD ignores its `chart`. */
export function chartOfSource({ repoURL: url, chart }: Source): ChartLocation | undefined {
  if (/^oci:/i.test(url ?? '')) return { url };
  return url && chart ? { url: withoutLogin(url), name: chart } : undefined;
}

/** Reads `https://host/path/NAME` or `oci://host/path/NAME`. */
export function parseChartUrl(text: string): ChartLocation | undefined {
  const [, url, name] = /^((?:https?|oci):\/\/[^\s/?#@]+(?:\/[^\s?#]+)?)\/([^\s/?#]+)$/i.exec(text) ?? [];
  return url && name ? { url, name } : undefined;
}

/** A registry's tag has `_` where a chart's version has `+`. */
export const tagOfChartVersion = (version: string): string => version.replaceAll('+', '_');

export const chartVersionOfTag = (tag: string): string => tag.replaceAll('_', '+');

export const parseChartVersion = (text: string): Version | undefined =>
  isTag(tagOfChartVersion(text)) ? { tag: text } : undefined;

/** Whether Argo CD picks a version for this `targetRevision` by itself. For it, `1.2` is no range. */
export const isVersionRange = (version: string): boolean =>
  /^$|[*^~<>=|, ]|(?:^|\.)x(?:[.-]|$)/i.test(version);

/** A chart in a registry, in the spelling of `repositoryOf`. Fails with `invalid-settings`. */
export function registryRepositoryOf(chart: ChartLocation): string {
  const path = chartPath(chart);
  if (isImageName(path) && splitName(path).host) return repositoryOf(path);
  throw invalidSettings(
    `"${excerpt(path.replace(/^.*@/, ''))}" is not the address of a chart in a registry.`,
  );
}

/** A packaged chart that a source of the Application has deployed. */
export interface RunningChart {
  chart: ChartLocation;
  version: Version;
}
