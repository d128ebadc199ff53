import { asFault } from '../../lib/core/model/fault.ts';
import { REASONS } from '../../lib/core/model/reasons/index.ts';

/** What was tried, and how it went. A warning is for what tagwire can work without. */
export interface Check {
  instance?: string;
  area:
    | 'secret'
    | 'instance'
    | 'rbac'
    | 'application'
    | 'cluster'
    | 'registry'
    | 'git'
    | 'store'
    | 'environment'
    | 'source'
    | 'verification';
  subject: string;
  status: 'ok' | 'warning' | 'failed';
  message: string;
  fix?: string;
  /** The Applications that it was tried for. */
  applications?: string[];
}

type Topic = Pick<Check, 'area' | 'subject'>;

export function failure(topic: Topic, error: unknown, status: Check['status'] = 'failed'): Check {
  const { reason, message } = asFault(error);
  return { ...topic, status, message, fix: REASONS[reason].remedy };
}

/** `attempt` gives the message for success. */
export async function tryOut(topic: Topic, attempt: () => Promise<string>): Promise<Check> {
  try {
    return { ...topic, status: 'ok', message: await attempt() };
  } catch (error) {
    return failure(topic, error);
  }
}
