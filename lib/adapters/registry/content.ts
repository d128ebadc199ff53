import { createHash } from 'node:crypto';
import * as z from 'zod/mini';
import { Fault } from '../../core/model/fault.ts';
import { isDigest } from '../../core/model/image.ts';
import { lenient, parseJson } from '../../core/model/parsing.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { WITHHELD } from '../../core/model/ports/registry.ts';
import { isOk, responseFault } from '../net/responses.ts';
import { failOnRefusal } from './endpoint.ts';
import type { RegistrySession } from './session.ts';

/** Manifests and blobs. What is fetched by digest is checked against it. */

const ACCEPT = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

const descriptor = z.object({
  digest: z.string().check(z.refine(isDigest)),
  mediaType: z.nullish(z.string()),
  artifactType: z.nullish(z.string()),
  annotations: z.nullish(z.record(z.string(), z.string())),
  platform: z.nullish(
    z.object({
      os: z.nullish(z.string()),
      architecture: z.nullish(z.string()),
      variant: z.nullish(z.string()),
    }),
  ),
});
const manifest = z.object({
  annotations: lenient(z.record(z.string(), z.string())),
  artifactType: z.nullish(z.string()),
  manifests: z.nullish(z.array(descriptor)),
  config: z.nullish(descriptor),
  layers: z.nullish(z.array(descriptor)),
});

export type Descriptor = z.output<typeof descriptor>;
export type Manifest = z.output<typeof manifest>;

function digestOfBytes(bytes: Buffer, like = 'sha256:'): string {
  const algorithm = like.startsWith('sha512:') ? 'sha512' : 'sha256';
  return `${algorithm}:${createHash(algorithm).update(bytes).digest('hex')}`;
}

const signedSchema1 = z.object({
  schemaVersion: z.literal(1),
  signatures: z.array(z.object({ protected: z.string() })),
});
const signedPart = z.object({ formatLength: z.int(), formatTail: z.string() });

/** The bytes that a digest covers. That of a schema 1 manifest, which Quay still serves, leaves out its signatures. */
function withoutSignatures(manifestBytes: Buffer): Buffer {
  const [signature] = signedSchema1.safeParse(parseJson(manifestBytes.toString())).data?.signatures ?? [];
  const { data } = signedPart.safeParse(
    parseJson(Buffer.from(signature?.protected ?? '', 'base64url').toString()),
  );
  if (!data) return manifestBytes;
  return Buffer.concat([
    manifestBytes.subarray(0, data.formatLength),
    Buffer.from(data.formatTail, 'base64url'),
  ]);
}

function withheld(doing: string, response: HttpResponse): Fault {
  const advice =
    "A policy of the registry withholds that image, as Harbor's does for a vulnerable or unsigned one.";
  return new Fault('registry-error', `${responseFault('registry', doing, response).message} ${advice}`, {
    status: WITHHELD,
  });
}

function corrupt({ endpoint }: RegistrySession, what: string): Fault {
  return new Fault('registry-error', `The registry sent a damaged ${what} of ${endpoint.repository}.`, {
    retryable: true,
  });
}

/** Undefined for a 404. */
async function fetchContent(
  session: RegistrySession,
  kind: 'manifests' | 'blobs',
  reference: string,
  method = 'GET',
): Promise<HttpResponse | undefined> {
  const doing = `reading ${reference} of ${session.endpoint.repository}`;
  const url = new URL(`${kind}/${reference}`, session.endpoint.base);
  const headers = { accept: kind === 'manifests' ? ACCEPT : '*/*' };
  const response = failOnRefusal(doing, await session.request(url, { method, headers }), session.login);
  if (response.status === 404) return undefined;
  if (response.status === WITHHELD) throw withheld(doing, response);
  if (!isOk(response)) throw responseFault('registry', doing, response);
  if (method === 'GET' && isDigest(reference)) {
    const covered = kind === 'manifests' ? withoutSignatures(response.body) : response.body;
    if (digestOfBytes(covered, reference) !== reference) throw corrupt(session, `copy of ${reference}`);
  }
  return response;
}

export async function fetchDigest(session: RegistrySession, tag: string): Promise<string | undefined> {
  const head = await fetchContent(session, 'manifests', tag, 'HEAD');
  if (!head) return undefined;
  const told = head.headers['docker-content-digest'] ?? '';
  if (isDigest(told)) return told;
  const whole = await fetchContent(session, 'manifests', tag);
  // Parsed, lest a proxy's sign-in page be pinned as an image.
  if (whole) parseManifest(session, whole.body);
  return whole && digestOfBytes(withoutSignatures(whole.body));
}

export function parseManifest(session: RegistrySession, bytes: Buffer): Manifest {
  const { data } = manifest.safeParse(parseJson(bytes.toString()));
  if (!data) throw corrupt(session, 'manifest');
  return data;
}

export async function fetchManifest(
  session: RegistrySession,
  reference: string,
): Promise<Manifest | undefined> {
  const response = await fetchContent(session, 'manifests', reference);
  return response && parseManifest(session, response.body);
}

/** Asks by the tag, as a pull does. If that has moved, it asks for the digest itself. */
export async function fetchTaggedManifest(
  session: RegistrySession,
  digest: string,
  tag = digest,
): Promise<Manifest | undefined> {
  const response = await fetchContent(session, 'manifests', tag);
  if (!response) return undefined;
  const told = response.headers['docker-content-digest'] ?? digestOfBytes(withoutSignatures(response.body));
  return tag === digest || told === digest
    ? parseManifest(session, response.body)
    : fetchManifest(session, digest);
}

export async function fetchBlob(session: RegistrySession, digest: string): Promise<Buffer> {
  const response = await fetchContent(session, 'blobs', digest);
  if (response) return response.body;
  const message = `${session.endpoint.repository} lacks the blob ${digest}. Push that image again, or delete it.`;
  throw new Fault('registry-error', message, { retryable: true });
}
