import { isPackagedChartUrl, isVersionRange, type ChartLocation } from '../../model/chart.ts';
import { unique } from '../../model/collections.ts';
import { withoutLogin } from '../../model/git-url.ts';
import type { Version } from '../../model/image.ts';
import type { DirectoryEntry, Files } from '../../model/target.ts';
import { excerpt } from '../../model/words.ts';
import { parseTagVersion } from '../../selection/version.ts';
import { invalidTarget } from '../../edits/faults.ts';
import { childOf } from '../../edits/paths.ts';
import type { Tracked } from '../../edits/tracked.ts';

/** What the places that hold a chart's version have in common. */

/** Fails with `invalid-target` unless the text is one version. */
export function exactChartVersion({ watch }: Tracked, origin: string, text: string | undefined): Version {
  if (text && parseTagVersion(text) && !isVersionRange(text)) return { tag: text };
  const isRange = !!text && isVersionRange(text);
  const problem = isRange
    ? `is the range "${excerpt(text, 80)}", which is resolved without tagwire, so no gate could stop a version`
    : 'is not a version of a chart';
  const range = isRange
    ? `, and move the range to chart-list: "${watch.alias}=${watch.name}:${excerpt(text, 80)}"`
    : '';
  throw invalidTarget(`${origin} ${problem}. Set it to the exact version that runs${range}.`);
}

/** Where one chart is used several times, the watch's alias picks the use of that name. Otherwise they all move. */
export function usesOfAlias<Use>(
  { watch }: Tracked,
  uses: readonly Use[],
  nameOf: (use: Use) => string | undefined,
): readonly Use[] {
  const named = uses.filter((use) => nameOf(use) === watch.alias);
  return named.length > 0 ? named : uses;
}

/** The one repository of a file's entries for the chart. Fails with `invalid-target`. */
export function chartOfEntries({ watch }: Tracked, file: string, urls: readonly string[]): ChartLocation {
  const [url = '', ...others] = unique(urls);
  if (others.length > 0) {
    throw invalidTarget(
      `${file} takes ${watch.name} from several repositories. In chart-list, give the chart the alias or release name of one.`,
    );
  }
  if (isPackagedChartUrl(url)) return { url: withoutLogin(url), name: watch.name };
  throw invalidTarget(
    `${file} gives ${watch.name} no chart repository, so no other versions of it are known. Give it the URL of one, or remove it from chart-list.`,
  );
}

/** Helm and Kustomize take a copy in this folder whatever version is asked for. Fails with `invalid-target`. */
export async function refuseVendoredCopy(files: Files, { watch }: Tracked, folder: string): Promise<void> {
  const isCopy = ({ name, kind }: DirectoryEntry): boolean =>
    name.startsWith(watch.name) &&
    (kind === 'file' ? /^(?:-v?\d+\.\d.*)?\.tgz$/ : /^$/).test(name.slice(watch.name.length));
  const copy = (await files.list(folder))?.find(isCopy);
  if (!copy) return;
  throw invalidTarget(
    `${childOf(folder, copy.name)} is a vendored copy of ${watch.name}, which would be rendered in place of any new version. Remove it from git, and Argo CD fetches the chart itself.`,
  );
}
