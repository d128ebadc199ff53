import { parse } from 'yaml';
import { keyOf, type ApplicationId, type JsonPatch } from '../model/application.ts';
import type { Change, Path } from '../model/change.ts';
import { halves } from '../model/collections.ts';
import { Fault } from '../model/fault.ts';
import { findManifest, type ManifestLocation } from './manifest.ts';
import { needsForceString } from './tools/helm-parameters.ts';
import { Bare, listAt, sameTree, textAt, under, valueAt, withChange } from './tree.ts';
import { editDocuments } from './yaml/edit.ts';
import { textOf, type YamlFile } from './yaml/file.ts';
import { parseYamlOnce } from './yaml/parsed-files.ts';

export interface ApplicationPatch {
  id: ApplicationId;
  patch: JsonPatch;
}

export type PatchFaults = Map<ApplicationPatch, unknown>;

function conflict(id: ApplicationId, what: string): Fault {
  return new Fault('write-conflict', `The file of ${keyOf(id)} changed since it was read: ${what}.`, {
    retryable: true,
  });
}

function pathOf(pointer: string, data: unknown): Path {
  const tokens = pointer.split('/').slice(1);
  return tokens.reduce<Path>((path, token) => {
    const list = listAt(data, path);
    if (list) return [...path, token === '-' ? list.length : Number(token)];
    return [...path, token.replaceAll('~1', '/').replaceAll('~0', '~')];
  }, []);
}

/** The guard's value came from a parser that gave unquoted scalars a type, by the rules of YAML 1.2 or 1.1. */
function readsAs(written: unknown, expected: unknown): boolean {
  if (!(written instanceof Bare)) return written === expected;
  const typed = (version: '1.1' | '1.2'): unknown => parse(written.text, { version, logLevel: 'silent' });
  return written.text === expected || Object.is(typed('1.2'), expected) || Object.is(typed('1.1'), expected);
}

function changeFor({ op, value }: JsonPatch[number], path: Path, data: unknown): Change {
  const [list, index] = [listAt(data, path.slice(0, -1)), Number(path.at(-1))];
  const inserts = op === 'add' && list && index < list.length;
  if (inserts) return { path: path.slice(0, -1), value: list.toSpliced(index, 0, value) };
  return { path, value: op === 'remove' ? undefined : value };
}

/** In a file only the value's bytes should change, so `forceString` is added only where Helm needs it. */
function isNeedless(path: Path, data: unknown): boolean {
  return path.at(-1) === 'forceString' && !needsForceString(textAt(data, path.with(-1, 'value')) ?? '0');
}

/** The changes that a patch makes to an Application's data. Fails with `write-conflict` if a guard does. */
function changesOf(manifest: unknown, { id, patch }: ApplicationPatch): { changes: Change[]; data: unknown } {
  const changes: Change[] = [];
  let data = manifest;
  for (const operation of patch) {
    const path = pathOf(operation.path, data);
    if (operation.op === 'test') {
      if (!sameTree(valueAt(data, path), operation.value, readsAs))
        throw conflict(id, `${operation.path} differs`);
    } else if (valueAt(data, operation.op === 'add' ? path.slice(0, -1) : path) === undefined) {
      throw conflict(id, `${operation.path} is gone`);
    } else if (!isNeedless(path, data)) {
      const change = changeFor(operation, path, data);
      changes.push(change);
      data = withChange(data, change);
    }
  }
  return { changes, data };
}

/** Makes the patches at once. If that fails it halves them, until it has the one that cannot be made. */
function withPatches(file: YamlFile, patches: readonly ApplicationPatch[], faults: PatchFaults): YamlFile {
  const patched = new Map<ManifestLocation, unknown>();
  const planned = patches.flatMap((one) => {
    try {
      const manifest = findManifest(file, one.id);
      if (!manifest) throw conflict(one.id, 'the Application is no longer in it');
      const { changes, data } = changesOf(patched.get(manifest) ?? manifest.data, one);
      patched.set(manifest, data);
      return [{ one, changes: under([manifest.document, ...manifest.at], changes) }];
    } catch (error) {
      faults.set(one, error);
      return [];
    }
  });
  try {
    return editDocuments(
      file,
      planned.flatMap(({ changes }) => changes),
    );
  } catch (error) {
    const suspects = planned.map(({ one }) => one);
    if (suspects.length > 1)
      return halves(suspects).reduce((edited, half) => withPatches(edited, half, faults), file);
    for (const one of suspects) faults.set(one, error);
    return file;
  }
}

/** Applies JSON patches to the Applications in a file of manifests. One that fails is left out, and has a fault. */
export function applyPatchesToYaml(
  name: string,
  text: string,
  patches: readonly ApplicationPatch[],
): { text: string; faults: PatchFaults } {
  const faults: PatchFaults = new Map();
  return { text: textOf(withPatches(parseYamlOnce(name, text), patches, faults)), faults };
}

/** Like `applyPatchesToYaml`, for one. Fails with `write-conflict` if a guard does. */
export function applyPatchToYaml(text: string, id: ApplicationId, patch: JsonPatch): string {
  const patched = applyPatchesToYaml(`The file of ${keyOf(id)}`, text, [{ id, patch }]);
  for (const fault of patched.faults.values()) throw fault;
  return patched.text;
}
