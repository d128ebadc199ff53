import type { Catalog } from '../model/ports/catalog.ts';
import type { Pin } from '../model/record.ts';
import type { Gate } from './gate.ts';

export const pinGate: Gate = {
  stage: 'watch',
  check: ({ pin }) => (pin ? [{ gate: 'pin', pin }] : []),
};

/** Where a build time is missing, it must have been pushed after the pin was given. */
async function isBuiltLater(
  tag: string,
  { version, untilNewer, at }: Pin,
  catalog: Catalog,
): Promise<boolean> {
  const earlier = [version, ...(untilNewer?.left ?? [])].flatMap((one) => one.tag ?? one.digest ?? []);
  const images = await catalog.describe([tag, ...earlier]);
  const builtAt = images.get(tag)?.createdAt;
  const times = earlier.map((one) => images.get(one)?.createdAt ?? Infinity);
  if (builtAt !== undefined && Math.max(...times) < Infinity) return builtAt > Math.max(...times);
  return !earlier.includes(tag) && ((await catalog.pushTimes()).times.get(tag) ?? 0) > at;
}

/** Asked in place of `pinGate`, of a pin that a later build ends. */
export const untilNewerGate: Gate = {
  stage: 'candidate',
  isSet: ({ endingPin }) => !!endingPin,
  check: async ({ endingPin: pin }, { tag, catalog }) =>
    !pin || (await isBuiltLater(tag, pin, catalog)) ? [] : [{ gate: 'until-newer', pin }],
};
