import type { Attribution } from '../model/attribution.ts';
import { parseChartVersion } from '../model/chart.ts';
import { unique } from '../model/collections.ts';
import { parseVersion, type Version } from '../model/image.ts';
import { FLEET_ORDERS, type OrderName } from '../model/journal.ts';
import { badInput, OrderRefused, type Order, type OrderRequest } from '../model/order.ts';
import { EVERYTHING } from '../model/watch-id.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { isSeenOf } from './seen.ts';

/** Checks what a person typed. */

export const MAX_NOTE_LENGTH = 500;

const PARTS = {
  alias: 'alias',
  version: 'version',
  image: 'image',
  untilNewer: 'until-newer',
  environment: 'environment',
  verdict: 'name, result or url',
} as const;
/** By order: the parts of a request that it reads. Any other part is refused. */
const TAKES: Partial<Record<OrderName, (keyof typeof PARTS)[]>> = {
  pause: ['environment'],
  resume: ['environment'],
  rollback: ['alias', 'version'],
  pin: ['alias', 'version', 'untilNewer'],
  unpin: ['alias'],
  retry: ['alias'],
  withdraw: ['alias'],
  approve: ['alias', 'version'],
  reject: ['alias', 'version'],
  verdict: ['alias', 'version', 'verdict'],
  block: ['image', 'version'],
  unblock: ['image', 'version'],
};

function versionOf(text: string | undefined): Version | undefined {
  const version =
    text === undefined ? undefined : (parseVersion(text.trim()) ?? parseChartVersion(text.trim()));
  if (version || text === undefined) return version;
  throw badInput(
    `"${excerpt(text)}" is not a version. Give a tag or a digest without the image's name, such as 1.2.3.`,
  );
}

export function attributionOf(
  { actor, note = '' }: Pick<OrderRequest, 'actor' | 'note'>,
  at: number,
): Attribution {
  if (note.length > MAX_NOTE_LENGTH) throw badInput(`Shorten the reason to ${MAX_NOTE_LENGTH} characters.`);
  // Both end up in commit messages and in the journal.
  return { actor: excerpt(actor), at, note: excerpt(note, MAX_NOTE_LENGTH) || undefined };
}

function watchesOf(
  request: OrderRequest,
  known: readonly WatchStatus[],
): Pick<Order, 'application'> & { watches: WatchStatus[] } {
  const { application, instance, alias, environment } = request;
  if (environment !== undefined && application !== EVERYTHING)
    throw badInput('Name an Application or an environment, not both.');
  if (application === EVERYTHING) {
    if (instance) throw badInput('An order on everything applies to every instance. Leave the instance out.');
    return {
      watches: known.filter(
        (status) => status.application && status.environment === (environment ?? status.environment),
      ),
    };
  }
  const own = known.filter(
    (one) => one.application === application && one.instance === (instance ?? one.instance),
  );
  const [only, ...others] = unique(own.map((status) => status.instance));
  if (!only) throw new OrderRefused('unknown-application', `No Application "${application}" is watched.`);
  if (others.length > 0)
    throw badInput(`${application} is in the instances ${[only, ...others].join(' and ')}. Name one.`);
  const watches = own.filter((result) => alias === undefined || result.alias === alias);
  if (watches[0])
    return {
      application: {
        instance: only,
        instanceId: watches[0].instanceId,
        application,
        environment: watches[0].environment,
      },
      watches,
    };
  const aliases = own.flatMap((status) => status.alias ?? []).join(', ');
  const hint = /^v?\d/.test(alias ?? '') ? ' To deploy one version, use "tagwire pin".' : '';
  throw badInput(
    `${application} has no watch "${alias}". ${aliases ? `It has: ${aliases}.${hint}` : own[0]?.fault?.message}`,
  );
}

/** Gives the order, and the statuses of the watches that it names. `known` are the latest statuses. */
export function orderOf(
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
  now: number,
): { order: Order; watches: WatchStatus[] } {
  const { environment, verdict, image, untilNewer, override, seen, rights } = request;
  const extra = (Object.keys(PARTS) as (keyof typeof PARTS)[]).find(
    (part) => request[part] !== undefined && !TAKES[name]?.includes(part),
  );
  if (extra) throw badInput(`"${name}" takes no ${PARTS[extra]}.`);
  if (request.application === EVERYTHING && !FLEET_ORDERS.some((one) => one === name))
    throw badInput(`"${name}" needs one Application.`);
  const [version, by] = [versionOf(request.version), attributionOf(request, now)];
  const { application, watches } = watchesOf(request, known);
  if (seen !== undefined && !watches.some((status) => isSeenOf(seen, status)))
    throw badInput(
      '"seen" is from the result of another watch. Send that of the watch that the order names.',
    );
  return {
    order: {
      name,
      application,
      environment,
      version,
      verdict,
      by,
      image,
      untilNewer,
      override,
      seen,
      rights,
    },
    watches,
  };
}
