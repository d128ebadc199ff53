import * as z from 'zod/mini';
import { parseFreeze } from '../core/gates/freeze.ts';
import { parseWindows } from '../core/gates/window-schedule.ts';
import { DAY, MINUTE } from '../core/model/duration.ts';
import { accessSection } from './access.ts';
import { allowEntry } from './allow.ts';
import { aws } from './aws.ts';
import { cloud } from './cloud.ts';
import { clusters } from './clusters.ts';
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
  registries: z._default(registries, []),
  git: z.prefault(git, {}),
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
);

export type Config = z.output<typeof configSchema> & {
  /** The instances that `--instance` left out. They are still read as upstreams of a promotion. */
  unselected?: InstanceConfig[];
};
