import { readWithSource } from '../core/watches/locate.ts';
import { describeGates } from '../core/gates/index.ts';
import { EMPTY_RECORD } from '../core/model/record.ts';
import type { Decision } from '../core/model/decision.ts';
import { asFault } from '../core/model/fault.ts';
import { formatVersion } from '../core/model/image.ts';
import type { Instance } from '../core/model/ports/access.ts';
import { remedyOf, type Result, type ResultWithEvidence } from '../core/model/result.ts';
import type { Watch } from '../core/model/watch.ts';
import { formatDuration } from '../core/model/words.ts';
import type { Context } from './context.ts';
import { inspectByName, type InspectedWatch } from './inspect.ts';
import { describeAutoMerge } from './write/writers/auto-merge.ts';
import { Sources } from './sources.ts';
import { warnOfOwner } from './owners.ts';

export interface Explanation extends Result, Pick<Decision, 'candidates' | 'excluded'> {
  remedy: string;
  /** The cluster that the Application deploys to, and how it is logged in to. */
  destination?: string;
  settings?: Watch & { image: string };
  /** By setting: the annotation or resource that it came from. */
  origins: Record<string, string>;
  current?: { versions: string[]; readFrom: string; live: string[] };
  /** By gate that is set: what it says now. */
  gates: Record<string, string>;
  notes: string[];
  /** Annotations that are passed over, and an owner that would undo a patch. */
  warnings: string[];
}

function gatesOf({ input }: ResultWithEvidence): Record<string, string> {
  if (!input) return {};
  const { rollbackMs, deadlineMs } = input.rollout;
  return {
    ...describeGates(input),
    ...(deadlineMs && {
      deadline: `a rollout fails unless it is healthy within ${formatDuration(deadlineMs)}`,
    }),
    ...(rollbackMs && {
      rollback: `if a version fails within ${formatDuration(rollbackMs)} of being applied`,
    }),
  };
}

function currentOf(
  {
    subject: {
      status: { running: live },
      where,
    },
  }: InspectedWatch,
  { reading }: ResultWithEvidence,
): Explanation['current'] {
  const read = reading ?? (where.kind === 'spec' ? where.reading : undefined);
  if (!read) return undefined;
  const place =
    where.kind === 'git'
      ? `${read.origin}, in ${where.url} (${where.branch ?? 'default branch'})`
      : read.origin;
  const inTarget = read.versions.length > 0;
  return {
    versions: (inTarget ? read.versions : live).map(formatVersion),
    readFrom: inTarget ? place : `the live pods; nothing is set yet at ${place}`,
    live: live.map(formatVersion),
  };
}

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
  results: readonly ResultWithEvidence[],
): Promise<Explanation[]> {
  const { watches, refused, warnings = [] } = await inspectByName(context, instance, application);
  const app = watches[0]?.subject.app ?? refused[0]?.app;
  const destination = app && (await instance.access.describeDestination(app));
  const notes = await notesOfPatches(context, watches);
  // An owner that cannot be read just now must not cost the rest of the explanation.
  const owners = await Promise.all(
    watches.map((watch) => warnOfOwner(context, watch).catch(() => undefined)),
  );
  return results
    .filter(({ result }) => result.instance === instance.name && result.application === application)
    .map((evidence) => {
      const { result, decision, reading } = evidence;
      const image = watches.find(({ subject }) => subject.watch.alias === result.alias);
      const owner = image && owners[watches.indexOf(image)];
      return {
        ...result,
        remedy: remedyOf(result),
        destination,
        settings: image && { ...image.subject.watch, image: image.subject.watch.name },
        origins: image?.origins ?? {},
        current: image && currentOf(image, evidence),
        candidates: decision?.candidates ?? [],
        excluded: decision?.excluded ?? [],
        gates: { ...gatesOf(evidence), ...(image && describeAutoMerge(image.subject.watch)) },
        notes: reading?.notes.length ? reading.notes : (notes.get(result.alias) ?? []),
        warnings: owner ? [...warnings, `${owner.message} ${owner.fix}`] : warnings,
      };
    });
}
