import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { once } from '../lib/core/model/collections.ts';
import { messageOf } from '../lib/core/model/fault.ts';
import { DEFAULT_CONFIG_FILE, loadConfig, type LoadedConfig } from '../lib/runtime/config-file.ts';
import { PACKAGE_HOME } from '../lib/runtime/local-paths.ts';
import { FUNCTIONS, type FunctionName } from './functions.ts';
import type { CommandOptions, PluginTools, Serverless } from './serverless-types.ts';
import { addressesOf } from './stack/addresses.ts';
import { fitConcurrency } from './stack/concurrency.ts';
import { deploymentProblems, deploymentWarnings } from './stack/deployable.ts';
import { CLUSTER_USERS } from './stack/references.ts';
import { lacksRegion } from './stack/region.ts';
import { stackSettings } from './stack/settings.ts';
import { zipOf } from './stack/zips.ts';

const EXAMPLE = join(PACKAGE_HOME, 'infra/example.tagwire.yaml');

/** The Serverless Framework plugin: it answers `${tagwire:NAME}`, makes the zips and prints the addresses. */
export default class TagwirePlugin {
  readonly #serverless: Serverless;
  readonly #log: PluginTools['log'];
  readonly #loaded = once(() => this.#load());
  readonly #settings = once(() => ({ ...stackSettings(this.#loaded().config), home: PACKAGE_HOME }));

  readonly configurationVariablesSources = {
    tagwire: {
      resolve: ({ address }: { address: string }) => ({
        value: Reflect.get(this.#settings(), address) as unknown,
      }),
    },
  };

  readonly hooks: Record<string, () => void | Promise<void>>;

  constructor(serverless: Serverless, options: CommandOptions, { log }: PluginTools) {
    this.#serverless = serverless;
    this.#log = log;
    // Version 4 would bundle the handlers' sources itself. osls refuses this key in serverless.yml.
    serverless.service.build = { esbuild: false };
    this.hooks = {
      initialize: () => {
        if (serverless.processedInput.commands[0] === 'deploy') this.#checkRegion(options.region);
        this.#joinVpc();
      },
      'before:package:createDeploymentArtifacts': () => this.#package(FUNCTIONS),
      'before:deploy:function:packageFunction': () =>
        this.#package(FUNCTIONS.filter((name) => name === options.function)),
      'before:package:finalize': async () => {
        this.#dropRedundantDependencies();
        // Packaging alone needs no account.
        if (serverless.processedInput.commands[0] === 'deploy') await this.#fitConcurrency();
      },
      'after:aws:info:displayEndpoints': () => this.#printAddresses(),
    };
  }

  /** A bad configuration is reported here, once, rather than for each variable that needs it. */
  asyncInit(): void {
    this.#loaded();
  }

  #refuse(message: string): never {
    throw new this.#serverless.classes.Error(message);
  }

  #load(): LoadedConfig & { file: string } {
    const { serviceDir, configurationInput } = this.#serverless;
    const named = process.env.TAGWIRE_CONFIG || configurationInput.custom?.tagwire?.config;
    const own = resolve(serviceDir, named ?? DEFAULT_CONFIG_FILE);
    const file = named || existsSync(own) ? own : EXAMPLE;
    try {
      return { ...loadConfig(file), file };
    } catch (error) {
      return this.#refuse(messageOf(error));
    }
  }

  #checkRegion(option: string | undefined): void {
    if (lacksRegion(this.#serverless.serviceDir, option))
      this.#refuse(
        'No region is set. Pass --region, or set AWS_REGION. The Serverless Framework ignores the region of an AWS profile.',
      );
  }

  /** Not a variable in serverless.yml, since version 4 has no value that means "no VPC". */
  #joinVpc(): void {
    const { vpc } = this.#loaded().config.aws;
    if (vpc) for (const name of CLUSTER_USERS) this.#serverless.service.getFunction(name).vpc = vpc;
  }

  #package(names: readonly FunctionName[]): void {
    const { serviceDir, service, processedInput } = this.#serverless;
    const loaded = this.#loaded();
    const { config, file, directory } = loaded;
    if (file === EXAMPLE) {
      const missing = `There is no ${DEFAULT_CONFIG_FILE} here. Write one with "tagwire init", or set TAGWIRE_CONFIG.`;
      if (processedInput.commands[0] === 'deploy') this.#refuse(missing);
      this.#log.warning(`${missing} Packaging the example instead.`);
    }
    const problems = deploymentProblems(config, directory);
    if (problems.length > 0) this.#refuse(problems.map((problem) => `${file}: ${problem}`).join('\n'));
    for (const warning of deploymentWarnings(config)) this.#log.warning(`${file}: ${warning}`);

    mkdirSync(join(serviceDir, '.serverless'), { recursive: true });
    for (const name of names) {
      const artifact = join('.serverless', `${name}.zip`);
      writeFileSync(join(serviceDir, artifact), zipOf(name, loaded));
      service.getFunction(name).package = { artifact };
    }
  }

  /** The framework adds a DependsOn even for what a resource refers to already, which cfn-lint objects to. */
  #dropRedundantDependencies(): void {
    const { Resources } = this.#serverless.service.provider.compiledCloudFormationTemplate;
    for (const resource of Object.values(Resources)) {
      const properties = JSON.stringify(resource.Properties ?? {});
      const isReferredTo = (id: string): boolean =>
        properties.includes(`{"Ref":"${id}"}`) || properties.includes(`{"Fn::GetAtt":["${id}",`);
      const needed = [resource.DependsOn ?? []].flat().filter((id) => !isReferredTo(id));
      resource.DependsOn = needed.length > 0 ? needed : undefined;
    }
  }

  async #fitConcurrency(): Promise<void> {
    const { Resources } = this.#serverless.service.provider.compiledCloudFormationTemplate;
    const { maximumConcurrency } = this.#loaded().config.aws;
    const provider = this.#serverless.getProvider('aws');
    const warning = await fitConcurrency(provider, Object.values(Resources), maximumConcurrency);
    if (warning) this.#log.warning(warning);
  }

  #printAddresses(): void {
    const stack = this.#serverless.pluginManager.plugins.find((plugin) => plugin.gatheredData)?.gatheredData;
    if (!stack) return;
    const outputs = Object.fromEntries(
      stack.outputs.map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]),
    );
    this.#serverless.addServiceOutputSection(
      'tagwire',
      addressesOf(this.#loaded().config, stack.info.stack, outputs),
    );
  }
}

// What `require` returns, and so what a stack folder's loader exports. Version 4 needs the class itself there.
export { TagwirePlugin as 'module.exports' };
