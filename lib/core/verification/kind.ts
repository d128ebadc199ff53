import { Fault } from '../model/fault.ts';
import type { PrometheusRequest } from '../model/ports/prometheus.ts';
import type {
  Measurement,
  PrometheusServer,
  Verification,
  VerificationKindName,
  VerificationRun,
} from '../model/verification.ts';
import type { VerificationFields } from './fields.ts';

/** One measurement to take, of one version in one Application. */
export interface Measuring {
  fields: VerificationFields;
  at: number;
  /** When the version was written. */
  writtenAt: number;
  run: Pick<VerificationRun, 'earlier'>;
  ask: (server: PrometheusServer, request: PrometheusRequest) => Promise<unknown>;
}

export type Measured = Omit<Measurement, 'name' | 'since' | 'at'>;

/** A kind of verification. A new one is a file here, a line in `VERIFICATION_KINDS`, and its keys in `config/`. */
export interface VerificationKind<Definition extends Verification> {
  /** How many bad measurements in a row fail it. */
  badInARow: number;
  /** Whether it can be measured for a time that has passed. Then each measurement is taken, also after a gap. */
  hasHistory: boolean;
  /** Absent where somebody else answers. */
  measure?(definition: Definition, measuring: Measuring): Promise<Measured>;
}

export type DefinitionOf<Kind extends VerificationKindName> = Extract<Verification, { kind: Kind }>;

export const unexpectedAnswer = (): Fault =>
  new Fault('prometheus-error', "The answer is not one of Prometheus's API. Check its address.");
