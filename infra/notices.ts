import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Metafile, Plugin } from 'esbuild';
import { LICENSE_FILE, NOTICES_FILE } from './license-files.ts';

/** Puts our licence beside each bundle, with the notices of the packages that went into it. */

// These ask for no more than a notice. A package under any other licence needs a look before it is bundled.
const PERMISSIVE = new Set([
  '0BSD',
  'Apache-2.0',
  'BSD-2-Clause',
  'BSD-3-Clause',
  'BlueOak-1.0.0',
  'ISC',
  'MIT',
  'MIT-0',
  'Unlicense',
]);
const OPENPGP_FILE = 'openpgp.mjs';
const RULE = `\n\n${'='.repeat(80)}\n\n`;

interface Manifest {
  name: string;
  version: string;
  license?: string;
  licenses?: { type: string }[];
  author?: string | { name: string };
}

const read = (...path: string[]): string => readFileSync(join(...path), 'utf8').trim();
const manifestIn = (folder: string): Manifest => JSON.parse(read(folder, 'package.json')) as Manifest;

const licenseOf = ({ license, licenses }: Manifest): string =>
  license ?? licenses?.map(({ type }) => type).join(' OR ') ?? 'none';

export const isPermissive = (expression: string): boolean =>
  expression
    .replaceAll(/[()]/g, '')
    .split(' AND ')
    .every((choice) => choice.split(' OR ').some((name) => PERMISSIVE.has(name)));

/** Some packages have their licence only in their README, or only name it. */
function textsIn(folder: string, manifest: Manifest): string[] {
  const files = readdirSync(folder, { withFileTypes: true }).flatMap((one) =>
    one.isFile() ? [one.name] : [],
  );
  const texts = files.filter((name) => /^(licen[sc]e|copying|notice)/i.test(name)).toSorted();
  if (texts.length > 0) return texts.map((name) => read(folder, name));
  const readme = files.filter((name) => /^readme/i.test(name)).map((name) => read(folder, name));
  const section = /^(#+ *)?licen[sc]e\s*$[^]*/im.exec(readme.join('\n'))?.[0];
  const { author } = manifest;
  const by = author ? ` Its author is ${typeof author === 'string' ? author : author.name}.` : '';
  return [`The package has no licence file.${by}`, ...(section ? [section] : [])];
}

function noticeOf(folder: string): string {
  const manifest = manifestIn(folder);
  return [`${manifest.name} ${manifest.version} (${licenseOf(manifest)})`, ...textsIn(folder, manifest)].join(
    '\n\n',
  );
}

function bundledNotice(folder: string): string {
  const manifest = manifestIn(folder);
  if (isPermissive(licenseOf(manifest))) return noticeOf(folder);
  throw new Error(
    `${manifest.name} has the licence "${licenseOf(manifest)}". Check that it may be bundled, and add it to the list in infra/notices.ts.`,
  );
}

/** The LGPL asks for a copy of the GPL, for the way to the source, and that users can replace the library. */
function openPgpNotice(root: string, folder: string): string {
  const terms = [
    'tagwire uses OpenPGP.js to sign commits. That library and its use are covered by the GNU Lesser General',
    `Public License, and not by tagwire's licence. It is the file ${OPENPGP_FILE}, unchanged and apart from the`,
    'bundle, and you may replace it with any version that has the same interface. Its source is at',
    `https://github.com/openpgpjs/openpgpjs/tree/v${manifestIn(folder).version}`,
  ];
  return [noticeOf(folder), terms.join('\n'), read(root, 'infra/licenses/GPL-3.0.txt')].join('\n\n');
}

/** The folders of the packages that have code in the output. */
function packagesIn({ outputs }: Metafile, root: string): string[] {
  return Object.values(outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([path, { bytesInOutput }]) => bytesInOutput > 0 && !path.startsWith('lazy:'))
    .flatMap(([path]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [])
    .map((folder) => resolve(root, folder));
}

/** `beside` names the packages that are shipped with the bundle as they are. */
export const withNotices = (beside: string[] = []): Plugin => ({
  name: 'notices',
  setup(build) {
    const { absWorkingDir: root = process.cwd(), outdir = '', write } = build.initialOptions;
    build.initialOptions.metafile = true;
    build.onResolve({ filter: /^openpgp$/ }, () => ({ path: `./${OPENPGP_FILE}`, external: true }));

    build.onEnd(({ metafile }) => {
      if (!metafile || write === false) return;
      const target = (name: string): string => resolve(root, outdir, name);
      const installed = (name: string): string => join(root, 'node_modules', name);
      const folders = new Set([...packagesIn(metafile, root), ...beside.map(installed)]);
      const notices = [...new Set([...folders].map(bundledNotice))].toSorted();
      const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
      if (imports.some(({ path }) => path === `./${OPENPGP_FILE}`)) {
        copyFileSync(join(installed('openpgp'), 'dist/node', OPENPGP_FILE), target(OPENPGP_FILE));
        notices.unshift(openPgpNotice(root, installed('openpgp')));
      }
      const heading = `tagwire is under the licence in ${LICENSE_FILE}. It comes with these packages, each under its own.`;
      writeFileSync(target(NOTICES_FILE), `${[heading, ...notices].join(RULE)}\n`);
      copyFileSync(join(root, LICENSE_FILE), target(LICENSE_FILE));
    });
  },
});
