import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import pLimit from 'p-limit';
import { Fault } from '../../core/model/fault.ts';
import type { UnpackedFiles } from '../../core/model/ports/charts.ts';
import type { DirectoryEntry, Files } from '../../core/model/target.ts';

/** A chart's archive, as files in memory. Nothing is written to disk, and links are passed over. */

export const MAX_ARCHIVE_BYTES = 8 * 1024 * 1024;
const MAX_UNPACKED_MIB = 64;
const MAX_ENTRIES = 10_000;
const MAX_NESTING = 5;

/** What is left of the limits, which the archives inside an archive share with it. */
interface Allowance {
  bytes: number;
  entries: number;
}

const refused = (problem: string): Fault => new Fault('invalid-target', `The chart's archive ${problem}.`);

const isNested = (path: string): boolean => /(?:^|\/)charts\/[^/]+\.tgz$/.test(path);
const isWanted = (path: string): boolean =>
  isNested(path) || (/\.(?:ya?ml|json|tpl|lock)$/.test(path) && !/(?:^|\/)crds\//.test(path));

async function gunzipped(archive: Buffer, allowance: Allowance): Promise<Buffer> {
  try {
    const tar = await promisify(gunzip)(archive, { maxOutputLength: Math.max(allowance.bytes, 1) });
    allowance.bytes -= tar.length;
    return tar;
  } catch (error) {
    if (error instanceof RangeError)
      throw refused(`unpacks to more than the limit of ${MAX_UNPACKED_MIB} MiB`);
    throw error;
  }
}

/** By path beneath the archive's top folder. A nested archive becomes a folder of the same name. */
async function entriesOf(archive: Buffer, allowance: Allowance, depth: number): Promise<[string, Buffer][]> {
  const { extract } = await import('./tar.ts');
  const reader = extract();
  reader.end(await gunzipped(archive, allowance));
  const found: [string, Buffer][] = [];
  for await (const entry of reader) {
    if (--allowance.entries < 0) throw refused(`has more than the limit of ${MAX_ENTRIES} entries`);
    const path = posix.normalize(entry.header.name).replace(/^[^/]*\//, '');
    if (entry.header.type !== 'file' || !isWanted(path)) {
      entry.resume();
    } else if (isNested(path)) {
      if (depth >= MAX_NESTING) throw refused(`has archives deeper than the limit of ${MAX_NESTING}`);
      const nested = await entriesOf(await buffer(entry), allowance, depth + 1);
      for (const [inner, bytes] of nested) found.push([`${path}/${inner}`, bytes]);
    } else {
      found.push([path, await buffer(entry)]);
    }
  }
  return found;
}

function filesOf(contents: Map<string, Buffer>): Files {
  return {
    read: async (path) => contents.get(path)?.toString(),
    async list(directory) {
      const prefix = directory && `${directory}/`;
      const entries = new Map<string, DirectoryEntry>();
      for (const path of contents.keys()) {
        if (!path.startsWith(prefix)) continue;
        const [name = '', ...deeper] = path.slice(prefix.length).split('/');
        entries.set(name, { name, kind: deeper.length > 0 ? 'directory' : 'file' });
      }
      return entries.size > 0 ? [...entries.values()] : undefined;
    },
  };
}

// Unpacking holds the whole tar file for a moment.
const inTurn = pLimit(1);

/** Fails with `invalid-target`. */
export async function unpackChart(archive: Buffer): Promise<UnpackedFiles> {
  const allowance = { bytes: MAX_UNPACKED_MIB * 1024 * 1024, entries: MAX_ENTRIES };
  try {
    const files = filesOf(new Map(await inTurn(entriesOf, archive, allowance, 0)));
    return { ...files, bytes: MAX_UNPACKED_MIB * 1024 * 1024 - allowance.bytes };
  } catch (error) {
    if (error instanceof Fault) throw error;
    // A proxy answers with a page of its own while the repository is down.
    throw new Fault('invalid-target', "The chart's archive is no gzipped tar file.", {
      retryable: /^\s*</.test(archive.subarray(0, 64).toString()),
    });
  }
}
