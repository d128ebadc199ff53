import { kindOf, namedAmong } from '../artifacts/index.ts';
import { isBlockedIn } from '../decision/rollback.ts';
import { rollbackTarget } from '../ledger/rollback.ts';
import { currentEntry } from '../ledger/versions.ts';
import { rollbackWarning } from '../live/sync-blocker.ts';
import { describeAttribution } from '../model/attribution.ts';
import { blockOf, blocksOn, type Block } from '../model/block.ts';
import { fingerprint, unique } from '../model/collections.ts';
import { formatVersion, sameVersion, type Naming } from '../model/image.ts';
import { badInput, noLongerApplies, OrderRefused, type Order } from '../model/order.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import type { Artifact } from '../model/watch.ts';
import { excerpt, nearest } from '../model/words.ts';
import { describeWatch } from '../status/order-events.ts';
import { alreadySo, type OrderedWatch, type OrderOutcome } from './rule.ts';

// Every check reads them all.
const MAX_BLOCKS = 500;
const LISTED = 10;

export const blockKeyOf = ({ address, version, applications }: Block): string =>
  fingerprint(address, formatVersion(version), applications?.toSorted());

const addressOf = (artifact: Artifact): string => kindOf(artifact).display.addressOf(artifact);

/** The watches of the image or the chart that the order names. */
export function watchesOfImage(
  { image, version, name }: Order,
  statuses: readonly WatchStatus[],
  naming: Naming,
): WatchStatus[] {
  if (!image || !version)
    throw badInput('Name the image and the version, such as registry.example.com/shop and 1.2.3.');
  const watches = namedAmong(statuses, ({ artifact }) => artifact, image.trim(), naming);
  if (watches.length > 0 || name === 'unblock') return watches;
  const guess = nearest(
    image,
    unique(statuses.flatMap(({ artifact }) => (artifact ? addressOf(artifact) : []))),
  );
  throw new OrderRefused(
    'unknown-application',
    `No Application that you may operate watches "${excerpt(image)}". ${guess ? `Did you mean "${guess}"?` : 'Give its whole name.'}`,
  );
}

function fateOf({ status, record, blocked }: OrderedWatch, block: Block): { runs: boolean; message: string } {
  const [current, text] = [currentEntry(record)?.version, formatVersion(block.version)];
  if (!current || !isBlockedIn(record, [block])(current))
    return { runs: false, message: `${describeWatch(status)} does not take ${text}.` };
  const to = rollbackTarget(record, isBlockedIn(record, [block, ...blocked]));
  const fate = to
    ? `goes back to ${formatVersion(to)}. ${rollbackWarning(status, block.at) ?? ''}`
    : 'stays on it, since no earlier healthy version is known. Name one with "tagwire pin".';
  return { runs: true, message: `${describeWatch(status)} runs ${text}, and ${fate.trim()}` };
}

