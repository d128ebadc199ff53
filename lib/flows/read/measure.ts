import { failedRunOf, runOf } from '../../core/ledger/verifications.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { messageOf } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { VersionRecord, WatchRecord } from '../../core/model/record.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Measurement, Verification } from '../../core/model/verification.ts';
import { fieldsOf } from '../../core/verification/fields.ts';
import { verificationKindOf } from '../../core/verification/index.ts';
import type { Measured, Measuring } from '../../core/verification/kind.ts';
import { measurementDue, withMeasurement } from '../../core/verification/run.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';
import { isLate, type Context } from '../context.ts';

// Enough for ten minutes that were missed, several times over. The rest follows a minute later.
const MAX_AT_ONCE = 120;

/** Takes one measurement. Whatever goes wrong gives no data. */
export async function measureOnce(
  { access, prometheus }: Instance,
  { app }: Pick<Subject, 'app'>,
  definition: Verification,
  { version, at: writtenAt }: Pick<VersionRecord, 'version' | 'at'>,
  measuring: Pick<Measuring, 'at' | 'run'>,
): Promise<Measured | undefined> {
  const { name, server = '' } = app.destination;
  const cluster =
    name || ((await access.clusterNames(app.destination).catch(() => undefined))?.names[0] ?? server);
  const ask: Measuring['ask'] = (where, request) => prometheus.ask(where, app, request);
  return verificationKindOf(definition).measure?.(definition, {
    ...measuring,
    fields: fieldsOf(app, cluster, version),
    writtenAt,
    ask,
  });
}

/** The measurements that are due for the version in the target, with those that were missed. */
export async function measureDue(
  context: Context,
  check: WatchCheck,
  record: WatchRecord,
): Promise<Measurement[]> {
  const [entry, now] = [currentEntry(record), context.clock.now()];
  if (!entry || failedRunOf(entry)) return [];
  const all = (check.watch.rollout.verify ?? []).map(async (named) => {
    const [definition, taken] = [context.config.verifications[named.name], [] as Measurement[]];
    for (let run = runOf(entry, named.name); run && definition && taken.length < MAX_AT_ONCE;) {
      const at = measurementDue(run, named, now);
      if (at === undefined || at === taken.at(-1)?.at) break;
      const measured = await measureOnce(check.instance, check, definition, entry, { at, run }).catch(
        (error: unknown): Measured => {
          if (isLate(context)) throw error;
          return { outcome: 'none', detail: context.redactor.redact(messageOf(error)).replace(/\.$/, '') };
        },
      );
      if (!measured) break;
      const measurement = { ...measured, name: run.name, since: run.since, at };
      taken.push(measurement);
      run = withMeasurement(run, named, measurement);
    }
    return taken;
  });
  return (await Promise.all(all)).flat();
}
