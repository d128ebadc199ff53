import { approvalGate } from '../gates/approval.ts';
import { blockGate } from '../gates/block.ts';
import type { GateCandidate } from '../gates/gate.ts';
import { signatureGate } from '../gates/signature.ts';
import { describeAttribution } from '../model/attribution.ts';
import type { Pin } from '../model/record.ts';
import { decided, type Decision } from '../model/decision.ts';
import { Fault } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import type { ShutGate } from '../model/waits.ts';
import { nearestFew } from '../model/words.ts';
import { isAttachment } from '../selection/filter.ts';
import { writesDigest, type DecisionInput } from '../model/decision-input.ts';

const NEAREST_SHOWN = 5;

export const PIN_GOES_PAST = 'A pin goes past the constraint, pauses, windows, holds and promotion.';

export const PIN_OVERRODE = 'It went past the approvals by "override".';

/** For whoever is to approve it. */
export const describeAskedPin = (pin: Pin): string =>
  `A pin to ${formatVersion(pin.version)} was asked for ${describeAttribution(pin)}, and waits for approval. It would go past promotion, windows and holds, and stay.`;

async function notInRegistry(repository: string, tag: string, catalog: Catalog): Promise<Fault> {
  const tags = (await catalog.tags()).filter((other) => !isAttachment(other));
  const guesses = nearestFew(tag, tags, NEAREST_SHOWN).join(', ');
  const advice = guesses ? `The nearest are ${guesses}.` : 'It has no tags at all.';
  return new Fault('unknown-version', `${repository} has no tag ${tag}. ${advice}`);
}

/** Undefined unless people have yet to approve it. A version that has run here needs nobody. */
async function missingApproval(
  input: DecisionInput,
  candidate: GateCandidate,
): Promise<ShutGate | undefined> {
  const { tag, digest } = candidate;
  const hasRun =
    input.trial?.ran.some((one) => (one.digest ? one.digest === digest : one.tag === tag)) ?? true;
  return hasRun || !approvalGate.isSet(input) ? undefined : (await approvalGate.check(input, candidate))[0];
}

/** A pin is any version that the registry has, and that is signed, approved and not blocked. It goes past the policy and the other gates. */
export async function decidePin(input: DecisionInput, pin: Pin, catalog: Catalog): Promise<Decision> {
  const { repository, cosignKeys, current } = input;
  const { tag = '', digest: given } = pin.version;
  if (given && !input.takesDigest)
    throw new Fault('unknown-version', `${repository} is pinned by its version alone. Leave the digest out.`);
  const digest = await catalog.confirm(given ?? tag);
  if (!digest && given)
    throw new Fault('unknown-version', `${repository} has no image ${given}. Check the digest.`);
  if (!digest) throw await notInRegistry(repository, tag, catalog);
  const candidate = { tag, digest, isHeld: false, catalog };
  const to = writesDigest(input) ? { ...pin.version, digest } : pin.version;
  const [blocked] = await blockGate.check(input, candidate);
  if (blocked)
    return { ...decided('blocked', undefined, current[0], to), waits: [{ ...blocked, version: to }] };
  const [unsigned] = cosignKeys ? await signatureGate.check(input, candidate) : [];
  if (unsigned?.gate === 'cosign-key') {
    const detail = `The pinned ${formatVersion(to)} has no signature by the key in ${unsigned.key}.`;
    return { ...decided('unsigned', detail, current[0], to), waits: [{ ...unsigned, version: to }] };
  }
  const unapproved = await missingApproval(input, candidate);
  if (unapproved && !input.trial?.mayOverride)
    return {
      ...decided('awaiting-approval', describeAskedPin(pin), current[0], to),
      waits: [{ ...unapproved, version: to }],
      awaiting: [{ version: { tag, digest } }],
    };
  // Where a registry tells no push times, later ones are known only by comparing with this listing.
  if (pin.untilNewer && input.trial) await catalog.pushTimes();
  const overrode = !!unapproved || pin.overrode;
  const message = `${formatVersion(to)} was pinned ${describeAttribution(pin)}. ${PIN_GOES_PAST}${overrode ? ` ${PIN_OVERRODE}` : ''}`;
  return {
    ...decided('pin-written', message, current[0], to),
    evidence: approvalGate.evidence?.(input, candidate),
    cause: overrode ? 'override' : undefined,
  };
}
