import type { OneApplication } from './application.ts';
import { chunks, groupBy, unique } from './collections.ts';
import { newEnvelope, type ApplicationsMessage, type CheckMessage, type Trace } from './messages.ts';

/** Makes the messages that ask for a check, and tells where a message's work came from. */

const APPLICATIONS_PER_MESSAGE = 20;

/** For a check of these Applications that no push began. Like a sweep's, it never becomes a dead letter. */
export function checkMessagesFor(targets: readonly OneApplication[], at: number): ApplicationsMessage[] {
  const envelope = { ...newEnvelope(at), kind: 'applications', origin: 'sweep' } as const;
  return [...groupBy(targets, ({ instance }) => instance)].flatMap(([instance, some]) =>
    chunks(unique(some.map(({ application }) => application)), APPLICATIONS_PER_MESSAGE).map(
      (applications) => ({ ...envelope, instance, applications }),
    ),
  );
}

function originOf(message: CheckMessage): Trace['origin'] {
  if (message.kind === 'applications') return message.origin ?? 'push';
  return message.kind === 'push' ? 'push' : 'sweep';
}

export function traceOf(message: CheckMessage): Trace {
  const { id, at, attempt } = message;
  return { id, at, attempt, origin: originOf(message) };
}

/** Of two traces for one piece of work, the one with more tries ahead of it. */
export function higherPriorityTrace(a: Trace, b: Trace): Trace {
  if (a.origin !== b.origin) return a.origin === 'push' ? a : b;
  return b.attempt < a.attempt ? b : a;
}
