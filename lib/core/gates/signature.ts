import { createPublicKey, verify, type KeyObject } from 'node:crypto';
import { Fault } from '../model/fault.ts';
import type { Signature } from '../model/ports/registry.ts';
import type { ShutGate } from '../model/waits.ts';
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
  isSet: ({ rollout }) => !!rollout.cosignKey,
  async check({ rollout, cosignKey = '' }, { digest = '', catalog }): Promise<ShutGate[]> {
    if (isSigned(digest, await catalog.signatures(digest), parseCosignKey(cosignKey))) return [];
    return [{ gate: 'cosign-key', key: rollout.cosignKey ?? '' }];
  },
} satisfies Gate;
