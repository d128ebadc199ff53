import * as z from 'zod/mini';
import { parseFreeze } from '../core/gates/freeze.ts';
import { parseWindows } from '../core/gates/window-schedule.ts';
import { DAY, MINUTE } from '../core/model/duration.ts';
import { noSuchEnvironment } from '../core/model/environment.ts';
import { anyOf } from '../core/model/glob.ts';
import { noSuchVerification } from '../core/model/verification.ts';
import { isOff } from '../core/settings/keys.ts';
import { accessSection } from './access.ts';
import { allowEntry } from './allow.ts';
import { aws } from './aws.ts';
import { cloud } from './cloud.ts';
import { clusters } from './clusters.ts';
import { environments } from './environments.ts';
import {
  checkedText,
  durationOr,
  flag,
  httpUrl,
  interval,
  oneOrMore,
  secretReference,
  section,
} from './fields.ts';
import { git } from './git.ts';
import { instances, type InstanceConfig } from './instances.ts';
import { notification } from './notifications.ts';
import { registries } from './registries.ts';
import { sources } from './sources.ts';
import { verifications } from './verifications.ts';
import { webhooks } from './webhooks.ts';

// A typo such as 400m for 400d would delete an audit trail within hours.
const RETENTION_HELP = 'must be between 1d and 36500d. Write it in days, like 400d.';
const retention = durationOr(RETENTION_HELP).check(
  z.refine((ms) => ms >= DAY && ms <= 36_500 * DAY, RETENTION_HELP),
);

export const configSchema = section({
  server: z.optional(httpUrl),
  dryRun: z._default(flag, false),
  pause: z._default(flag, false),
  window: z.optional(checkedText(parseWindows)),
  freeze: z.optional(oneOrMore(checkedText(parseFreeze))),
  argocd: z.prefault(instances, [{}]),
  environments: z._default(environments, []),
  verifications: z._default(verifications, {}),
  registries: z._default(registries, []),
  git: z.prefault(git, {}),
  sources: z._default(sources, []),
  webhooks: z._default(webhooks, {}),
  sweep: z.prefault(section({ interval: z._default(interval, 5 * MINUTE) }), {}),
  journal: z.prefault(section({ retention: z._default(retention, 400 * DAY) }), {}),
  clusters: z.prefault(clusters, {}),
  cloud: z.prefault(cloud, {}),
  allow: z._default(z.array(allowEntry), []),
  notifications: z._default(z.array(notification), []),
  status: z.optional(section({ token: secretReference })),
  access: z.optional(accessSection),
  aws: z.prefault(aws, {}),
}).check(
  z.refine(({ server, access }) => !access?.oidc || !!server, {
    path: ['access', 'oidc'],
    error: 'needs "server", the address to which people return after they have signed in. Add it.',
  }),
  z.superRefine(
    ({ environments: declared, verifications: defined, notifications, access, argocd }, context) => {
      const lists = [
        ...notifications.map((one, index) => ({ names: one.environments, path: ['notifications', index] })),
        ...(access?.grants ?? []).map((one, index) => ({
          names: one.environments,
          path: ['access', 'grants', index],
        })),
      ];
      for (const { names = [], path } of lists) {
        const unknown = names.find((name) => !declared.some((one) => one.name === name));
        if (unknown)
          context.addIssue({
            code: 'custom',
            path: [...path, 'environments'],
            message: noSuchEnvironment(unknown, declared),
          });
      }
      declared.forEach((environment, index) => {
        for (const part of ['defaults', 'require'] as const) {
          const names = environment[part]?.verify?.split(/[,\s]+/).filter((name) => name && !isOff(name));
          const unknown = names?.find((name) => !Object.hasOwn(defined, name));
          if (unknown)
            context.addIssue({
              code: 'custom',
              path: ['environments', index, part, 'verify'],
              message: noSuchVerification(unknown, Object.keys(defined)),
            });
        }
      });
      // A slip here would leave every Application outside its gates.
      declared.forEach(({ match: { instances: patterns } }, index) => {
        if (!patterns || argocd.some(({ name }) => anyOf(patterns)(name))) return;
        const message = `fits no instance. Those under "argocd" are: ${argocd.map(({ name }) => name).join(', ')}.`;
        context.addIssue({ code: 'custom', path: ['environments', index, 'match', 'instances'], message });
      });
    },
  ),
);

export type Config = z.output<typeof configSchema> & {
  /** The instances that `--instance` left out. They are still read as upstreams of a promotion. */
  unselected?: InstanceConfig[];
};