/** The blocks to store, one for each address that the name stands for, and the answer. */
export function planBlock(
  { image, version = {}, by, rights }: Order,
  watches: readonly OrderedWatch[],
  stored: readonly Block[],
): { blocks: Block[]; outcome: OrderOutcome } {
  const blockFor = ({ artifact }: WatchStatus): Block => {
    const known = artifact as Artifact;
    return {
      ...by,
      repository: known.repository,
      address: addressOf(known),
      version,
      applications: rights?.applications,
    };
  };
  const keys = new Set(stored.map(blockKeyOf));
  const all = new Map(
    watches.map(({ status }) => blockFor(status)).map((block) => [blockKeyOf(block), block]),
  );
  const [blocks, text] = [
    [...all].flatMap(([key, block]) => (keys.has(key) ? [] : block)),
    `${image}:${formatVersion(version)}`,
  ];
  if (blocks.length === 0) return { blocks, outcome: alreadySo(`${text} is blocked already.`) };
  if (stored.length + blocks.length > MAX_BLOCKS)
    throw noLongerApplies(
      `${MAX_BLOCKS} versions are blocked, which is the limit. Unblock some old ones first.`,
    );

  const fates = watches.map((watch) => ({
    watch: watch.status,
    version,
    ...fateOf(watch, blockFor(watch.status)),
  }));
  const running = fates.filter(({ runs }) => runs).map(({ message }) => message);
  const isKnown = watches.some(({ status, record }) =>
    [...record.versions.map((entry) => entry.version), ...(status.basis?.candidates ?? [])].some((one) =>
      blockOf(blocks, one),
    ),
  );
  const scope = rights?.applications ? 'the Applications that you may operate' : 'every Application';
  const lines = [
    `${text} is blocked for ${scope}. It is watched by ${watches.length} of them, and ${running.length} ${running.length === 1 ? 'runs' : 'run'} it.`,
    ...running.slice(0, LISTED),
    ...(running.length > LISTED ? [`"tagwire status" shows the other ${running.length - LISTED}.`] : []),
    ...(isKnown ? [] : ['None of them has come across that version lately, so check its spelling.']),
  ];
  return { blocks, outcome: { changed: true, message: lines.join('\n'), changes: fates } };
}

/** Whether only these blocks keep a watch from the version that it is pinned to. */
function returnsByPin({ record, blocked }: OrderedWatch, ending: readonly Block[]): boolean {
  const { pin } = record;
  if (!pin || sameVersion(currentEntry(record)?.version, pin.version)) return false;
  const keys = new Set(ending.map(blockKeyOf));
  const staying = blocked.filter((block) => !keys.has(blockKeyOf(block)));
  return isBlockedIn(record, blocked)(pin.version) && !isBlockedIn(record, staying)(pin.version);
}

/** The blocks to delete, and the answer. A person ends only those that cover no more than they may operate. */
export function planUnblock(
  { image = '', version = {}, rights }: Order,
  watches: readonly OrderedWatch[],
  stored: readonly Block[],
): { blocks: Block[]; outcome: OrderOutcome } {
  const addresses = new Set([
    image,
    ...watches.flatMap(({ status: { artifact } }) => (artifact ? addressOf(artifact) : [])),
  ]);
  const [text, own] = [`${image}:${formatVersion(version)}`, rights?.applications];
  const named = stored.filter((block) => addresses.has(block.address) && sameVersion(block.version, version));
  const blocks = named.filter(
    ({ applications }) => !own || applications?.every((pattern) => own.includes(pattern)),
  );
  const [wider] = named.filter(
    (block) => !blocks.includes(block) && watches.some(({ status }) => blocksOn([block], status).length > 0),
  );
  const stays =
    wider &&
    `It stays blocked ${describeAttribution(wider)}, since that block covers more than you may operate.`;
  if (blocks.length === 0 && stays) throw noLongerApplies(stays);
  if (watches.length === 0 && !stored.some(({ address }) => addresses.has(address))) {
    const guess = nearest(image, own ? [] : stored.map(({ address }) => address));
    throw new OrderRefused(
      'unknown-application',
      `Nothing that you may operate watches or blocks "${excerpt(image)}". ${guess ? `Did you mean "${guess}"?` : 'Give its whole name.'}`,
    );
  }
  if (blocks.length === 0)
    return { blocks, outcome: alreadySo(`${text} is not blocked. "tagwire status" lists what is.`) };
  const message = `The block of ${text} has ended. ${stays ?? 'Applications take it again where their gates allow.'}`;
  const returning = watches
    .filter((watch) => returnsByPin(watch, blocks))
    .map(({ status }) => describeWatch(status));
  const pinned = `These are pinned to it, and so take it again now, also under a pause: ${excerpt(returning.join(', '), 1000)}.`;
  return {
    blocks,
    outcome: {
      changed: true,
      message: returning.length > 0 ? `${message}\n${pinned}` : message,
      changes: watches.map(({ status }) => ({ watch: status, version, message })),
    },
  };
}
