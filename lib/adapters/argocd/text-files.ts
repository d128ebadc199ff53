import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Fault } from '../../core/model/fault.ts';
import { encodingOf } from '../../core/model/parsing.ts';

/** All synchronous, so that two edits of one file in this process cannot interleave. */

const MAX_BYTES = 32 * 1024 * 1024;

export const isManifestFile = (name: string): boolean => /\.(ya?ml|json)$/i.test(name);

/** The YAML and JSON files under a folder. Hidden entries and links to folders are passed over. */
export function listManifestFiles(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return listManifestFiles(path);
      return isManifestFile(entry.name) ? [path] : [];
    })
    .sort();
}

export function readBytes(path: string): Buffer {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error('it is not a plain file of at most 32 MiB');
  return readFileSync(path);
}

/** UTF-16 is read, though never written: an Application that writes to git needs no edit of its file. */
export function decode(bytes: Buffer): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw new Error('it is not UTF-8 text; save it as that');
  }
}

/** Replaces the file in one step. False, with nothing changed, if another program wrote to it meanwhile. */
export function editFile(path: string, edit: (text: string) => string): boolean {
  const real = realpathSync(path);
  const before = readBytes(real);
  if (!isUtf8(before)) throw new Fault('invalid-target', `${path} is not UTF-8 text. Save it as UTF-8.`);
  const after = edit(before.toString());
  if (after === before.toString()) return true;
  const draft = join(dirname(real), `.${basename(real)}.${randomBytes(6).toString('hex')}`);
  try {
    writeFileSync(draft, after, { mode: 0o600, flush: true });
    chmodSync(draft, statSync(real).mode);
    if (!readFileSync(real).equals(before)) return false;
    renameSync(draft, real);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}
