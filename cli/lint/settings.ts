import { clusterNamesOf } from '../../lib/adapters/clusters/cluster-names.ts';
import { namingOf } from '../../lib/config/registries.ts';
import type { Config } from '../../lib/config/schema.ts';
import { kindOf } from '../../lib/core/artifacts/index.ts';
import type { EditContext } from '../../lib/core/edits/tracked.ts';
import { readValuePath, textAt, valueAt } from '../../lib/core/edits/tree.ts';
import { membershipOf } from '../../lib/core/environments/match.ts';
import {
  applicationSummary,
  keyOf,
  type Application,
  type ApplicationSummary,
} from '../../lib/core/model/application.ts';
import type { Path } from '../../lib/core/model/change.ts';
import { unique } from '../../lib/core/model/collections.ts';
import { withEnvironment, type Membership } from '../../lib/core/model/environment.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import type { ImageUpdater } from '../../lib/core/model/image-updater.ts';
import type { Naming } from '../../lib/core/model/image.ts';
import type { Watch } from '../../lib/core/model/watch.ts';
import { parseImageList } from '../../lib/core/settings/image-list.ts';
import { KEYS } from '../../lib/core/settings/keys.ts';
import { OLD_PREFIX, PREFIX } from '../../lib/core/settings/prefixes.ts';
import { updaterOrigin } from '../../lib/core/settings/updater-layers.ts';
import { describeIssue, SPEC } from '../../lib/core/settings/updater-spec.ts';
import { problemOf } from '../../lib/core/settings/updaters.ts';
import { locate, track } from '../../lib/core/watches/locate.ts';
import { isAnnotationOf, isList, mendSettings, withUnknown } from '../../lib/core/watches/mistakes.ts';
import type { LintFinding, Located } from './files.ts';
import { asWritten, isTemplate, TEMPLATE } from './templates.ts';

/** Checks the settings of Applications and ImageUpdater resources by the rules that a deployment applies. */

/** An Application in a file, with the watches that are right in it. */
export interface LintedApplication extends Located<Application> {
  app: ApplicationSummary;
  /** Its environment rests on a template. */
  mayBeAnywhere: boolean;
  watches: { watch: Watch; origins: Record<string, string> }[];
  findings: LintFinding[];
}

/** The strategy decides what a constraint may be, so an unknown one is tried as each of these. */
const STRATEGIES_TRIED = ['semver', 'digest', 'newest-build'];

export function findingOn(
  { file, lineOf }: Located<unknown>,
  annotation: string | undefined,
  message: string,
  level: LintFinding['level'],
): LintFinding {
  return {
    file,
    line: lineOf(['metadata', 'annotations', ...(annotation ? [annotation] : [])]),
    message: asWritten(message),
    level,
  };
}

/** A constraint that is a template is left out, and so is an entry whose image is wholly one. */
function knownEntries(list: string, aliases: readonly string[]): string {
  const entries = parseImageList(list, '').map(({ alias, image, constraint }) => {
    const name = image === TEMPLATE ? `${TEMPLATE}/${TEMPLATE}` : image;
    return `${alias === image ? '' : `${alias}=`}${name}${constraint ? `:${isTemplate(constraint) ? '1.0.0' : constraint}` : ''}`;
  });
  return [...entries, ...aliases.map((alias) => `${alias}=${TEMPLATE}`)].join(', ');
}

/** The annotations with a harmless value in place of each template. */
function withKnownValues(written: Record<string, string>, strategy: string): Record<string, string> {
  const named = Object.fromEntries(Object.entries(written).filter(([name]) => !isTemplate(name)));
  return Object.entries(named)
    .filter(([, value]) => isTemplate(value))
    .reduce((annotations, [name, value]) => {
      if (isAnnotationOf(name, 'update-strategy')) return { ...annotations, [name]: strategy };
      if (!isList(name)) return withUnknown(annotations, name);
      return { ...annotations, [name]: knownEntries(value, aliasesBehind(value, named)) };
    }, named);
}

/** Where a template gives an alias, any that the other annotations name may be meant. */
function aliasesBehind(list: string, annotations: Record<string, string>): string[] {
  const listed = parseImageList(list, '');
  if (!listed.some(({ alias, image }) => (alias === image ? image === TEMPLATE : isTemplate(alias))))
    return [];
  const named = Object.entries(annotations).flatMap(([annotation, value]) => {
    const name = annotation.slice(annotation.indexOf('/') + 1);
    if (!annotation.startsWith(PREFIX) && !annotation.startsWith(OLD_PREFIX)) return [];
    if (name === 'together') return value.split(/[,;\s]+/).filter(Boolean);
    const key = KEYS.find((one) => name.endsWith(`.${one}`));
    return key ? name.slice(0, -key.length - 1) : [];
  });
  return unique(named).filter((alias) => !listed.some((one) => one.alias === alias));
}

function membershipIn({ environments, argocd }: Config, app: ApplicationSummary): Membership | undefined {
  return membershipOf(environments, argocd[0]?.name ?? '', app, {
    ...clusterNamesOf(app.destination, [], true),
  });
}

/** Whether a file alone cannot tell its environment: a template decides, or which instance it is applied to, or a cluster's name. */
function isPlaceUnknown(
  { environments, argocd }: Config,
  { project, namespace, destination, labels }: ApplicationSummary,
): boolean {
  return environments.some(
    ({ match }) =>
      (match.instances && argocd.length > 1) ||
      (match.destinations && !!destination.server && clusterNamesOf(destination, [], false).isPartial) ||
      isTemplate([
        match.projects && project,
        match.namespaces && [namespace, destination.namespace],
        match.destinations && [destination.name, destination.server],
        Object.keys(match.labels ?? {}).map((key) => labels[key]),
      ]),
  );
}

