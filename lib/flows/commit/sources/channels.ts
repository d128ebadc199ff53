import pLimit from 'p-limit';
import type { SourceConfig } from '../../../config/sources.ts';
import { isForgeOutage } from '../../../core/commits/history.ts';
import { isAskable } from '../../../core/commits/pages.ts';
import { sourceCovering } from '../../../core/commits/sources.ts';
import { fingerprint, groupBy } from '../../../core/model/collections.ts';
import type { AskForge } from '../../../core/model/commits.ts';
import { asFault, Fault } from '../../../core/model/fault.ts';
import type { Channel, Notice } from '../../../core/model/ports/notifier.ts';
import type { Context } from '../../context.ts';
import { forgeReplies } from '../../read/forge-replies.ts';
import { takeStatus } from './take-status.ts';

/** Each entry of `sources` has an outbox. Its lane asks the forge for commits, counts lead times and posts statuses. */

const REPOSITORIES_AT_ONCE = 4;

/** Fails if the forge did not answer, so that the outbox tries again. */
function insisting(ask: AskForge): AskForge {
  return async (questions) => {
    const replies = await ask(questions);
    const missing = replies.find(
      ({ answer }, index) => answer === undefined && questions[index]?.kind !== 'pull',
    );
    if (!missing) return replies;
    const { failure = 'The forge did not answer in time.', isOutage = true } = missing;
    throw new Fault(isOutage ? 'forge-unreachable' : 'forge-error', failure);
  };
}

function sourceChannel(context: Context, source: SourceConfig, index: number): Channel {
  const isOwn = ({ repository }: { repository: string }): boolean =>
    sourceCovering(context.config.sources, repository)?.source === source;
  const repositoryOf = ({ status }: Notice): string | undefined =>
    status?.builds?.find(({ build }) => build && isOwn(build))?.build?.repository;
  return {
    id: `source-${fingerprint(source.url).slice(0, 12)}`,
    name: `sources[${index}]`,
    isIdempotent: true,
    accepts: (notice) => !!repositoryOf(notice),
    async send({ notices }, onDelivered) {
      const faults = await pLimit(REPOSITORIES_AT_ONCE).map(
        groupBy(notices, repositoryOf).values(),
        async (some) => {
          try {
            for (const notice of some) {
              if (notice.status)
                await takeStatus(context, source, notice.status, isOwn, insisting(forgeReplies(context)));
              onDelivered?.([notice]);
            }
            return [];
          } catch (error) {
            return [asFault(error)];
          }
        },
      );
      const fault = faults.flat().find(isForgeOutage) ?? faults.flat()[0];
      // Later messages wait behind a retryable fault, which one broken repository must not cause.
      if (fault)
        throw new Fault(fault.reason, fault.message, {
          retryable: isForgeOutage(fault),
          retryAfterMs: fault.retryAfterMs,
        });
    },
  };
}

/** The entries under `notifications`, each instance's Events, and the entries under `sources`. */
export function allChannels(context: Context): Channel[] {
  const { channels, config } = context;
  const asked = config.dryRun ? [] : config.sources;
  return [
    ...channels,
    ...asked.flatMap((source, index) =>
      isAskable(source.forge) ? sourceChannel(context, source, index) : [],
    ),
  ];
}
