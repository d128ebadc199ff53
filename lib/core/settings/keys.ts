import { parseValuePath } from '../edits/tree.ts';
import { parseWindows } from '../gates/window-schedule.ts';
import { remember } from '../model/collections.ts';
import { Fault, invalidAt, invalidSettings } from '../model/fault.ts';
import { parseImage } from '../model/image.ts';
import { FORGE_NAMES } from '../model/watch.ts';
import { parsePlatform } from '../selection/platform.ts';
import { regexSize } from '../selection/regex-size.ts';
import { checkLimit } from './limits.ts';
import {
  readApprovalCount,
  readApprovalSize,
  readAutoMergeSize,
  readGroups,
  readReleaseName,
  readReleaseOrder,
  readUpstreams,
  readUpstreamSelector,
  readVerifyNames,
} from './promotion.ts';
import {
  quoted,
  readAllowTags,
  readDuration,
  readFlag,
  readIgnoredTag,
  readKeyReference,
  readOneOf,
  readReference,
  readSortKey,
  readStrategy,
} from './values.ts';
import { readBranches, readMethod, readRepository, readTarget } from './write-back.ts';

/** A setting as it was written. A resource gives lists as lists. */
type Written = string | readonly string[];

/** One source of settings. A key without a value hides the layers below it. */
export type Layer = Partial<Record<Key, { value: Written | undefined; origin: string }>>;

/** A sentence on a setting that is passed over. */
export interface SettingNote {
  origin: string;
  message: string;
}

/** An empty value is a mistake, since the default could deploy what the setting was meant to hold back. */
const filled =
  <T>(read: (text: string) => T) =>
  (value: Written): T => {
    const text = String(value).trim();
    if (text === '') throw invalidSettings('It is empty. Give it a value, or remove it.');
    return read(text);
  };

export const OFF = 'none';
export const isOff = (text: string): boolean => text.trim().toLowerCase() === OFF;

/** For a gate, which a template may turn off. */
const orOff =
  <T>(read: (text: string) => T) =>
  (value: Written): T | undefined => {
    const text = String(value).trim();
    if (isOff(text)) return undefined;
    if (text === '') throw invalidSettings(`It is empty. Give it a value, or write "${OFF}" to turn it off.`);
    try {
      return read(text);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      const meansOff = /^(never|off|false|no|disabled|null)$/i.test(text);
      throw invalidSettings(
        `${meansOff ? `${quoted(text)} is not one of its values.` : error.message} To turn it off, write "${OFF}".`,
      );
    }
  };

/** An empty value, as templates leave them, means the default. */
const optional =
  <T>(read: (text: string) => T) =>
  (value: Written): T | undefined =>
    String(value).trim() === '' ? undefined : read(String(value).trim());

// A comma in a regex's count or class, as in "{1,3}", separates nothing.
const LIST_ITEM = /(?:\{\d{1,4},\d{0,4}\}|\[[^\][\s]{1,99}\]|[^,\n])+/g;

const listOf =
  (read: (item: string) => string = String) =>
  (value: Written): string[] => {
    const written = typeof value === 'string' ? (value.match(LIST_ITEM) ?? []) : value;
    const items = written.map((item) => item.trim()).filter(Boolean);
    checkLimit('It', items.length, 'items', 'entries');
    return items.map((item) => read(item));
  };

const checked =
  (check: (text: string) => unknown) =>
  (text: string): string => {
    check(text);
    return text;
  };

const checkValuePath = (text: string): void =>
  checkLimit('It', parseValuePath(text).length, 'pathDepth', 'levels');

const checkWindows = (text: string): void => checkLimit('It', parseWindows(text).length, 'items', 'windows');

function readImageName(text: string): string {
  const name = parseImage(text)?.name;
  // Manifests often hold a placeholder, such as APP_IMAGE, which Kustomize accepts.
  if (name || /^[^\s=]+$/.test(text)) return name ?? text;
  throw invalidSettings(
    `${quoted(text)} is not an image name. Write the name as it stands in the manifests.`,
  );
}

