import * as z from 'zod/mini';
import { REQUIRED_KEYS } from '../core/environments/settings.ts';
import { parseFreeze } from '../core/gates/freeze.ts';
import { parseWindows } from '../core/gates/window-schedule.ts';
import { noSuchEnvironment } from '../core/model/environment.ts';
import { isOff, KEYS, SettingValues, type Key } from '../core/settings/keys.ts';
import { globs } from './allow.ts';
import { asText, checkedText, oneOrMore, section, text } from './fields.ts';

const MAX_ENVIRONMENTS = 50;

const environmentName = text.check(
  z.regex(/^[a-z0-9][\w.-]{0,62}$/i, 'may have up to 63 letters, digits, ".", "_" and "-".'),
);

/** For what may be limited to some environments. */
export const environmentNames = z.optional(
  oneOrMore(text).check(
    z.refine((list) => list.length > 0, 'is empty. Name some, or leave the key out to mean all.'),
  ),
);

function settings(
  keys: readonly Key[],
  check: (key: Key, value: string) => unknown,
): z.ZodMiniType<Partial<Record<string, string>>> {
  return section(
    Object.fromEntries(
      keys.map((key) => [key, z.optional(asText(checkedText((value) => check(key, value))))]),
    ),
  );
}

const checkDefault = (key: Key, value: string): unknown => new SettingValues().read(key, value);

/** A required key is the operator's, and so may be a file. */
const checkRequired = (key: Key, value: string): unknown =>
  (key === 'cosign-key' && /^file:\S/.test(value)) || checkDefault(key, value);

/** What is turned off requires nothing. */
function withoutOff(values: Partial<Record<string, string>>): typeof values | undefined {
  const entries = Object.entries(values).filter(([, value]) => value && !isOff(value));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

const patterns = z.optional(
  globs.check(z.refine((list) => list.length > 0, 'is empty. Name some, or leave the key out to mean all.')),
);

const environment = section({
  name: environmentName,
  match: section({
    instances: patterns,
    projects: patterns,
    namespaces: patterns,
    destinations: patterns,
    labels: z.optional(z.record(z.string(), asText(z.string()))),
  }),
  after: z.optional(text),
  pairBy: z._default(
    text.check(z.regex(/^(project|namespace|label:\S+)$/, 'must be project, namespace or label:KEY.')),
    'project',
  ),
  defaults: z.optional(settings(KEYS, checkDefault)),
  require: z.optional(z.pipe(settings(REQUIRED_KEYS, checkRequired), z.transform(withoutOff))),
  window: z.optional(
    z.pipe(
      checkedText((value) => isOff(value) || parseWindows(value)),
      z.transform((value) => (isOff(value) ? undefined : value)),
    ),
  ),
  freeze: z.optional(oneOrMore(checkedText(parseFreeze))),
}).check(
  z.refine(({ require, match }) => !require || !match.labels, {
    path: ['match', 'labels'],
    error:
      'cannot decide an environment with "require", since a team could take the label off and leave it. Match by instances, projects, namespaces or destinations alone.',
  }),
  z.refine(({ require }) => !require?.['approval-count'] || !!require.approval, {
    path: ['require', 'approval-count'],
    error: 'does nothing unless "approval" is required too. Add that.',
  }),
);

export const environments = oneOrMore(environment).check(({ value, issues }) => {
  const refuse = (path: PropertyKey[], message: string): number =>
    issues.push({ code: 'custom', input: value, path, message });
  if (value.length > MAX_ENVIRONMENTS)
    refuse([], `has ${value.length} entries, and the limit is ${MAX_ENVIRONMENTS}.`);
  value.forEach(({ name, after }, index) => {
    const earlier = value.slice(0, index).map((one) => one.name);
    if (earlier.includes(name)) refuse([index, 'name'], `"${name}" is taken. Give each environment its own.`);
    if (after === undefined || earlier.includes(after)) return;
    const isLater = value.some((one) => one.name === after);
    refuse(
      [index, 'after'],
      isLater
        ? 'must name an earlier entry. List the environments in the order of promotion.'
        : noSuchEnvironment(after, value.slice(0, index)),
    );
  });
});
