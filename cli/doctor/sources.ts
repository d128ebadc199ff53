import pLimit from 'p-limit';
import { buildOf } from '../../lib/core/commits/builds.ts';
import { isAskable } from '../../lib/core/commits/pages.ts';
import { sourceCovering } from '../../lib/core/commits/sources.ts';
import { shortCommit } from '../../lib/core/commits/words.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import type { Build } from '../../lib/core/model/commits.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import type { Instance } from '../../lib/core/model/ports/access.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import type { Context } from '../../lib/flows/context.ts';
import { Catalogs } from '../../lib/flows/decide/catalog/catalogs.ts';
import { catalogRequestOf } from '../../lib/flows/decide/evaluator.ts';
import { tryOut, type Check } from './check.ts';

const IMAGES_TRIED = 50;

/** An image that cannot be read has its own check. */
async function runningBuilds(
  context: Context,
  { access }: Instance,
  subjects: readonly Subject[],
): Promise<Build[]> {
  const catalogs = new Catalogs(context, context.clock.now());
  const images = groupBy(
    subjects.filter(({ watch }) => watch.kind === 'image'),
    ({ watch }) => watch.repository,
  );
  const builds = await pLimit(8).map([...images.values()].slice(0, IMAGES_TRIED), async ([subject]) => {
    const [version] = subject.status.running;
    const reference = version?.digest ?? version?.tag;
    if (!version || !reference) return [];
    const read = await catalogs
      .read(access, catalogRequestOf(subject), (catalog) => catalog.describe([reference], []))
      .catch(() => undefined);
    return (
      buildOf(version, read?.value.get(reference), subject.watch, context.config.sources, subject.app.project)
        .build ?? []
    );
  });
  return builds.flat();
}

/** Asks each entry's forge for the commit of one build that runs. */
export async function checkSources(
  context: Context,
  instance: Instance,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const { sources } = context.config;
  if (sources.length === 0) return [];
  const builds = (await runningBuilds(context, instance, subjects)).filter(({ forge }) => isAskable(forge));
  const bySource = groupBy(builds, ({ repository }) => sourceCovering(sources, repository)?.source.url ?? '');
  const checks = [...bySource].map(([subject, [{ repository, commit }]]) =>
    tryOut({ area: 'source', subject }, async () => {
      if (await (await context.sourceForges.open(repository)).commit(commit))
        return `${repository} can be read.`;
      throw new Fault(
        'forge-error',
        `The forge has no commit ${shortCommit(commit)} of ${repository}. Check "forge" and the token, and that the image's label is its own.`,
      );
    }),
  );
  return Promise.all(checks);
}
