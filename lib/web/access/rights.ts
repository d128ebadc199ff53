import type { AccessGrant, Permission } from '../../config/access.ts';
import type { Config } from '../../config/schema.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { remember } from '../../core/model/collections.ts';
import { anyOf } from '../../core/model/glob.ts';

/** Who asks. Only a token or a sign-in says so, never the request's own words. */
export interface Caller {
  /** Their name in the history. */
  actor: string;
  /** The entries of a grant's `who` that mean them. */
  subjects: string[];
  /** In a browser: what each of their forms must send back. */
  csrfToken?: string;
}

/** No `who` can name it. */
export const STATUS_TOKEN_SUBJECT = 'status.token';

const STATUS_TOKEN_GRANT: AccessGrant = { who: [STATUS_TOKEN_SUBJECT], can: ['view'] };

// Providers differ in the letter case of an address, but two groups may differ in nothing else.
const comparable = (subject: string): string => (/^user:.*@/.test(subject) ? subject.toLowerCase() : subject);

const coversEverything = ({ applications }: AccessGrant): boolean =>
  !applications || applications.some((pattern) => /^\*+(\/\*+)?$/.test(pattern));

/** A pattern is `[INSTANCE:]NAMESPACE/NAME`. */
function matcherOf(grant: AccessGrant): (target: OneApplication) => boolean {
  if (coversEverything(grant)) return () => true;
  const { applications = [] } = grant;
  const inAnyInstance = anyOf(applications.filter((pattern) => !pattern.includes(':')));
  const inOneInstance = anyOf(applications.filter((pattern) => pattern.includes(':')));
  return ({ instance, application }) =>
    inAnyInstance(application) || inOneInstance(`${instance}:${application}`);
}

/** What the grants allow one caller. Whoever may operate or approve may also view. */
export class Rights {
  readonly grants: AccessGrant[];
  readonly #matchers = new Map<AccessGrant, ReturnType<typeof matcherOf>>();

  constructor({ access }: Config, { subjects }: Caller) {
    const own = new Set(subjects.map(comparable));
    this.grants = [STATUS_TOKEN_GRANT, ...(access?.grants ?? [])].filter(
      ({ who, can }) => can.length > 0 && who.some((subject) => own.has(comparable(subject))),
    );
  }

  may(permission: Permission, target: OneApplication): boolean {
    return this.#giving(permission).some((grant) =>
      remember(this.#matchers, grant, () => matcherOf(grant))(target),
    );
  }

  mayEverywhere(permission: Permission): boolean {
    return this.#giving(permission).some(coversEverything);
  }

  #giving(permission: Permission): AccessGrant[] {
    return this.grants.filter(({ can }) => permission === 'view' || can.includes(permission));
  }
}
