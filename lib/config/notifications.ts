import * as z from 'zod/mini';
import { globMatcher } from '../core/model/glob.ts';
import { environmentNames } from './environments.ts';
import { checkedText, oneOf, oneOrMore, secretReference, section, text } from './fields.ts';

const DEFAULT_EVENTS = ['updated', 'failed', 'rolled-back'] as const;
const EVENTS = [...DEFAULT_EVENTS, 'deployed', 'approval-needed', 'verify-needed', 'ordered'] as const;
const ADDRESS_KEYS = ['url', 'secret', 'topicArn'] as const;

/** By type: the keys that it needs, and those that it may have besides. */
const KEYS: Record<'slack' | 'teams' | 'webhook' | 'sns', { needs: string; allows?: string }> = {
  slack: { needs: 'url' },
  teams: { needs: 'url' },
  webhook: { needs: 'url', allows: 'secret' },
  sns: { needs: 'topicArn' },
};

const topicArn = text.check(
  z.regex(
    /^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+(\.fifo)?$/,
    'must look like arn:aws:sns:eu-west-1:111122223333:NAME.',
  ),
);

export const notification = section({
  type: oneOf(['slack', 'teams', 'webhook', 'sns']),
  url: z.optional(secretReference),
  secret: z.optional(secretReference),
  topicArn: z.optional(topicArn),
  events: z._default(oneOrMore(oneOf(EVENTS)), [...DEFAULT_EVENTS]),
  applications: z.optional(oneOrMore(checkedText(globMatcher))),
  environments: environmentNames,
}).check(({ value, issues }) => {
  const { needs, allows } = KEYS[value.type];
  for (const key of ADDRESS_KEYS) {
    const given = value[key] !== undefined;
    if (key === allows || given === (key === needs)) continue;
    const message = given
      ? `means nothing to the type ${value.type}. Remove it.`
      : `is missing. The type ${value.type} needs it.`;
    issues.push({ code: 'custom', input: value, path: [key], message });
  }
});

export type NotificationConfig = z.output<typeof notification>;
