import { isBuiltin } from 'node:module';
import { relative } from 'node:path';
import type { BuildOptions, OnLoadResult, Plugin } from 'esbuild';
import type { FunctionName } from './functions.ts';
import { withNotices } from './notices.ts';

// Bundled CommonJS packages expect these. The aliases keep clear of the names that they declare themselves.
const COMMONJS_GLOBALS = [
  "import { createRequire as bundleRequire } from 'node:module';",
  "import { fileURLToPath as bundlePath } from 'node:url';",
  'const require = bundleRequire(import.meta.url), __filename = bundlePath(import.meta.url);',
  "const __dirname = bundlePath(new URL('.', import.meta.url));",
].join('');

// An ES import reads every lazy export, and these have costly ones: that of node:http loads all of undici.
const COSTLY_TO_IMPORT = /^(node:)?(fs|http|process|tls|util)$/;

/** Drops Node's own modules that go unused, and loads the costly ones with `require`. */
const requireBuiltins: Plugin = {
  name: 'require-builtins',
  setup(build) {
    build.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) => {
      if (kind !== 'import-statement' || !isBuiltin(path)) return undefined;
      const place = COSTLY_TO_IMPORT.test(path) ? { namespace: 'builtin' } : { external: true };
      return { path, sideEffects: false, ...place };
    });
    build.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

/**
 * With splitting, esbuild gives `import('commonjs-package')` a default export alone, where Node gives named ones too.
 * A static import has them, so each lazy package gets a module that imports it and, being thenable, resolves to it.
 */
const lazyPackages: Plugin = {
  name: 'lazy-packages',
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      const found = await build.resolve(path, { kind: 'import-statement', resolveDir });
      if (found.errors.length > 0 || found.external) return undefined;
      const contents = `import * as all from '${path}'; export const then = (resolve) => resolve(all);`;
      // The ending makes `default` the whole of a CommonJS module, as in Node.
      return {
        path: `${relative('.', found.path)}.mjs`,
        namespace: 'lazy',
        pluginData: { contents, resolveDir },
      };
    });
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ pluginData }) => pluginData as OnLoadResult);
  },
};

/**
 * Kubernetes' kubeconfig reader imports two names from an index of its whole API, which is slow to load. It also
 * imports a proxy agent and an HTTP client that we never use. The client's old dependencies put a warning in the log.
 */
const kubeconfigAlone: Plugin = {
  name: 'kubeconfig-alone',
  setup(build) {
    build.onLoad({ filter: /client-node[\\/]dist[\\/]gen[\\/]index\.js$/ }, () => ({
      contents: `export * from './configuration.js'; export * from './servers.js';`,
    }));
    build.onResolve({ filter: /^(node-fetch|socks-proxy-agent)$/ }, ({ path, importer }) =>
      importer.includes('client-node') ? { path, namespace: 'unused' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'unused' }, () => ({
      contents:
        'export default (...request) => fetch(...request); export class Headers {} export class SocksProxyAgent {}',
    }));
  },
};

// The build that yaml offers Node is CommonJS, which does not shake, and it reads the environment for each token.
const YAML_AS_ES_MODULES = { yaml: './node_modules/yaml/browser/index.js' };

const PLUGINS = [requireBuiltins, lazyPackages, kubeconfigAlone];

const COMMON = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  format: 'esm',
  // What is imported lazily goes in a file of its own, which is not even read until then.
  splitting: true,
  minify: true,
  // The AWS SDK's ES modules shake down to the commands in use.
  mainFields: ['module', 'main'],
  alias: YAML_AS_ES_MODULES,
  // Optional native speed-ups of ssh2 and ws.
  external: ['*.node', 'cpu-features', 'bufferutil', 'utf-8-validate'],
  banner: { js: COMMONJS_GLOBALS },
  plugins: [withNotices(), ...PLUGINS],
  logLevel: 'warning',
} satisfies BuildOptions;

export const functionBundle = (name: FunctionName): BuildOptions => ({
  ...COMMON,
  entryPoints: [`functions/${name}.ts`],
  outdir: `dist/functions/${name}`,
  outExtension: { '.js': '.mjs' },
  alias: { ...COMMON.alias, '@aws-sdk/credential-provider-node': './infra/lambda-credentials.ts' },
});

export const CLI_BUNDLE: BuildOptions = {
  ...COMMON,
  entryPoints: ['cli/tagwire.ts'],
  outdir: 'dist/cli',
  // The image has the database's packages too.
  plugins: [withNotices(['libsql', '@neon-rs/load']), ...PLUGINS],
  // On Node 20 the SDK warns of its later versions, which this bundle never gets, in the midst of the JSON logs.
  define: { 'process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED': '"true"' },
};

export const PLUGIN_BUNDLE: BuildOptions = {
  ...COMMON,
  entryPoints: ['infra/plugin.ts'],
  outdir: 'dist/infra',
};
