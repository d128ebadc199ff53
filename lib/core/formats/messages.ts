import { keyOf, type ApplicationId } from '../model/application.ts';
import { unique } from '../model/collections.ts';
import { MESSAGE_VERSION } from '../model/messages.ts';

/** A message that an earlier release queued. It may name its Applications in a shape of its own. */
interface OldMessage {
  v: number;
  kind?: string;
  applications?: string[];
  subjects?: { app: ApplicationId }[];
}

/** Gives a message of today's format. Old shards and timers become checks of their Applications, which start afresh. */
export function upgradeMessage<Message extends { v: number }>(stored: Message): Message {
  const {
    v,
    kind,
    subjects,
    applications = unique(subjects?.map(({ app }) => keyOf(app)) ?? []),
  }: OldMessage = stored;
  if (v >= MESSAGE_VERSION) return stored;
  if (kind !== 'shard' && kind !== 'follow' && kind !== 'soak') return { ...stored, v: MESSAGE_VERSION };
  return {
    ...stored,
    v: MESSAGE_VERSION,
    kind: 'applications',
    origin: 'sweep',
    attempt: 0,
    applications,
    subjects: undefined,
    upstreams: undefined,
  };
}
