import type { OneApplication } from './application.ts';
import { describeAttribution, type Attribution } from './attribution.ts';
import { anyOf } from './glob.ts';
import type { Version } from './image.ts';

/** A version that no Application may take. Changing this shape needs a new STORE_VERSION and a migration. */
export interface Block extends Attribution {
  repository: string;
  /** Tells apart charts of one name. */
  address: string;
  version: Version;
  /** The patterns of the grants by which it was given. Absent: every Application. */
  applications?: string[];
}

/** A pattern is `[INSTANCE:]NAMESPACE/NAME[@ENVIRONMENT]`. Without patterns, every Application matches. */
export function applicationMatcher(patterns?: readonly string[]): (target: OneApplication) => boolean {
  if (!patterns) return () => true;
  const matchers = patterns.map((pattern) => {
    const [name = '', only] = pattern.split('@');
    const matches = anyOf([name]);
    return ({ instance, application, environment }: OneApplication): boolean =>
      (only === undefined || only === environment) &&
      matches(name.includes(':') ? `${instance}:${application}` : application);
  });
  return (target) => matchers.some((matches) => matches(target));
}

export const blocksOn = (blocks: readonly Block[], target: OneApplication): Block[] =>
  blocks.filter(({ applications }) => applicationMatcher(applications)(target));

/** A block with a digest is on that image under any tag. One without is on every image of its tag. */
export const blockOf = (blocks: readonly Block[] = [], { tag, digest }: Version): Block | undefined =>
  blocks.find(({ version }) =>
    version.digest && digest ? version.digest === digest : !!tag && version.tag === tag,
  );

/** Completes a sentence that starts with the version. */
export const describeBlock = (by: Attribution): string =>
  `was blocked ${describeAttribution(by)}. Run "tagwire unblock" to allow it again`;