/** The settings that `none` turns off. */
const GATE_READERS = {
  'min-age': orOff(readDuration),
  window: orOff(checked(checkWindows)),
  pause: orOff(readFlag),
  'cosign-key': orOff(readKeyReference),
  rollback: orOff(readDuration),
  deadline: orOff(readDuration),
  'promote-from': orOff(readUpstreams),
  'promote-from-selector': orOff(readUpstreamSelector),
  soak: orOff(readDuration),
  approval: orOff(readApprovalSize),
  'approval-count': orOff(readApprovalCount),
  verify: orOff(readVerifyNames),
  together: orOff(readGroups),
  release: orOff(readReleaseName),
  'release-order': orOff(readReleaseOrder),
  'auto-merge': orOff(readAutoMergeSize),
  'max-stay': (value: Written) => orOff(readDuration)(value) ?? 0,
  'pull-request': orOff((text) => readOneOf(text, FORGE_NAMES, 'a forge')),
};

/** Every setting, by its annotation key, with the reader of its value. */
const READERS = {
  'update-strategy': filled(readStrategy),
  'allow-tags': filled(readAllowTags),
  'ignore-tags': listOf(readIgnoredTag),
  'sort-key': filled(readSortKey),
  platforms: listOf(checked(parsePlatform)),
  'pin-digest': filled(readFlag),
  'allow-downgrade': filled(readFlag),
  'force-update': optional(readFlag),
  'pull-secret': optional(readReference),
  'pull-secret-cluster': optional(String),
  source: optional(String),
  'helm.image-name': optional(checked(checkValuePath)),
  'helm.image-tag': optional(checked(checkValuePath)),
  'helm.image-spec': optional(checked(checkValuePath)),
  'kustomize.image-name': optional(readImageName),
  'plugin.image-name': optional(String),
  'plugin.image-tag': optional(String),
  'plugin.image-spec': optional(String),
  'plugin.as': optional((text) => readOneOf(text, ['env', 'parameters'], 'a list of a plugin')),
  'carry-parameters': optional(readFlag),
  'write-back-method': optional(readMethod),
  'write-back-target': optional(readTarget),
  'git-repository': optional(readRepository),
  'git-branch': optional(readBranches),
  'pull-request-labels': listOf(),
  'source-repository': optional(readRepository),
  'commit-from-tag': optional(readSortKey),
  ...GATE_READERS,
};

export type Key = keyof typeof READERS;
type Value<K extends Key> = ReturnType<(typeof READERS)[K]>;

export const KEYS = Object.keys(READERS) as Key[];

export const GATE_KEYS = Object.keys(GATE_READERS) as Key[];
export const isKey = (name: string): name is Key => Object.hasOwn(READERS, name);

/** Runs a reader, and puts the setting's origin before what it complains of. */
export function readAt<T>(origin: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Fault ? invalidAt(origin, error.message) : error;
  }
}

const REGEX_KEYS = new Set<Key>(['allow-tags', 'ignore-tags', 'sort-key', 'commit-from-tag']);

/** Reads the values of one Application: each once, however many images it is for, and all within the limits. */
export class SettingValues {
  readonly #byKey = new Map<Key, Map<Written, unknown>>();
  #length = 0;

  read<K extends Key>(key: K, value: Written): Value<K> {
    const known = remember(this.#byKey, key, () => new Map<Written, unknown>());
    const outcome = remember(known, value, () => {
      try {
        this.#count(key, String(value));
        return READERS[key](value);
      } catch (error) {
        return error;
      }
    });
    if (outcome instanceof Error) throw outcome;
    return outcome as Value<K>;
  }

  #count(key: Key, text: string): void {
    checkLimit('It', text.length, 'settingLength', 'characters');
    const length = REGEX_KEYS.has(key) ? regexSize(text) : text.length;
    checkLimit('It', length, 'settingLength', 'characters with its counts written out');
    this.#length += length;
    checkLimit('With it, the Application', this.#length, 'allSettingsLength', 'characters of settings');
  }
}

/** Layers of settings, the most specific first. */
export class Layers {
  /** Where each setting that was read came from. */
  readonly origins: Record<string, string> = {};
  readonly #layers: readonly Layer[];
  readonly #values: SettingValues;

  constructor(layers: readonly Layer[], values = new SettingValues()) {
    this.#values = values;
    this.#layers = layers;
  }

  /** The index of the layer that decides the key. */
  rankOf(key: Key): number {
    const rank = this.#layers.findIndex((layer) => layer[key]);
    return rank < 0 ? Infinity : rank;
  }

  originOf(key: Key): string | undefined {
    return this.#layers[this.rankOf(key)]?.[key]?.origin;
  }

  get<K extends Key>(key: K): Value<K> | undefined {
    const { value, origin = '' } = this.#layers.find((layer) => layer[key])?.[key] ?? {};
    if (value === undefined) return undefined;
    this.origins[key] = origin;
    return readAt(origin, () => this.#values.read(key, value));
  }
}
