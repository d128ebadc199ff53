/** The little that the plugin uses of the Serverless Framework, whose own types leave plugins out. */
export interface Serverless {
  serviceDir: string;
  processedInput: { commands: string[] };
  configurationInput: { custom?: { tagwire?: { config?: string } } };
  classes: { Error: new (message: string) => Error };
  service: {
    build?: { esbuild: boolean };
    getFunction(name: string): { package?: object; vpc?: object };
    provider: {
      compiledCloudFormationTemplate: { Resources: Record<string, CompiledResource> };
    };
  };
  getProvider(name: 'aws'): AwsProvider;
  pluginManager: { plugins: { gatheredData?: StackInfo }[] };
  addServiceOutputSection(title: string, lines: string[]): void;
}

export interface AwsProvider {
  getAwsSdkV3Config?(): Promise<object>;
  request(service: string, method: string, input: object): Promise<unknown>;
}

export interface CommandOptions {
  function?: string;
  region?: string;
}

export interface CompiledResource {
  DependsOn?: string | string[];
  Properties?: Record<string, unknown>;
}

export interface StackInfo {
  info: { stack: string };
  outputs: { OutputKey: string; OutputValue: string }[];
}

export interface PluginTools {
  log: { warning(message: string): void };
}
