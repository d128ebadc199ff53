import { signatureGate } from '../gates/signature.ts';
import { describeAttribution } from '../model/attribution.ts';
import type { Pin } from '../model/record.ts';
import { decided, type Decision } from '../model/decision.ts';
import { Fault } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import { nearestFew } from '../model/words.ts';
import { isAttachment } from '../selection/filter.ts';
import { writesDigest, type DecisionInput } from '../model/decision-input.ts';

const NEAREST_SHOWN = 5;

export const PIN_GOES_PAST = 'A pin goes past the constraint, windows, holds and other gates.';

async function notInRegistry(repository: string, tag: string, catalog: Catalog): Promise<Fault> {
  const tags = (await catalog.tags()).filter((other) => !isAttachment(other));
  const guesses = nearestFew(tag, tags, NEAREST_SHOWN).join(', ');
  const advice = guesses ? `The nearest are ${guesses}.` : 'It has no tags at all.';
  return new Fault('unknown-version', `${repository} has no tag ${tag}. ${advice}`);
}

/** A pin is any version that the registry has and that is signed. It goes past the policy and the other gates. */
export async function decidePin(input: DecisionInput, pin: Pin, catalog: Catalog): Promise<Decision> {
  const { repository, cosignKey, current } = input;
  const { tag = '', digest: given } = pin.version;
  if (given && !input.takesDigest)
    throw new Fault('unknown-version', `${repository} is pinned by its version alone. Leave the digest out.`);
  const digest = await catalog.confirm(given ?? tag);
  if (!digest && given)
    throw new Fault('unknown-version', `${repository} has no image ${given}. Check the digest.`);
  if (!digest) throw await notInRegistry(repository, tag, catalog);
  const mustBeSigned = cosignKey !== undefined;
  const to = writesDigest(input) ? { ...pin.version, digest } : pin.version;
  const [unsigned] = mustBeSigned
    ? await signatureGate.check(input, { tag, digest, isHeld: false, catalog })
    : [];
  if (unsigned) {
    const detail = `The pinned ${formatVersion(to)} has no signature by the key in ${input.rollout.cosignKey}.`;
    return { ...decided('unsigned', detail, current[0], to), waits: [{ ...unsigned, version: to }] };
  }
  const message = `${formatVersion(to)} was pinned ${describeAttribution(pin)}. ${PIN_GOES_PAST}`;
  return decided('pin-written', message, current[0], to);
}
