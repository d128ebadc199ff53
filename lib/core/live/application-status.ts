import { isDeepStrictEqual } from 'node:util';
import { applicationSummary, type Application, type Revisions, type Source } from '../model/application.ts';
import { unique } from '../model/collections.ts';
import { normaliseGitUrl, withoutLogin } from '../model/git-url.ts';
import type { Version } from '../model/image.ts';
import type {
  Comparison,
  ProjectWindow,
  RolloutStatus,
  SyncOperation,
  SyncRules,
  SyncWindow,
} from '../model/live.ts';
import { excerpt } from '../model/words.ts';
import { isHeldByWindow, isHydrationError, isRenderError, isSyncInterrupted } from './argocd-errors.ts';
import { windowsFor } from './sync-windows.ts';
import { timeOf } from './versions.ts';
import { workloadKindOf } from './workloads/index.ts';

/** Reads what an Application's status says of one watch. */

/** Argo CD's words go in messages and in the ledger, and may quote a login. */
export function redactStatus(app: Application, redact: (text: string) => string): Application {
  const { conditions, operationState, sourceHydrator } = app.status ?? {};
  const hydration = sourceHydrator?.currentOperation;
  const isFailing =
    !!conditions?.length ||
    !!hydration?.message ||
    (!!operationState && operationState.phase !== 'Succeeded');
  if (!isFailing) return app;
  const redacted = <Said extends { message?: string }>(said: Said): Said => ({
    ...said,
    message: redact(said.message ?? ''),
  });
  return {
    ...app,
    status: {
      ...app.status,
      conditions: conditions?.map(redacted),
      operationState: operationState && redacted(operationState),
      sourceHydrator: sourceHydrator && {
        ...sourceHydrator,
        currentOperation: hydration && redacted(hydration),
      },
    },
  };
}

const ERRORS = new Set(['ComparisonError', 'InvalidSpecError']);
const PHASES: Record<string, SyncOperation['phase']> = {
  Succeeded: 'succeeded',
  Failed: 'failed',
  Error: 'failed',
};

export const sourcesOf = ({ source, sources }: { source?: Source; sources?: Source[] } = {}): Source[] =>
  sources?.length ? sources : [source ?? []].flat();

export const revisionsOf = ({ revision, revisions }: Revisions = {}): string[] =>
  revisions?.length ? revisions : [revision ?? []].flat();

/** Argo CD leaves empty values out when it copies a source into the status. */
function withoutEmpty(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value || undefined;
  const fields = Object.entries(value).map(([name, field]) => [name, withoutEmpty(field)] as const);
  const filled = fields.filter(([, field]) => field !== undefined);
  return filled.length > 0 ? Object.fromEntries(filled) : undefined;
}

const sameSources = (a: Source[], b: Source[]): boolean =>
  isDeepStrictEqual(withoutEmpty(a), withoutEmpty(b));

function revisionIn(
  { spec, status }: Application,
  url: string,
  applied: Revisions | undefined,
): string | undefined {
  const revisions = revisionsOf(applied);
  const isWritten = ({ repoURL }: Source): boolean =>
    normaliseGitUrl(withoutLogin(repoURL ?? '')) === normaliseGitUrl(withoutLogin(url));
  if (!spec.sourceHydrator) return revisions[sourcesOf(spec).findIndex(isWritten)];
  const { drySHA, hydratedSHA } = status?.sourceHydrator?.lastSuccessfulOperation ?? {};
  return hydratedSHA === revisions[0] ? drySHA : undefined;
}

