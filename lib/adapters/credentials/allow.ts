import type { AllowEntry } from '../../config/allow.ts';
import type { ApplicationSummary } from '../../core/model/application.ts';
import { Fault } from '../../core/model/fault.ts';
import { anyOf, globMatcher, type Matcher } from '../../core/model/glob.ts';
import { canonicalHost } from '../../core/model/image.ts';

/** An entry of `allow`, as it would be written. */
export type Grant = Partial<AllowEntry>;

function formatGrant(grant: Grant): string {
  const fields = Object.entries(grant).filter(([, values]) => values?.length);
  return `{${fields.map(([key, values]) => `${key}: ${JSON.stringify(values)}`).join(', ')}}`;
}

/** Tenancy forbids something that an `allow` entry can permit. */
export class Refusal extends Fault {
  readonly grant: Grant;

  constructor(app: ApplicationSummary, forbidden: string, what: Grant) {
    const grant = { projects: [app.project], ...what };
    const message = `Applications of the project ${app.project} may not ${forbidden}. To permit it, add this under "allow" in tagwire.yaml: - ${formatGrant(grant)}`;
    super('not-permitted', message);
    this.grant = grant;
  }
}

/** The entry that would lift the refusal behind a failure, if there is one. */
export function grantFor(error: unknown): Grant | undefined {
  if (error instanceof Refusal) return error.grant;
  return error instanceof Fault ? grantFor(error.cause) : undefined;
}

/** A use of a reference. */
export interface Use {
  /** The spellings that it goes by. */
  references: string[];
  /** The spellings of the host that gets its value. None if it is sent nowhere. */
  hosts: string[];
  /** It is a Docker config, which is only ever sent to the hosts that it names. */
  namesItsHosts?: boolean;
}

interface Rule {
  covers(app: ApplicationSummary): boolean;
  reference: Matcher;
  host: Matcher | undefined;
  path: Matcher;
  branch: Matcher;
  upstream: Matcher;
  entry: AllowEntry;
}

/** Globs for files, from a repository's root. */
export const anyPath = (patterns: readonly string[]): Matcher =>
  anyOf(patterns, (pattern) => globMatcher(pattern.replace(/^\.?\//, ''), { inPaths: true }));

function ruleOf(entry: AllowEntry): Rule {
  const { projects = ['*'], namespaces = ['*'], references, hosts, paths, branches } = entry;
  const [project, namespace] = [anyOf(projects), anyOf(namespaces)];
  const host = anyOf(hosts.map(canonicalHost));
  return {
    covers: (app) => project(app.project) && namespace(app.namespace),
    reference: anyOf(references),
    host: hosts.length > 0 ? (text) => host(text) || host(text.replace(/:\d+$/, '')) : undefined,
    path: anyPath(paths),
    upstream: anyOf(entry.upstreams),
    branch: anyOf(branches),
    entry,
  };
}

/** What the operator permits beyond the tenancy table. */
export class AllowList {
  readonly #rules: Rule[];

  constructor(entries: readonly AllowEntry[]) {
    this.#rules = entries.map(ruleOf);
  }

  /** One entry must permit both the reference and the host. */
  permitsUse(app: ApplicationSummary, { references, hosts, namesItsHosts = false }: Use): boolean {
    const reaches = ({ host }: Rule): boolean =>
      hosts.length === 0 || (host ? hosts.some(host) : namesItsHosts);
    return this.#rules.some((rule) => rule.covers(app) && references.some(rule.reference) && reaches(rule));
  }

  entriesFor(app: ApplicationSummary): AllowEntry[] {
    return this.#rules.filter((rule) => rule.covers(app)).map(({ entry }) => entry);
  }

  /** `names` are the spellings of the upstream. */
  permitsUpstream(app: ApplicationSummary, names: readonly string[]): boolean {
    return this.#rules.some((rule) => rule.covers(app) && names.some(rule.upstream));
  }

  permitsBranch(app: ApplicationSummary, branch: string): boolean {
    return this.#rules.some((rule) => rule.covers(app) && rule.branch(branch));
  }

  permitsPath(app: ApplicationSummary, path: string): boolean {
    return this.#rules.some((rule) => rule.covers(app) && rule.path(path));
  }
}
