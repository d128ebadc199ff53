import type { Verification, VerificationKindName } from '../model/verification.ts';
import { alertsKind } from './alerts.ts';
import type { DefinitionOf, VerificationKind } from './kind.ts';
import { queryKind } from './query.ts';

export const VERIFICATION_KINDS: { [Kind in VerificationKindName]: VerificationKind<DefinitionOf<Kind>> } = {
  query: queryKind,
  alerts: alertsKind,
  external: { badInARow: 1, hasHistory: false },
};

export const verificationKindOf = ({ kind }: Pick<Verification, 'kind'>): VerificationKind<Verification> =>
  VERIFICATION_KINDS[kind];

export const isExternal = (verification: Pick<Verification, 'kind'>): boolean =>
  !verificationKindOf(verification).measure;
