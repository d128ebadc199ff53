import pLimit from 'p-limit';
import { keyOf } from '../../../core/model/application.ts';
import { compareText, unique } from '../../../core/model/collections.ts';
import { MAX_MEMBERS, type ReleaseWait } from '../../../core/model/release.ts';
import { isSlipOf } from '../../../core/model/words.ts';
import { beginCheck, type WatchCheck } from '../../../core/watches/watch-check.ts';
import type { Context } from '../../context.ts';
import { inspectByName } from '../../read/inspect.ts';
import { observeAsStored, Observer } from '../../read/observe.ts';
import { loadRecords } from '../../read/records.ts';
import { releaseKeyOf } from '../../read/releases.ts';
import { freshDirectory } from '../../read/upstream-directory.ts';
import { STATUSES } from '../../store/partitions.ts';

/** Finds the members of a release, and reads them afresh. */

export interface Members {
  /** In the order of the release. Each has been observed, and its record loaded. */
  checks: WatchCheck[];
  /** Those that have a valid watch in it. */
  applications: string[];
  /** Set if one of them cannot be told, which holds them all. Whichever member asks gets the same, or they would wake each other without end. */
  wait?: ReleaseWait;
}

/** Those whose annotation or environment may name the release. One that has mistyped the key is refused, and then holds the others. */
async function candidatesOf(context: Context, { instance, app, watch }: WatchCheck): Promise<string[]> {
  const name = watch.release?.name;
  if (!name) return [keyOf(app)];
  const names = (text: unknown): boolean => typeof text === 'string' && text.trim().toLowerCase() === name;
  const isDefault = names(
    context.config.environments.find((one) => one.name === app.environment)?.defaults?.release,
  );
  const [all, inEnvironment] = await Promise.all([
    instance.argocd.listMetadata(),
    isDefault ? freshDirectory(context, instance).inEnvironment(app.environment ?? '') : [],
  ]);
  const annotated = all.filter(({ annotations = {} }) =>
    Object.entries(annotations).some(
      ([key, value]) => isSlipOf(key.slice(key.indexOf('/') + 1), 'release') && names(String(value)),
    ),
  );
  return unique([...annotated, ...inEnvironment.map((member) => member.app)].map(keyOf)).sort();
}

export async function readMembers(context: Context, first: WatchCheck): Promise<Members> {
  const { instance, instanceId, releaseKey, watch, trace } = first;
  const inspections = await pLimit(16).map(await candidatesOf(context, first), (key) =>
    inspectByName(context, instance, key),
  );
  const subjects = inspections
    .flatMap(({ watches }) => watches.map(({ subject }) => subject))
    .filter((one) => one.releaseKey === releaseKey);
  const broken = await Promise.all(
    inspections
      .flatMap(({ refused }) => refused)
      .map(async ({ app, alias, fault }) =>
        fault.retryable || (await releaseKeyOf(instance, instanceId, app, watch.release?.name)) === releaseKey
          ? [{ app, alias, fault }]
          : [],
      ),
  );
  const [[refusal], applications] = [broken.flat(), unique(subjects.map(({ app }) => keyOf(app)))];
  if (refusal?.fault.retryable) throw refusal.fault;
  if (refusal)
    return {
      checks: [],
      applications,
      wait: {
        cause: 'member',
        member: keyOf(refusal.app),
        why: `cannot be updated${refusal.alias ? ` in ${refusal.alias}` : ''} (${refusal.fault.reason})`,
      },
    };
  if (applications.length > MAX_MEMBERS)
    return {
      checks: [],
      applications,
      wait: {
        cause: 'member',
        member: applications.at(-1),
        why: `is one of ${applications.length} members, and the limit is ${MAX_MEMBERS}. Split the release`,
      },
    };

  const begun = subjects.map((subject) => beginCheck(instance, subject, trace));
  begun.sort(
    (a, b) => (a.watch.release?.order ?? 0) - (b.watch.release?.order ?? 0) || compareText(a.id, b.id),
  );
  const [loaded, statuses] = await Promise.all([
    loadRecords(context, begun),
    context.store.get(
      STATUSES,
      begun.map(({ id }) => id),
    ),
  ]);
  const observer = new Observer(context);
  return {
    applications,
    checks: await Promise.all(
      loaded.map(async (check) =>
        check.fault ? check : observeAsStored(observer, check, statuses.get(check.id)),
      ),
    ),
  };
}
