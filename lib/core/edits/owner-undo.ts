import type { Application } from '../model/application.ts';
import type { Path } from '../model/change.ts';
import { unique } from '../model/collections.ts';
import {
  formatOwner,
  ownerRemedy,
  RESPECT_IGNORED,
  type IgnoreRule,
  type Owner,
  type OwnerResource,
} from '../model/owner.ts';
import { parseJson } from '../model/parsing.ts';
import { jsonPointerOf, valueAt } from './tree.ts';

/** Whether an Application's owner would undo a patch, and how to stop it. */

export interface OwnerWarning {
  /** `Kind/name`. */
  owner: string;
  message: string;
  fix: string;
}

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const isName = (step: string): boolean => !/^\d*$/.test(step);

/** The field names along a rule's paths. Indexes and jq's filters are taken to pick the right entry. */
function pathsOf({ jsonPointers = [], jqPathExpressions = [] }: IgnoreRule): string[][] {
  const unfiltered = jqPathExpressions.map((text) => text.replaceAll(/select\((?:[^()]|\([^()]*\))*\)/g, ''));
  return [...jsonPointers, ...unfiltered].map((text) => text.split(/\W+/).filter(isName));
}

function covers(rule: IgnoreRule, field: Path): boolean {
  const names = field.map(String).filter(isName);
  const agrees = (path: string[]): boolean => names.every((name, index) => name === (path[index] ?? name));
  return pathsOf(rule).some(agrees) || !!rule.managedFieldsManagers?.includes('tagwire');
}

function setLeavesAlone({ spec }: OwnerResource, { metadata }: Application, field: Path): boolean {
  if (['create-only', 'create-delete'].includes(spec.syncPolicy?.applicationsSync ?? '')) return true;
  const rules = spec.ignoreApplicationDifferences ?? [];
  return rules.some((rule) => (!rule.name || rule.name === metadata.name) && covers(rule, field));
}

/** A parent sets only what its manifest has. Of `sources`, that is the whole list. */
function isInManifest({ metadata }: Application, field: Path): boolean {
  const manifest = parseJson(metadata.annotations?.[LAST_APPLIED] ?? '');
  return !manifest || field[1] === 'sources' || valueAt(manifest, field) !== undefined;
}

function parentLeavesAlone({ spec }: OwnerResource, { metadata }: Application, field: Path): boolean {
  const applies = ({ kind, group, name }: IgnoreRule): boolean =>
    ['Application', '*'].includes(kind ?? '') &&
    ['argoproj.io', '*'].includes(group ?? '') &&
    (!name || name === metadata.name);
  const isIgnored = !!spec.ignoreDifferences?.some((rule) => applies(rule) && covers(rule, field));
  return isIgnored && !!spec.syncPolicy?.syncOptions?.includes(RESPECT_IGNORED);
}

/** `resource` is undefined where the owner cannot be read. `fields` are those that a patch changes. */
export function ownerWarning(
  app: Application,
  fields: readonly Path[],
  owner: Owner,
  resource: OwnerResource | undefined,
): OwnerWarning | undefined {
  const isParent = owner.kind === 'Application';
  const leavesAlone = isParent ? parentLeavesAlone : setLeavesAlone;
  const undone = fields
    .filter((field) => !isParent || isInManifest(app, field))
    .filter((field) => !resource || !leavesAlone(resource, app, field));
  if (undone.length === 0) return undefined;

  const pointers = unique(undone.map(jsonPointerOf)).join(' and ');
  const doubt = resource ? '' : ', unless it exempts that. tagwire cannot read it to find out';
  return {
    owner: formatOwner(owner),
    message: `${formatOwner(owner)} owns the Application, and would undo a patch of ${pointers}${doubt}.`,
    fix: `${ownerRemedy(owner.kind, pointers)}.`,
  };
}
