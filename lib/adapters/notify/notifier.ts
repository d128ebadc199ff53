import type { NotificationConfig } from '../../config/notifications.ts';
import { idOf } from '../../core/model/application.ts';
import { fingerprint } from '../../core/model/collections.ts';
import { globMatcher } from '../../core/model/glob.ts';
import type { Channel, Notice } from '../../core/model/ports/notifier.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import type { ChannelType } from './channel.ts';
import { slack } from './slack.ts';
import { sns } from './sns.ts';
import { teams } from './teams.ts';
import { webhook } from './webhook.ts';

const CHANNEL_TYPES: Record<NotificationConfig['type'], ChannelType> = { slack, teams, webhook, sns };

/** A pattern with a slash is for `namespace/name`, and one without for the name. */
function filterOf({ events, applications, environments }: NotificationConfig): (notice: Notice) => boolean {
  const matchers = applications?.map((pattern) => {
    const matches = globMatcher(pattern, { inPaths: true });
    return (key: string): boolean => matches(pattern.includes('/') ? key : idOf(key).name);
  });
  const isAbout = ({ application, environment }: Notice['result']): boolean =>
    application === EVERYTHING
      ? !environment || (environments?.includes(environment) ?? true)
      : (environments?.includes(environment ?? '') ?? true) &&
        (matchers?.some((matches) => matches(application)) ?? true);
  return ({ event, result }) =>
    events.some((name) => name === (event === 'recovered' ? 'failed' : event)) && isAbout(result);
}

/** The entries under `notifications`, for the invocation whose signal is given. */
export function createChannels(
  entries: readonly NotificationConfig[],
  platform: Platform,
): (signal: AbortSignal) => Channel[] {
  const channels = entries.map((settings, index) => {
    const { type, url, topicArn } = settings;
    const twins = entries.slice(0, index).filter((other) => other.url === url && other.topicArn === topicArn);
    // By its address, so that a change of its filters or of its place in the list loses nothing that waits.
    const id = `${type}-${fingerprint(url, topicArn, twins.length).slice(0, 12)}`;
    return {
      id,
      name: `notifications[${index}] (${type})`,
      accepts: filterOf(settings),
      listsCommits: true,
      settings,
    };
  });
  return (signal) =>
    channels.map(({ settings, ...channel }) => ({
      ...channel,
      send: (notification) => CHANNEL_TYPES[settings.type](notification, settings, { ...platform, signal }),
    }));
}
