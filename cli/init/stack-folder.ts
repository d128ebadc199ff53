import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { parse, stringify } from 'yaml';
import { DEFAULT_CONFIG_FILE } from '../../lib/runtime/config-file.ts';
import { PACKAGE_HOME } from '../../lib/runtime/local-paths.ts';

const PLUGIN = 'dist/infra/plugin.js';
const LOADER = 'tagwire-plugin.cjs';
const RBAC = 'infra/rbac';

const shipped = (path: string): string => readFileSync(join(PACKAGE_HOME, path), 'utf8');

const frameworkVersion = (): string =>
  (JSON.parse(shipped('package.json')) as { devDependencies: { serverless: string } }).devDependencies
    .serverless;

/** The functions and resources stay in the package, so that an upgrade needs no change here. */
function serverlessYml(configPath: string): string {
  const {
    service,
    provider,
    package: packaging,
  } = parse(shipped('serverless.yml'), { logLevel: 'error' }) as Record<string, unknown>;
  const settings = {
    service,
    plugins: [`./${LOADER}`],
    custom: { tagwire: { config: configPath } },
    provider,
    package: packaging,
    functions: '${file(${tagwire:home}/serverless.yml):functions}',
    resources: ['${file(${tagwire:home}/infra/resources.yml)}', '${tagwire:resources}'],
  };
  const header = [
    '# This file is yours to edit. To deploy:',
    `#   npm install --save-dev "serverless@${frameworkVersion()}"`,
    '#   npx serverless deploy --region REGION',
  ];
  return [...header, stringify(settings)].join('\n');
}

/** The Serverless Framework loads a plugin only from inside the folder. */
function pluginLoader(): string {
  return `// Loads the tagwire that is installed for this folder, or else the one that wrote it.
if (!process.features.require_module)
  throw new Error('tagwire cannot be loaded by Node ' + process.versions.node + '. Use Node 20.19, or 22.12 or later.');
let plugin = ${JSON.stringify(join(PACKAGE_HOME, PLUGIN))};
try {
  plugin = require.resolve('tagwire/${PLUGIN}');
} catch {}
module.exports = require(plugin);
`;
}

function packageJson(): string {
  return `${JSON.stringify({ private: true, devDependencies: { serverless: frameworkVersion() } }, undefined, 2)}\n`;
}

/**
 * Leaves a folder that `serverless deploy` takes, and returns the paths that it wrote. It overwrites nothing,
 * and leaves alone a folder that has a serverless.yml, as the checkout does.
 */
export function writeStackFolder(
  directory: string,
  configFile = join(directory, DEFAULT_CONFIG_FILE),
): string[] {
  if (existsSync(join(directory, 'serverless.yml'))) return [];
  const rbac = readdirSync(join(PACKAGE_HOME, RBAC)).filter((name) => name.endsWith('.yaml'));
  const files: [string, string][] = [
    ['serverless.yml', serverlessYml(relative(directory, resolve(configFile)).replaceAll(sep, '/'))],
    [LOADER, pluginLoader()],
    ['package.json', packageJson()],
    ['.gitignore', 'node_modules/\n.serverless/\n.tagwire/\n'],
    ...rbac.map((name): [string, string] => [`rbac/${name}`, shipped(`${RBAC}/${name}`)]),
  ];
  return files.flatMap(([name, content]) => {
    const path = join(directory, name);
    if (existsSync(path)) return [];
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag: 'wx' });
    return [path];
  });
}
