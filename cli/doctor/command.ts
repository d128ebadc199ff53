import { referencesOf } from '../../infra/stack/references.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import { plural } from '../../lib/core/model/words.ts';
import type { Check } from './check.ts';
import { diagnose } from './doctor.ts';
import { withLegacyWebhooks } from '../../lib/runtime/webhook-route.ts';
import { openSession, type CommonOptions } from '../options.ts';
import { indent, paint, print, printable, printJson, progress, table } from '../terminal.ts';
import { checkStore } from './orders.ts';

const STYLES = { ok: 'green', warning: 'yellow', failed: 'red' } as const;
// More successes of one kind than this are counted, not listed.
const MAX_LISTED = 8;

function successRows(checks: readonly Check[], nameOf: (check: Check) => string): string[][] {
  return [...groupBy(checks, ({ instance, area }) => `${instance} ${area}`).values()].flatMap((same) => {
    const [first] = same;
    const counted = {
      ...first,
      subject: plural(same.length, 'check'),
      message: 'All passed; --json lists them.',
    };
    return (same.length > MAX_LISTED ? [counted] : same).map((check) => [
      paint('green', 'ok'),
      check.area,
      nameOf(check),
      printable(check.message),
    ]);
  });
}

function problemLines(check: Check, name: string): string[] {
  const { status, area, message, fix, applications: [first, ...others] = [] } = check;
  const affected = first ? `, for ${first}${others.length > 0 ? ` and ${others.length} more` : ''}` : '';
  return [
    '',
    `${paint(STYLES[status], status)} ${paint('bold', `${area} ${name}`)}${printable(affected)}`,
    indent(printable(`${message}\nFix: ${fix}`)),
  ];
}

function show(checks: readonly Check[], severalInstances: boolean): void {
  const nameOf = ({ instance, area, subject }: Check): string =>
    printable(severalInstances && instance && area !== 'instance' ? `${instance}:${subject}` : subject);
  const having = (wanted: Check['status']): Check[] => checks.filter(({ status }) => status === wanted);
  const [passed, warnings, failures] = [having('ok'), having('warning'), having('failed')];
  print(
    ...table(successRows(passed, nameOf)),
    ...[...warnings, ...failures].flatMap((check) => problemLines(check, nameOf(check))),
    '',
    `${plural(checks.length, 'check')}: ${passed.length} ok, ${plural(warnings.length, 'warning')}, ${failures.length} failed`,
  );
}

export async function doctorCommand(options: CommonOptions): Promise<number> {
  const { config, platform } = openSession(options);
  progress('Trying every system');
  const secrets = referencesOf(withLegacyWebhooks(config, platform.env));
  const checks = (await Promise.all([diagnose(config, platform, secrets), checkStore(options)])).flat();
  progress('');
  if (options.json) printJson({ checks });
  else show(checks, config.argocd.length > 1);
  return Number(checks.some(({ status }) => status === 'failed'));
}
