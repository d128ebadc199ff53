import type { Config } from '../../lib/config/schema.ts';
import { keyOf } from '../../lib/core/model/application.ts';
import { groupBy, unique } from '../../lib/core/model/collections.ts';
import { asFault } from '../../lib/core/model/fault.ts';
import type { Platform } from '../../lib/core/model/ports/platform.ts';
import { REASONS } from '../../lib/core/model/reasons/index.ts';
import { plural } from '../../lib/core/model/words.ts';
import type { Context } from '../../lib/flows/context.ts';
import type { Refused } from '../../lib/flows/read/inspect.ts';
import { ALL_APPLICATIONS, survey, type Survey } from '../../lib/flows/sweep/survey.ts';
import { inspectionContext } from '../../lib/runtime/inspection-context.ts';
import { createInstances, type OpenInstance } from '../../lib/runtime/instances.ts';
import { checkBranches } from './branches.ts';
import { failure, type Check } from './check.ts';
import { checkClusters } from './clusters.ts';
import { checkEnvironments } from './environments.ts';
import { checkDefaultLogins, checkLogins } from './logins.ts';
import { checkOverrideFiles } from './orders.ts';
import { checkOwners } from './owners.ts';
import { checkRbac } from './rbac.ts';
import { checkSecrets, type SecretUse } from './secrets.ts';
import { checkSources } from './sources.ts';
import { checkVerifications } from './verifications.ts';
import { checkWorkloads } from './workloads.ts';

function checkOfSurvey(name: string, { applications, subjects }: Survey): Check {
  const topic = { area: 'instance', subject: name } as const;
  if (applications.size > 0) {
    return {
      ...topic,
      status: 'ok',
      message: `Watches ${plural(subjects.length, 'image')} of ${plural(applications.size, 'Application')}.`,
    };
  }
  const fix =
    'Give one the annotation tagwire/image-list, or check namespace, applicationNamespaces and selector.';
  return { ...topic, status: 'warning', message: 'It answers, but no Application is watched.', fix };
}

function checkOfRefusal({ app, alias, fault }: Refused): Check {
  if (app.name === ALL_APPLICATIONS)
    return failure({ area: 'rbac', subject: `list applications in ${app.namespace}` }, fault);
  const subject = alias ? `${keyOf(app)} (${alias})` : keyOf(app);
  return failure(
    { area: 'application', subject },
    fault,
    REASONS[fault.reason].outcome === 'failed' ? 'failed' : 'warning',
  );
}

function checksOfWarnings({ applications }: Survey): Check[] {
  const fix = 'Remove the annotation.';
  return [...applications].flatMap(([subject, { warnings = [] }]) =>
    warnings.map((message): Check => ({ area: 'application', subject, status: 'warning', message, fix })),
  );
}

/** Adds what it finds of the instance's Applications to `surveys`. */
async function checkInstance(context: Context, instance: OpenInstance, surveys: Survey[]): Promise<Check[]> {
  const { name, legacy, access, kubernetes } = instance;
  const usage = { namespaces: [], legacy, register: context.config.clusters.register };
  let found: Survey;
  try {
    found = await survey(context, instance);
  } catch (error) {
    const rights = kubernetes && asFault(error).status === 403 ? await checkRbac(kubernetes.home, usage) : [];
    return [failure({ area: 'instance', subject: name }, error), ...rights];
  }
  surveys.push(found);
  const apps = [...found.applications.values()].map(({ app }) => app);
  const groups = await Promise.all([
    kubernetes
      ? checkRbac(kubernetes.home, { ...usage, namespaces: unique(apps.map(({ namespace }) => namespace)) })
      : [],
    kubernetes ? checkClusters(kubernetes, apps) : [],
    kubernetes ? checkWorkloads(kubernetes, apps) : [],
    checkDefaultLogins(context, access, found.subjects),
    checkLogins(context, access, found.subjects),
    checkBranches(context, instance, found.subjects),
    checkOwners(context, instance, found.subjects),
    checkOverrideFiles(context, instance, found.subjects),
    checkVerifications(context, instance, found.subjects),
    checkSources(context, instance, found.subjects),
  ]);
  return [
    checkOfSurvey(name, found),
    ...found.refused.map(checkOfRefusal),
    ...checksOfWarnings(found),
    ...groups.flat(),
  ];
}

/** Checks that went alike for several Applications stand once. */
function merged(checks: readonly Check[]): Check[] {
  const alike = groupBy(checks, ({ area, subject, message }) => JSON.stringify([area, subject, message]));
  return [...alike.values()].map((same) => ({
    ...same[0],
    applications: same[0].applications && unique(same.flatMap(({ applications }) => applications ?? [])),
  }));
}

/** Tries everything that the configuration names, and writes nothing. */
export async function diagnose(
  config: Config,
  platform: Platform,
  secrets: readonly SecretUse[],
): Promise<Check[]> {
  const context = inspectionContext(config, platform);
  const surveys: Survey[] = [];
  const ofInstances = createInstances(config, platform)
    .open()
    .map(async (instance) =>
      merged(await checkInstance(context, instance, surveys)).map((check) => ({
        instance: instance.name,
        ...check,
      })),
    );
  const checks: Check[] = (await Promise.all([checkSecrets(secrets, platform), ...ofInstances])).flat();
  return [...checks, ...checkEnvironments(config, surveys)].map((check) => ({
    ...check,
    message: platform.redactor.redact(check.message),
  }));
}