function operationOf(app: Application, url: string | undefined): SyncOperation | undefined {
  const { spec, status } = app;
  const state = status?.operationState;
  const startedAt = timeOf(state?.startedAt);
  if (!state || !startedAt || state.operation?.sync?.dryRun) return undefined;
  const hook = state.syncResult?.resources?.find(
    ({ hookType, hookPhase }) => hookType && hookPhase === 'Failed',
  );
  return {
    phase: PHASES[state.phase ?? ''] ?? 'running',
    startedAt,
    finishedAt: timeOf(state.finishedAt),
    message:
      state.phase === 'Succeeded'
        ? ''
        : excerpt(`${hook ? `the ${hook.hookType} hook ${hook.name}: ` : ''}${state.message ?? ''}`),
    revision: state.phase !== 'Succeeded' && url ? revisionIn(app, url, state.syncResult) : undefined,
    coversSpec: sameSources(sourcesOf(state.syncResult), sourcesOf(spec)),
    isInterrupted: (state.phase !== 'Succeeded' && isSyncInterrupted(state.message ?? '')) || undefined,
    isLatest:
      isDeepStrictEqual(revisionsOf(state.syncResult), revisionsOf(status?.sync)) &&
      sameSources(sourcesOf(state.syncResult), sourcesOf(status?.sync?.comparedTo)),
    isPartial: !!state.operation?.sync?.resources?.length,
  };
}

function errorOf({ status }: Application): Comparison['error'] {
  const { message = '', lastTransitionTime } =
    status?.conditions?.find(({ type }) => ERRORS.has(type ?? '')) ?? {};
  if (message)
    return {
      message: excerpt(message),
      at: timeOf(lastTransitionTime) ?? 0,
      isOfRendering: isRenderError(message),
    };
  const { phase, message: said = '', startedAt } = status?.sourceHydrator?.currentOperation ?? {};
  return phase === 'Failed'
    ? { message: excerpt(said), at: timeOf(startedAt) ?? 0, isOfRendering: isHydrationError(said) }
    : undefined;
}

/** Where the watch is written to git: the repository, and the versions that have reached the spec from there. */
type GitWrite = { url?: string } & Pick<Comparison, 'specVersions' | 'mayBypassSpec'>;

function comparisonOf(
  app: Application,
  { url, specVersions, mayBypassSpec }: GitWrite,
): Comparison | undefined {
  const { spec, status, operation: requested } = app;
  const [reconciledAt, comparedTo] = [timeOf(status?.reconciledAt), status?.sync?.comparedTo];
  if (!reconciledAt || !comparedTo) return undefined;
  const operation = operationOf(app, url);
  return {
    // A sync that was asked for and has not begun is about to change what runs.
    isSynced: status?.sync?.status === 'Synced' && (!requested || operation?.phase === 'running'),
    // A hydrated Application is compared with what the hydrator wrote, not with its dry source.
    coversSpec: !!spec.sourceHydrator || sameSources(sourcesOf(spec), sourcesOf(comparedTo)),
    reconciledAt,
    revision: url === undefined || specVersions ? undefined : revisionIn(app, url, status?.sync),
    specVersions,
    mayBypassSpec,
    error: errorOf(app),
    operation,
    kinds: unique(
      status?.resources?.filter(({ hook }) => !hook).flatMap((resource) => workloadKindOf(resource) ?? []) ??
        [],
    ),
  };
}

function syncRulesOf({ spec, status }: Application, windows: SyncWindow[]): SyncRules | undefined {
  const [{ automated } = {}, { phase, startedAt, message = '' } = {}] = [
    spec.syncPolicy,
    status?.operationState,
  ];
  const since = phase === 'Running' || phase === 'Terminating' ? timeOf(startedAt) : undefined;
  const rules: SyncRules = {
    isManual: !automated || automated.enabled === false || undefined,
    windows: windows.length > 0 ? windows : undefined,
    running: since ? { since, isHeld: isHeldByWindow(message) || undefined } : undefined,
  };
  return Object.values(rules).some(Boolean) ? rules : undefined;
}

/** `windows` are those of its project. They are undefined for a status in a file, behind which no Argo CD can be asked. */
export function rolloutStatusOf(
  app: Application,
  running: Version[],
  windows: readonly ProjectWindow[] | undefined,
  git: GitWrite = {},
): RolloutStatus {
  const { status: health, lastTransitionTime } = app.status?.health ?? {};
  const comparison = comparisonOf(app, git);
  const ofArgoCd = windows &&
    comparison && {
      hasWorkloads: app.status?.resources && (true as const),
      syncRules: syncRulesOf(app, windows.length > 0 ? windowsFor(applicationSummary(app), windows) : []),
    };
  return { running, health, healthSince: timeOf(lastTransitionTime), comparison, ...ofArgoCd };
}