function targetMistakes(
  { value }: Located<Application>,
  watches: readonly Watch[],
  context: EditContext,
): Fault[] {
  // Only a whole Application tells, and only Argo CD knows which tool a source takes.
  if (isTemplate(value.spec) || isTemplate(value.metadata.annotations)) return [];
  return watches.flatMap((watch) => {
    try {
      locate(value, kindOf(watch).running.shown(track(value, watch, context)).watch, context);
      return [];
    } catch (error) {
      return error instanceof Fault && ['invalid-settings', 'invalid-target'].includes(error.reason)
        ? [error]
        : [];
    }
  });
}

export function lintApplication(
  located: Located<Application>,
  updaters: readonly ImageUpdater[],
  config: Config,
): LintedApplication {
  const { metadata } = located.value;
  const [naming, summary, [instance]] = [
    namingOf(config.registries),
    applicationSummary(located.value),
    config.argocd,
  ];
  const [mayBeAnywhere, written] = [isPlaceUnknown(config, summary), metadata.annotations ?? {}];
  // Which names exist is in a configuration that may not be at hand.
  const unchecked = Object.keys(written).filter(
    (name) => isAnnotationOf(name, 'verify') && Object.keys(config.verifications).length === 0,
  );
  const own = membershipIn(config, summary);
  // Where it may be in any environment, it is wrong only if it is wrong in all.
  const memberships = [
    own,
    ...(mayBeAnywhere ? config.environments.map((environment) => ({ environment, requiring: [] })) : []),
  ];
  const options = { updaters, legacy: instance?.legacy ?? true, naming, verifications: config.verifications };
  const strategies = isTemplate(written) ? STRATEGIES_TRIED : STRATEGIES_TRIED.slice(0, 1);
  const readings = memberships.flatMap((membership) =>
    strategies.map((strategy) =>
      mendSettings(
        { ...metadata, annotations: withKnownValues(unchecked.reduce(withUnknown, written), strategy) },
        options,
        membership,
      ),
    ),
  );
  const { mistakes, settings } = readings.reduce((best, next) =>
    next.mistakes.length < best.mistakes.length ? next : best,
  );
  const watches = (settings?.images ?? []).filter((image) => 'watch' in image);
  const context = { argocdNamespace: instance?.namespace ?? '', naming };
  const all = [
    ...mistakes,
    ...(mistakes.length > 0 || located.isPartial
      ? []
      : targetMistakes(
          located,
          watches.map(({ watch }) => watch),
          context,
        )),
  ];
  const isKnown = ({ origin }: { origin?: string }): boolean =>
    !origin || isList(origin) || !isTemplate(written[origin]);
  const findings = [
    // A resource's own mistakes are told at the resource.
    ...all
      .filter((fault) => isKnown(fault) && !updaters.some((one) => isOfResource(fault, one)))
      .map(({ origin, message }) =>
        findingOn(
          located,
          origin,
          origin && isAnnotationOf(origin, 'soak') && config.environments.length === 0
            ? `${message} If it is in an environment, pass --config.`
            : message,
          located.isPartial && !origin ? 'warning' : 'mistake',
        ),
      ),
    ...(settings?.warnings ?? [])
      .filter(isKnown)
      .map(({ origin, message }) => findingOn(located, origin, message, 'warning')),
  ];
  return { ...located, app: withEnvironment(summary, own), mayBeAnywhere, watches, findings };
}

const isOfResource = ({ origin }: Fault, { metadata }: ImageUpdater): boolean =>
  !!origin?.startsWith(`${updaterOrigin(keyOf(metadata))} `);

/** Each of its references is read as if it selected an Application that has no annotations. */
export function lintUpdater(
  { value: updater, file, lineOf }: Located<ImageUpdater>,
  naming: Naming,
): LintFinding[] {
  const finding = (path: Path, message: string): LintFinding => ({
    file,
    line: lineOf(path),
    message: asWritten(message),
    level: 'mistake',
  });
  const parsed = SPEC.safeParse(updater.spec);
  if (!parsed.success)
    return parsed.error.issues
      .filter(({ path }) => !isTemplate(textAt(updater.spec, path as Path)))
      .map((issue) =>
        finding(
          [
            'spec',
            ...(issue.path as Path),
            ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : []),
          ],
          describeIssue(issue),
        ),
      );
  const problem = problemOf(updater);
  if (problem) return [finding(['spec'], problem)];
  const { applicationRefs } = parsed.data;
  const faults = applicationRefs.flatMap((_, index) => {
    const only = applicationRefs.map((one, other) => ({
      ...one,
      labelSelectors: undefined,
      namePattern: other === index ? 'linted' : 'other',
    }));
    const options = {
      updaters: [{ ...updater, spec: { ...parsed.data, applicationRefs: only } }],
      legacy: true,
      naming,
    };
    return mendSettings({ name: 'linted', namespace: updater.metadata.namespace }, options, undefined)
      .mistakes;
  });
  return faults.flatMap(({ origin = '', message }) => {
    const path = readValuePath(origin.slice(origin.lastIndexOf(' ') + 1)) ?? [];
    return isTemplate(valueAt(updater, path)) ? [] : finding(path, message);
  });
}
