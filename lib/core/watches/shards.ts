import { kindOf } from '../artifacts/index.ts';
import { chunks, groupBy, jsonBytes, unique } from '../model/collections.ts';
import { splitRepository } from '../model/image.ts';
import { fitsMessage } from '../model/message-body.ts';
import type { ShardMessage } from '../model/messages.ts';
import type { Subject } from '../model/subject.ts';
import type { Upstream } from '../model/upstream.ts';

// Subjects are much alike, so this much travels compressed in a fraction of a message.
const MAX_BYTES = 512 * 1024;
const MAX_REPOSITORIES = 50;

export type Shard = Pick<ShardMessage, 'registry' | 'subjects' | 'upstreams'>;

export const registryOf = ({ watch }: Subject): string =>
  splitRepository(kindOf(watch).catalog.listingOf(watch)).host;

/** Only an edit needs them, and with them each of an Application's subjects would name all the others. */
function withoutNeighbours(subject: Subject): Subject {
  const { watch } = subject;
  if (!watch.placement.otherRepositories) return subject;
  return { ...subject, watch: { ...watch, placement: { ...watch.placement, otherRepositories: undefined } } };
}

const upstreamIdsOf = ({ resolved }: Subject): string[] => (Array.isArray(resolved) ? resolved : []);

function shardOf(subjects: Subject[], all: ReadonlyMap<string, Upstream>): Shard {
  const upstreams = unique(subjects.flatMap(upstreamIdsOf)).flatMap((id) => all.get(id) ?? []);
  return upstreams.length > 0 ? { subjects, upstreams } : { subjects };
}

/** Halves a shard until it fits a message. A lone subject goes without its upstreams, which `check` then reads. */
function fitting(subjects: Subject[], upstreams: ReadonlyMap<string, Upstream>): Shard[] {
  const shard = shardOf(subjects, upstreams);
  if (fitsMessage(shard)) return [shard];
  if (subjects.length === 1) return [{ subjects }];
  return chunks(subjects, Math.ceil(subjects.length / 2)).flatMap((half) => fitting(half, upstreams));
}

/**
 * Splits a sweep. A shard holds one registry, so that a slow one holds up no other, and a repository stays in
 * one shard if it fits, so that it is listed once.
 */
export function shardsOf(
  subjects: readonly Subject[],
  upstreams: ReadonlyMap<string, Upstream> = new Map(),
): Shard[] {
  const parts: { host: string; subjects: Subject[]; bytes: number; repositories: number }[] = [];
  const byRepository = [
    ...groupBy(subjects.map(withoutNeighbours), ({ watch }) => kindOf(watch).catalog.listingOf(watch)),
  ].sort(([a], [b]) => (a < b ? -1 : 1));
  for (const [, group] of byRepository) {
    const host = registryOf(group[0]);
    const bytes = jsonBytes(group);
    const last = parts.at(-1);
    if (last?.host === host && last.repositories < MAX_REPOSITORIES && last.bytes + bytes <= MAX_BYTES) {
      last.subjects.push(...group);
      last.bytes += bytes;
      last.repositories += 1;
    } else {
      const size = Math.ceil(group.length / Math.ceil(bytes / MAX_BYTES));
      parts.push(
        ...chunks(group, size).map((some) => ({ host, subjects: [...some], bytes, repositories: 1 })),
      );
    }
  }
  return parts.flatMap((part) =>
    fitting(part.subjects, upstreams).map((shard) => ({ registry: part.host, ...shard })),
  );
}
