import { sourceRefsOf } from '../../edits/sources.ts';
import type { Tracked } from '../../edits/tracked.ts';
import { runningVersions } from '../../live/versions.ts';
import type { Application } from '../../model/application.ts';
import { chartNameIn, chartOfSource, chartPath } from '../../model/chart.ts';
import { invalidSettings } from '../../model/fault.ts';
import { repositoryOf, type Naming } from '../../model/image.ts';
import type { Watch } from '../../model/watch.ts';
import { CHART_LIST, PREFIX } from '../../settings/prefixes.ts';
import type { Shown } from '../kind.ts';

/** Fails with `invalid-settings`. An image may share its address with a chart, and then the pods show it. */
function assertNotAChart(application: Application, { name: image, repository }: Watch, naming: Naming): void {
  const chart = sourceRefsOf(application).find(({ source }) => {
    const location = chartOfSource(source);
    return location && repositoryOf(chartPath(location), naming) === repository;
  });
  if (!chart || runningVersions(application.status?.summary?.images, repository, naming).length > 0) return;
  throw invalidSettings(
    `${image} is the chart of ${chart.label}, not an image. Remove it from image-list. To follow its versions, add "${chartNameIn(image)}" to ${PREFIX}${CHART_LIST}.`,
  );
}

export function imageShown({ app, watch, naming }: Tracked): Shown {
  const images = app.status?.summary?.images;
  const running = runningVersions(images, watch.repository, naming);
  const replaced = watch.placement.kustomize.name;
  const runsReplaced =
    !!replaced && runningVersions(images, repositoryOf(replaced, naming), naming).length > 0;
  assertNotAChart(app, watch, naming);
  return { watch, running, inUse: running.length > 0 || runsReplaced };
}
