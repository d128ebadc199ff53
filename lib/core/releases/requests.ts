import { fingerprint } from '../model/collections.ts';
import type { Version } from '../model/image.ts';
import type { Combination, Part, ReleaseRequest } from '../model/release.ts';
import { isCommitId } from '../model/revision.ts';
import type { RecordId } from '../model/watch-id.ts';
import { samePart } from './facts.ts';

/** The requests for approval of a release's combinations. */

// A request may have fifty members, and all of them share one entry of the store.
const MAX_REQUEST_BYTES = 150 * 1024;
const MAX_REQUESTS = 20;

export const combinationId = (key: string, parts: readonly Part[]): string =>
  `r-${fingerprint(
    key,
    parts.map(({ record, from, to, moves }) => [record.key, from.tag, moves && to]),
  ).slice(0, 10)}`;

/** With it in front, unless it is there already. Those that would replace other versions than it does are void. */
export function withRequest(requests: readonly ReleaseRequest[], request: ReleaseRequest): ReleaseRequest[] {
  const startOf = ({ parts }: Combination): string =>
    fingerprint(parts.map(({ record, from }) => [record.key, from.tag]));
  const known = requests.find(({ id }) => id === request.id);
  const others = requests.filter((one) => one !== known && startOf(one) === startOf(request));
  const first = known ? { ...known, needed: request.needed, askedBy: request.askedBy } : request;
  let bytes = 0;
  const fits = (one: ReleaseRequest, index: number): boolean =>
    (bytes += JSON.stringify(one).length) < MAX_REQUEST_BYTES && index < MAX_REQUESTS;
  const kept = new Set(
    [
      first,
      ...others.filter(({ votes }) => votes.length > 0),
      ...others.filter(({ votes }) => votes.length === 0),
    ].filter((one, index) => fits(one, index) || index === 0),
  );
  return [first, ...others].filter((one) => kept.has(one));
}

/** By its id, or else the newest in which one of these watches has that version. A commit may be cut short. */
export function requestNamed(
  requests: readonly ReleaseRequest[],
  named: readonly RecordId[],
  version: Version,
): ReleaseRequest | undefined {
  const { tag = '', digest } = version;
  const has = ({ record, to }: Part): boolean =>
    named.some((one) => samePart(one, record)) &&
    (to.tag === tag || (isCommitId(to.tag) && tag.length >= 7 && !!to.tag?.startsWith(tag))) &&
    (!digest || digest === to.digest);
  return requests.find(({ id }) => id === tag) ?? requests.find(({ parts }) => parts.some(has));
}
