import { within } from '../../core/model/batches.ts';
import { outOfTime } from '../../core/model/cancellation.ts';
import { once } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { asFault } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Upstream } from '../../core/model/upstream.ts';
import type { Context } from '../context.ts';
import { listedDirectory, upstreamSources, type ApplicationDirectory } from '../read/upstream-directory.ts';
import { UpstreamResolver } from '../read/upstream-resolver.ts';
import type { Survey } from './survey.ts';

// A sweep waits this long for the listing of another instance. After that, `check` reads its upstreams there.
const OTHER_INSTANCE_MS = 10 * SECOND;

function awaitedDirectory(listing: Promise<Survey>): ApplicationDirectory {
  const directory = once(async () => {
    const found = await within(OTHER_INSTANCE_MS, listing);
    if (!found) throw outOfTime();
    return listedDirectory(found.known);
  });
  return {
    get: async (key) => (await directory()).get(key),
    inEnvironment: async (name) => (await directory()).inEnvironment(name),
    select: async (selector) => (await directory()).select(selector),
  };
}

/** Finds upstreams in the sweep's own listings, so that a promoted watch costs no request. `listings` are by instance. */
export function sweepResolver(
  context: Context,
  instances: readonly Instance[],
  listings: ReadonlyMap<string, Promise<Survey>>,
): UpstreamResolver {
  const sources = upstreamSources(context, instances, ({ name }) => {
    const listing = listings.get(name);
    return listing && awaitedDirectory(listing);
  });
  return new UpstreamResolver(context, sources);
}

/** Notes in each promoted subject what its upstreams are, or why it has none. Gives the upstreams, by id. */
export async function resolveUpstreams(
  resolver: UpstreamResolver,
  { name }: Instance,
  subjects: readonly Subject[],
): Promise<{ subjects: Subject[]; upstreams: Map<string, Upstream> }> {
  const upstreams = new Map<string, Upstream>();
  async function resolve(subject: Subject): Promise<Subject> {
    try {
      const found = await resolver.resolve({ instance: name, subject });
      for (const upstream of found) upstreams.set(upstream.id, upstream);
      return { ...subject, resolved: found.map(({ id }) => id) };
    } catch (error) {
      const { reason, message, mentions, retryable } = asFault(error);
      return retryable ? subject : { ...subject, resolved: { reason, message, mentions } };
    }
  }
  const resolved = await Promise.all(
    subjects.map(async (subject) => (subject.watch.rollout.promotion ? resolve(subject) : subject)),
  );
  return { subjects: resolved, upstreams };
}
