import { createPublicKey, verify, type KeyObject } from 'node:crypto';
import { Fault } from '../model/fault.ts';
import type { Signature } from '../model/ports/registry.ts';
import type { ShutGate } from '../model/waits.ts';
import { cosignKeysOf } from '../model/watch.ts';
import type { Gate } from './gate.ts';

// Newer versions of cosign pick the hash by the key's curve; older ones always take SHA-256.
const HASHES = ['sha256', 'sha384', 'sha512'];

export function parseCosignKey(pem: string): KeyObject {
  try {
    return createPublicKey(pem);
  } catch {
    throw new Fault('verification-failed', 'The cosign key is not a PEM public key. Store cosign.pub there.');
  }
}

export function isSigned(digest: string, signatures: readonly Signature[], key: KeyObject): boolean {
  const hashes = key.asymmetricKeyType === 'ed25519' ? [null] : HASHES;
  return signatures.some(
    ({ signed, signature, digests }) =>
      digests.includes(digest) && hashes.some((hash) => verify(hash, signed, key, signature)),
  );
}

export const signatureGate = {
  stage: 'candidate',
  needsDigest: () => true,
  isSet: ({ rollout }) => cosignKeysOf(rollout).length > 0,
  async check({ rollout, cosignKeys = {} }, { digest = '', catalog }): Promise<ShutGate[]> {
    const signatures = await catalog.signatures(digest);
    return cosignKeysOf(rollout)
      .filter((key) => !isSigned(digest, signatures, parseCosignKey(cosignKeys[key] ?? '')))
      .map((key) => ({ gate: 'cosign-key', key }));
  },
} satisfies Gate;
