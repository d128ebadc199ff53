import type { ObjectMeta } from '../model/application.ts';
import { remember, unique } from '../model/collections.ts';
import type { Membership } from '../model/environment.ts';
import { Fault } from '../model/fault.ts';
import { GATE_KEYS, OFF } from '../settings/keys.ts';
import { LIST, OWN_LISTS } from '../settings/prefixes.ts';
import { findSettings, type Settings, type SettingsOptions } from './settings.ts';

/** Reading settings stops at the first mistake of each watch. This sets each one aside, to get at what lies behind it. */

type Annotations = Record<string, string>;

export const isAnnotationOf = (annotation: string, key: string): boolean =>
  annotation.endsWith(`/${key}`) || annotation.endsWith(`.${key}`);

export const isList = (annotation: string): boolean =>
  [LIST, ...OWN_LISTS].some((list) => annotation.endsWith(`/${list}`));

const without = (annotations: Annotations, annotation: string): Annotations =>
  Object.fromEntries(Object.entries(annotations).filter(([name]) => name !== annotation));

/** A value that is not known is replaced by one that makes no other setting wrong. */
export function withUnknown(annotations: Annotations, annotation: string): Annotations {
  if (GATE_KEYS.some((key) => isAnnotationOf(annotation, key))) return { ...annotations, [annotation]: OFF };
  if (isAnnotationOf(annotation, 'write-back-method')) return { ...annotations, [annotation]: 'git' };
  return without(annotations, annotation);
}

export interface Mended {
  mistakes: Fault[];
  /** Without the annotations that are wrong. */
  metadata: ObjectMeta;
  settings: Settings | undefined;
}

/** An annotation is wrong once, but a list may have a mistake in each entry. */
const idOfMistake = ({ origin, message }: Fault): string => (origin && !isList(origin) ? origin : message);

export function mendSettings(
  written: ObjectMeta,
  options: SettingsOptions,
  membership: Membership | undefined,
): Mended {
  const [mistakes, setAside] = [new Map<string, Fault>(), new Set<string>()];
  for (let annotations = written.annotations ?? {}; ;) {
    const metadata = { ...written, annotations };
    const settings = findSettings(metadata, options)?.read(membership);
    const faults = [
      settings?.fault,
      ...(settings?.images ?? []).map((image) => ('fault' in image ? image.fault : undefined)),
    ].filter((fault) => fault !== undefined);
    for (const fault of faults) remember(mistakes, idOfMistake(fault), () => fault);
    const wrong = unique(
      faults.flatMap(({ origin = '' }) => (origin in annotations && !isList(origin) ? origin : [])),
    );
    if (wrong.length === 0) return { mistakes: [...mistakes.values()], metadata, settings };
    for (const name of wrong) {
      // One that is still wrong with another value has a wrong name.
      annotations = setAside.has(name) ? without(annotations, name) : withUnknown(annotations, name);
      setAside.add(name);
    }
  }
}
