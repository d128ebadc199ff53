import { excerpt, nearest } from './words.ts';

/** Where a Prometheus is: at a URL, or behind a Service of the destination cluster. */
export interface PrometheusServer {
  url?: string;
  secret?: string;
  ca?: string;
  sigv4?: { region?: string; roleArn?: string };
  /** `NAMESPACE/NAME:PORT`, and perhaps a path. */
  service?: string;
}

export interface Timing {
  delayMs: number;
  /** For an external one, its timeout. */
  forMs: number;
  intervalMs: number;
}

/** An entry of `verifications` in tagwire.yaml. */
export type Verification = Timing &
  (
    | { kind: 'query'; prometheus: PrometheusServer; query: string; min?: number; max?: number }
    | { kind: 'alerts'; prometheus: PrometheusServer; labels: Record<string, string> }
    | { kind: 'external' }
  );

export type VerificationKindName = Verification['kind'];

/** What a watch needs to know of a verification that it names. */
export interface NamedVerification extends Timing {
  name: string;
  kind: VerificationKindName;
}

export const VERIFICATION_STATES = ['pending', 'passed', 'failed', 'no-data'] as const;

/** One verification of one version. Changing its shape needs a new STORE_VERSION and a migration. */
export interface VerificationRun {
  name: string;
  state: (typeof VERIFICATION_STATES)[number];
  detail: string;
  since: number;
  /** When it should have ended. Once it has, when it did. */
  until: number;
  /** When the next measurement is due, or an external one times out. */
  nextAt?: number;
  /** It began long after the version did, so its failure is no reason for a rollback. */
  isLate?: true;
  /** It has had no data for so long that a person is needed. */
  isStuck?: true;
  /** How many measurements had data, and how many in a row were bad or had none. */
  counts?: { measured: number; bad: number; missing: number };
  /** It lasts at least until then, to make up for a gap that cannot be measured afterwards. */
  extendedTo?: number;
  /** As it was sent. */
  query?: string;
  /** The last few, oldest first, as Prometheus writes them. */
  values?: { at: number; value: string }[];
  /** Ids of the alerts that were there before the version. */
  earlier?: string[];
  /** Of a verdict: the image that it is for, and its link. */
  digest?: string;
  url?: string;
}

export interface Measurement extends Pick<
  VerificationRun,
  'name' | 'since' | 'detail' | 'query' | 'earlier'
> {
  at: number;
  outcome: 'good' | 'bad' | 'none';
  value?: string;
}

/** A run as a status has it. */
export type VerificationStatus = Pick<
  VerificationRun,
  'name' | 'state' | 'detail' | 'isStuck' | 'query' | 'values' | 'url'
> & { external?: true };

export function noSuchVerification(name: string, known: readonly string[]): string {
  const guess = nearest(name, known);
  return `There is no verification "${excerpt(name, 80)}". ${guess ? `Did you mean "${guess}"?` : 'Define it under "verifications" in tagwire.yaml.'}`;
}

export const describeRun = ({ name, detail, url }: VerificationRun): string =>
  `${name} (${detail}${url ? `, ${url}` : ''})`;
