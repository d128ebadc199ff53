import { keyOf } from '../model/application.ts';
import { Fault, invalidSettings, mentionsOf } from '../model/fault.ts';
import { MAX_UPSTREAMS } from '../settings/promotion.ts';
import { upstreamName } from '../model/upstream.ts';
import type { KnownApplication, PlacedSubject } from './upstream-match.ts';

/** The faults of a search for upstreams. */

export function withinLimit(found: KnownApplication[], what: string, fix: string): KnownApplication[] {
  if (found.length <= MAX_UPSTREAMS) return found;
  const instead = { message: `${what} more than ${MAX_UPSTREAMS} Applications. ${fix}` };
  throw new Fault(
    'invalid-settings',
    `${what} ${found.length} Applications, and the limit is ${MAX_UPSTREAMS}. ${fix}`,
    { mentions: { instead } },
  );
}

/** For a search that found nothing. Only those who may view an Application that was passed over are told of it. */
export function noneFound(
  message: string,
  { instance, subject: { app } }: PlacedSubject,
  [passedOver]: readonly KnownApplication[],
): Fault {
  if (!passedOver) return invalidSettings(message);
  const other = { instance: passedOver.instance, application: keyOf(passedOver.app) };
  const name = upstreamName(other, instance);
  const fix = `${name} is passed over, since it is in another project. To count it, add this under "allow" in tagwire.yaml: - {projects: ["${app.project}"], upstreams: ["${name}"]}`;
  return new Fault('invalid-settings', `${message} ${fix}`, { mentions: mentionsOf([other], message) });
}
