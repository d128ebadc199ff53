import { unique } from '../../core/model/collections.ts';
import { asFault } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { EMPTY_RECORD } from '../../core/model/record.ts';
import { remedyOf } from '../../core/model/result.ts';
import type { StatusReport } from '../../core/model/watch-status.ts';
import { describeCandidates } from '../../core/status/describe.ts';
import { explainedGates, explainedVersions, type Explanation } from '../../core/status/explanation.ts';
import { resultOfReport } from '../../core/status/result.ts';
import { readWithSource } from '../../core/watches/locate.ts';
import type { Context } from '../context.ts';
import { inspectByName, type InspectedWatch } from '../read/inspect.ts';
import { warnOfOwner } from '../read/owners.ts';
import { Sources } from '../read/sources.ts';
import { describeAutoMerge } from '../../core/writing/auto-merge.ts';
import { strayOverrides } from './stray-overrides.ts';

const NO_ENVIRONMENT = 'It fits the "match" of no environment, so it gets no defaults and no gates from one.';

/** By alias. `check` reads no chart for a patched Application that is up to date, so that is done here. */
async function notesOfPatches(
  context: Context,
  watches: readonly InspectedWatch[],
): Promise<Map<string | null, string[]>> {
  const sources = new Sources(context);
  const patched = watches.filter(({ target }) => target.kind === 'spec');
  const notes = patched.map(async ({ instance, application, subject: { watch } }) => {
    const read = readWithSource(application, watch, sources.editContext(instance, application, EMPTY_RECORD));
    const found = await read.then(
      ({ reading }) => reading.notes,
      (error: unknown) => [asFault(error).message],
    );
    return [watch.alias, found] as const;
  });
  return new Map(await Promise.all(notes).finally(() => sources.close()));
}

/** Adds, to the results of a dry run on one Application, where everything that they rest on came from. */
export async function explain(
  context: Context,
  instance: Instance,
  application: string,
  reports: readonly StatusReport[],
): Promise<Explanation[]> {
  const { watches, refused, warnings = [] } = await inspectByName(context, instance, application);
  const app = watches[0]?.subject.app ?? refused[0]?.app;
  const destination = app && (await instance.access.describeDestination(app));
  const notes = await notesOfPatches(context, watches);
  // An owner that cannot be read just now must not cost the rest of the explanation.
  const owners = await Promise.all(
    watches.map((watch) => warnOfOwner(context, watch).catch(() => undefined)),
  );
  const strays = await Promise.all(watches.map((watch) => strayOverrides(context, watch).catch(() => [])));
  const fitsNoEnvironment = watches.length > 0 && context.config.environments.length > 0 && !app?.environment;
  return reports
    .filter(({ status }) => status.instance === instance.name && status.application === application)
    .map((report) => {
      const [{ status, reading }, result] = [report, resultOfReport(report)];
      const image = watches.find(({ subject }) => subject.watch.alias === result.alias);
      const owner = image && owners[watches.indexOf(image)];
      return {
        ...result,
        remedy: remedyOf(result),
        destination,
        settings: image && { ...image.subject.watch, image: image.subject.watch.name },
        origins: image?.origins ?? {},
        current: image && explainedVersions(image.subject, report),
        candidates: describeCandidates(status.basis?.candidates ?? [], status.waits, status.instance),
        excluded: status.basis?.excluded ?? [],
        gates: {
          ...explainedGates(status, context.clock.now()),
          ...(image && describeAutoMerge(image.subject.watch)),
        },
        verifications: status.rollout.verifications ?? [],
        notes: reading?.notes.length ? reading.notes : (notes.get(result.alias) ?? []),
        warnings: [
          ...warnings,
          ...(owner ? [`${owner.message} ${owner.fix}`] : []),
          ...unique(strays.flat()),
          ...(fitsNoEnvironment ? [NO_ENVIRONMENT] : []),
        ],
      };
    });
}
