import { groupBy, unique } from '../model/collections.ts';
import { invalidSettings } from '../model/fault.ts';
import type { UpdateSize, UpstreamName } from '../model/watch.ts';
import { parseSelector } from './label-selector.ts';
import { quoted, readOneOf } from './values.ts';

/** Readers of the settings for promotion, approvals and groups. */

export const MAX_UPSTREAMS = 200;
const MAX_VERIFICATIONS = 10;
const MAX_APPROVALS = 20;
const MAX_GROUP_SIZE = 50;

const UPSTREAM = /^(?:([\w.-]+):)?(?:([a-z0-9][a-z0-9-]*)\/)?([a-z0-9][a-z0-9.-]*)$/;

export function readUpstreams(text: string): UpstreamName[] {
  const names = unique(text.split(/[,\s]+/).filter(Boolean));
  if (names.length === 0 || names.length > MAX_UPSTREAMS)
    throw invalidSettings(`Name from 1 to ${MAX_UPSTREAMS} Applications, separated by commas.`);
  return names.map((written) => {
    const [, instance, namespace, name] = UPSTREAM.exec(written) ?? [];
    if (name) return { instance, namespace, name };
    throw invalidSettings(
      `${quoted(written)} is not an Application. Write it as [INSTANCE:][NAMESPACE/]NAME.`,
    );
  });
}

export function readUpstreamSelector(text: string): string {
  if (parseSelector(text).length > 0) return text;
  throw invalidSettings('It names no label. Write it like "app=shop,wave=1".');
}

export function readApprovalCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_APPROVALS) return Number(text);
  throw invalidSettings(`${quoted(text)} is not a number of people. Write one from 1 to ${MAX_APPROVALS}.`);
}

export function readGroups(text: string): string[][] {
  const groups = text
    .split(';')
    .map((group) => group.split(/[,\s]+/).filter(Boolean))
    .filter(({ length }) => length > 0);
  if (groups.length === 0 || groups.some(({ length }) => length < 2))
    throw invalidSettings(
      'A group needs two aliases or more. Write it like "web, api", with ";" between groups.',
    );
  if (groups.some(({ length }) => length > MAX_GROUP_SIZE))
    throw invalidSettings(`A group may have at most ${MAX_GROUP_SIZE} aliases. Split it with ";".`);
  const twice = [...groupBy(groups.flat(), (alias) => alias)].find(([, { length }]) => length > 1);
  if (twice) throw invalidSettings(`${quoted(twice[0])} is named twice. An alias can be in one group only.`);
  return groups;
}

export const readApprovalSize = (text: string): UpdateSize => {
  const word = readOneOf(text, ['always', 'minor', 'major'], 'a size of update');
  return word === 'always' ? 'patch' : word;
};

export const readAutoMergeSize = (text: string): UpdateSize => {
  const word = readOneOf(text, ['patch', 'minor', 'always'], 'a size of update');
  return word === 'always' ? 'major' : word;
};

export function readVerifyNames(text: string): string[] {
  const names = unique(text.split(/[,\s]+/).filter(Boolean));
  if (names.length > 0 && names.length <= MAX_VERIFICATIONS) return names;
  throw invalidSettings(`Name from 1 to ${MAX_VERIFICATIONS} verifications, separated by commas.`);
}

export function readReleaseName(text: string): string {
  if (/^[a-z0-9][\w.-]{0,99}$/i.test(text)) return text.toLowerCase();
  throw invalidSettings(
    `${quoted(text)} is not the name of a release. Use up to 100 letters, digits, dots and dashes, as in "checkout-production".`,
  );
}

export function readReleaseOrder(text: string): number {
  if (/^[+-]?\d{1,6}$/.test(text)) return Number(text);
  throw invalidSettings(
    `${quoted(text)} is not a place in the order. Write a whole number; lower ones go first.`,
  );
}
