import type { ApplicationSummary } from '../model/application.ts';
import { oncePer, unique } from '../model/collections.ts';
import { parseDuration } from '../model/duration.ts';
import type { Environment, Membership } from '../model/environment.ts';
import { invalidAt, invalidSettings } from '../model/fault.ts';
import { noSuchVerification, type NamedVerification, type Verification } from '../model/verification.ts';
import type { After, EnvironmentGates, UpdateSize, Watch } from '../model/watch.ts';
import { isOff, Layers, OFF, type Key, type Layer, type SettingNote } from '../settings/keys.ts';

/** An environment's `defaults` and `require`, as layers below and above an Application's own settings. */

export const REQUIRED_KEYS = [
  'approval',
  'approval-count',
  'soak',
  'min-age',
  'cosign-key',
  'verify',
  'pull-request',
  'rollback',
] as const;

const SIZES: (UpdateSize | undefined)[] = [undefined, 'patch', 'minor', 'major'];

/** By key: how strict the value in these layers is. A required `cosign-key` and `verify` are apart, since they hold beside the Application's. */
const STRICTNESS: Partial<Record<Key, (layers: Layers) => number>> = {
  approval: (layers) => [undefined, 'major', 'minor', 'patch'].indexOf(layers.get('approval')),
  'approval-count': (layers) => layers.get('approval-count') ?? 1,
  soak: (layers) => layers.get('soak') ?? 0,
  'min-age': (layers) => layers.get('min-age') ?? 0,
  rollback: (layers) => layers.get('rollback') ?? 0,
  'pull-request': (layers) => Number(!!layers.get('pull-request')),
  'write-back-method': (layers) => Number(layers.get('write-back-method')?.method === 'git'),
  'auto-merge': (layers) => -SIZES.indexOf(layers.get('auto-merge')),
  deadline: (layers) => -(layers.get('deadline') ?? 0),
};

function layerOf(values: Environment['defaults'], origin: (key: string) => string): Layer {
  return Object.fromEntries(
    Object.entries(values ?? {}).map(([key, value]) => [key, { value, origin: origin(key) }]),
  );
}

export const defaultLayerOf = oncePer(({ name, defaults }: Environment): Layer =>
  layerOf(defaults, (key) => `defaults.${key} of the environment ${name}`),
);

/** With the settings by which a required gate could be got around. */
const requirementsOf = oncePer(({ name, require = {}, defaults = {} }: Environment): Layer => {
  const implied = {
    ...(require['pull-request'] && {
      'write-back-method': 'git',
      'auto-merge': defaults['auto-merge'] ?? OFF,
    }),
    // A version may crash until its deadline before it counts as failed.
    ...(require.rollback && { deadline: longerOf(require.rollback, defaults.deadline) }),
  };
  const keyFor = (key: string): string =>
    key in require ? key : key === 'deadline' ? 'rollback' : 'pull-request';
  return layerOf({ ...require, ...implied }, (key) => `require.${keyFor(key)} of the environment ${name}`);
});

const longerOf = (one: string, other = ''): string =>
  (parseDuration(other) ?? 0) > (parseDuration(one) ?? 0) ? other : one;

export interface Enforced {
  /** To be laid over all others. */
  layer: Layer;
  /** The Application's own settings that have no effect. */
  overruled: SettingNote[];
}

/** What `require` changes in a watch's layers, of which the first `ownLayers` are the Application's. */
export function enforce(requiring: readonly Environment[], layers: Layers, ownLayers: number): Enforced {
  const enforced: Enforced = { layer: {}, overruled: [] };
  for (const [key, strictness] of Object.entries(STRICTNESS) as [Key, (layers: Layers) => number][]) {
    const [strictest] = requiring
      .map(requirementsOf)
      .filter((layer) => layer[key])
      .map((layer) => ({ entry: layer[key], rank: strictness(new Layers([layer])) }))
      .sort((a, b) => b.rank - a.rank);
    if (!strictest?.entry || strictest.rank <= strictness(layers)) continue;
    enforced.layer[key] = strictest.entry;
    const origin = layers.rankOf(key) < ownLayers && layers.originOf(key);
    if (origin) enforced.overruled.push(overruledBy(origin, strictest.entry));
  }
  for (const key of ['cosign-key', 'verify'] as const) {
    const required = requiring.map(requirementsOf).find((layer) => layer[key])?.[key];
    const origin = layers.rankOf(key) < ownLayers && !layers.get(key) && layers.originOf(key);
    if (required && origin) enforced.overruled.push(overruledBy(origin, required));
  }
  return enforced;
}

const overruledBy = (origin: string, required: NonNullable<Layer[Key]>): SettingNote => ({
  origin,
  message: `${origin} has no effect: ${required.origin} makes it "${String(required.value)}", and an Application can only be stricter. Remove it.`,
});

/** The gates that are the environment's own, with where each came from. */
export function gatesOf({ environment, requiring }: Membership): {
  gates: EnvironmentGates;
  after: After | undefined;
  origins: Record<string, string>;
} {
  const { name, after, pairBy, window, freeze } = environment;
  const keys = requiring.flatMap((one) => requirementsOf(one)['cosign-key'] ?? []);
  const verifying = requiring.map(requirementsOf).find((layer) => layer.verify)?.verify;
  const own = `the environment ${name}`;
  return {
    gates: {
      window,
      freeze,
      cosignKeys: keys.length > 0 ? unique(keys.map(({ value }) => String(value))) : undefined,
    },
    after: after === undefined ? undefined : { environment: after, pairBy },
    origins: {
      ...(after && { after: own }),
      ...(window && { 'window (environment)': own }),
      ...(freeze && { freeze: own }),
      ...(verifying && { 'verify (required)': verifying.origin }),
      ...(keys[0] && { 'cosign-key (required)': keys[0].origin }),
    },
  };
}

/** Otherwise taking `promote-from` off would end a required soak. */
export function assertSoakHasUpstream({ rollout }: Watch, requiring: readonly Environment[]): void {
  const demanding = requiring.find(({ require }) => require?.soak);
  if (!demanding || rollout.promotion) return;
  throw invalidSettings(
    `The environment ${demanding.name} requires a soak, and nothing says where. Set tagwire/promote-from, or give the environment "after".`,
  );
}

/** Those that are required, and then the watch's own. Fails with `invalid-settings`. */
export function verificationsOf(
  layers: Layers,
  requiring: readonly Environment[],
  defined: Record<string, Verification>,
): NamedVerification[] | undefined {
  const required = requiring.flatMap((one) => new Layers([requirementsOf(one)]).get('verify') ?? []);
  const named = unique([...required, ...(layers.get('verify') ?? [])]).map((name) => {
    const definition = Object.hasOwn(defined, name) ? defined[name] : undefined;
    if (!definition) throw invalidAt(layers.origins.verify, noSuchVerification(name, Object.keys(defined)));
    const { kind, delayMs, forMs, intervalMs } = definition;
    return { name, kind, delayMs, forMs, intervalMs };
  });
  return named.length > 0 ? named : undefined;
}

/** For an Application of which no valid watch tells. With `isRefused`, it has settings that cannot be read. */
export function mayNeedVerifying(
  { environments, verifications }: { environments: readonly Environment[]; verifications: object },
  { environment }: ApplicationSummary,
  isRefused: boolean,
): boolean {
  const { require, defaults } = environments.find(({ name }) => name === environment) ?? {};
  return (
    !isOff(require?.verify ?? defaults?.verify ?? OFF) || (isRefused && Object.keys(verifications).length > 0)
  );
}
