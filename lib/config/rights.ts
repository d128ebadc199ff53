import type { OneApplication } from '../core/model/application.ts';
import { applicationMatcher } from '../core/model/block.ts';
import { remember, unique } from '../core/model/collections.ts';
import type { Vote } from '../core/model/record.ts';
import type { AccessGrant, Permission } from './access.ts';
import type { Config } from './schema.ts';

/** No `who` can name it. */
export const STATUS_TOKEN_SUBJECT = 'status.token';

const STATUS_TOKEN_GRANT: AccessGrant = { who: [STATUS_TOKEN_SUBJECT], can: ['view'] };

// Providers differ in the letter case of an address, but two groups may differ in nothing else.
const comparable = (subject: string): string => (/^user:.*@/.test(subject) ? subject.toLowerCase() : subject);

const coversAllNames = ({ applications }: AccessGrant): boolean =>
  !applications || applications.some((pattern) => /^\*+(\/\*+)?$/.test(pattern));

const coversEverything = (grant: AccessGrant): boolean => coversAllNames(grant) && !grant.environments;

/** As `applicationMatcher` takes them. */
function patternsOf(grant: AccessGrant): string[] {
  const names = coversAllNames(grant) ? ['*'] : (grant.applications ?? []);
  return grant.environments?.flatMap((environment) => names.map((name) => `${name}@${environment}`)) ?? names;
}

const matcherOf = (grant: AccessGrant): ((target: OneApplication) => boolean) =>
  applicationMatcher(coversEverything(grant) ? undefined : patternsOf(grant));

/** What the grants allow one caller. Whoever may do anything else may also view. */
export class Rights {
  readonly grants: AccessGrant[];
  /** Those of the caller's that a grant names. */
  readonly subjects: string[];
  readonly #matchers = new Map<AccessGrant, ReturnType<typeof matcherOf>>();

  readonly #environmentOf: (target: OneApplication) => string | undefined;

  /** `environmentOf` is asked about an Application that comes without its environment. */
  constructor(
    { access }: Config,
    { subjects }: { subjects: readonly string[] },
    environmentOf: (target: OneApplication) => string | undefined = () => undefined,
  ) {
    this.#environmentOf = environmentOf;
    const own = new Set(subjects.map(comparable));
    this.grants = [STATUS_TOKEN_GRANT, ...(access?.grants ?? [])].filter(
      ({ who, can }) => can.length > 0 && who.some((subject) => own.has(comparable(subject))),
    );
    this.subjects = unique(
      this.grants.flatMap(({ who }) => who.filter((subject) => own.has(comparable(subject)))),
    );
  }

  may(permission: Permission, target: OneApplication): boolean {
    const { instance, application } = target;
    return this.#giving(permission).some((grant) =>
      remember(this.#matchers, grant, () => matcherOf(grant))(
        grant.environments
          ? { instance, application, environment: target.environment ?? this.#environmentOf(target) }
          : target,
      ),
    );
  }

  /** Whether they have it on all that is or will be in the environment. */
  mayThroughout(permission: Permission, environment: string): boolean {
    return this.#giving(permission).some(
      (grant) => coversAllNames(grant) && (grant.environments?.includes(environment) ?? true),
    );
  }

  mayEverywhere(permission: Permission): boolean {
    return this.#giving(permission).some(coversEverything);
  }

  /** The patterns of the Applications on which they have the permission. Undefined if they have it everywhere. */
  patternsFor(permission: Permission): string[] | undefined {
    return this.mayEverywhere(permission) ? undefined : unique(this.#giving(permission).flatMap(patternsOf));
  }

  #giving(permission: Permission): AccessGrant[] {
    return this.grants.filter(({ can }) => permission === 'view' || can.includes(permission));
  }
}

/** An approval counts for as long as a grant lets its giver approve. */
export const voteCounts = (config: Config, { subjects }: Vote, target: OneApplication): boolean =>
  !subjects || new Rights(config, { subjects }).may('approve', target);
