import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { zipSync } from 'fflate';
import { PACKAGED_CONFIG, parsedPathOf, parsedTextOf } from '../../lib/runtime/aws/packaged-config.ts';
import type { LoadedConfig } from '../../lib/runtime/config-file.ts';
import { PACKAGE_HOME } from '../../lib/runtime/local-paths.ts';
import type { FunctionName } from '../functions.ts';
import { LICENSE_FILE, NOTICES_FILE } from '../license-files.ts';
import { referencesOf, targetOf } from './references.ts';

const AT_THE_TOP = [LICENSE_FILE, NOTICES_FILE];
const UNIX = 3;
// The same bytes for the same input, so that a deploy with no change is skipped. Lambda needs the files readable by all.
const ZIP_OPTIONS = { mtime: '2020-01-01T12:00:00', os: UNIX, attrs: 0o100644 * 2 ** 16 };

/** A function's prebuilt code, with the configuration and the certificates that it reads. */
export function zipOf(
  name: FunctionName,
  { config, file, directory }: LoadedConfig & { file: string },
): Uint8Array {
  const code = join(PACKAGE_HOME, 'dist/functions', name);
  const certificates = referencesOf(config)
    .filter(({ isPublic, readers }) => isPublic && readers.includes(name))
    .flatMap(({ reference }) => targetOf(reference, 'file') ?? []);
  const sources: [string, string][] = [
    [PACKAGED_CONFIG, file],
    ...certificates.map((path): [string, string] => [posix.normalize(path), resolve(directory, path)]),
    ...readdirSync(code)
      .toSorted()
      .map((part): [string, string] => [
        AT_THE_TOP.includes(part) ? part : `functions/${part}`,
        join(code, part),
      ]),
  ];
  const files = Object.fromEntries(sources.map(([path, source]) => [path, readFileSync(source)]));
  return zipSync(
    { ...files, [parsedPathOf(PACKAGED_CONFIG)]: Buffer.from(parsedTextOf(file, config)) },
    ZIP_OPTIONS,
  );
}
