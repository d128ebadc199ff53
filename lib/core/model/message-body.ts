import { gunzipSync, gzipSync } from 'node:zlib';
import { isRecord, jsonBytes } from './collections.ts';
import type { CheckMessage, ShardMessage, WriteMessage } from './messages.ts';

/** A message's text in SQS. A shard that would be too large goes with its subjects and upstreams compressed. */

// Well under SQS's limit on a message.
const MAX_BODY_BYTES = 190 * 1024;
const MAX_UNPACKED_BYTES = 16 * 1024 * 1024;

type ShardContent = Pick<ShardMessage, 'subjects' | 'upstreams'>;

const pack = ({ subjects, upstreams }: ShardContent): string =>
  gzipSync(JSON.stringify({ subjects, upstreams }), { level: 3 }).toString('base64');

export function fitsMessage(content: ShardContent): boolean {
  const bytes = jsonBytes(content);
  return bytes <= MAX_BODY_BYTES || (bytes <= MAX_UNPACKED_BYTES && pack(content).length <= MAX_BODY_BYTES);
}

export function packMessage(message: CheckMessage | WriteMessage): object {
  if (!('subjects' in message) || jsonBytes(message) <= MAX_BODY_BYTES) return message;
  return { ...message, subjects: [], upstreams: undefined, packed: pack(message) };
}

export function unpackMessage(body: unknown): unknown {
  if (!isRecord(body) || typeof body.packed !== 'string') return body;
  const { packed, ...envelope } = body;
  const content = gunzipSync(Buffer.from(packed, 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES });
  return { ...envelope, ...(JSON.parse(content.toString()) as ShardContent) };
}
