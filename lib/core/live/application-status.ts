import { isDeepStrictEqual } from 'node:util';
import type { Application, OperationState, Revisions, Source } from '../model/application.ts';
import { normaliseGitUrl, withoutLogin } from '../model/git-url.ts';
import { parseImage, repositoryOf, type Naming, type Version } from '../model/image.ts';
import type { Comparison, RolloutStatus, SyncOperation } from '../model/live.ts';
import { excerpt } from '../model/words.ts';

/** Reads what an Application's status says of one watch. */

/** Argo CD's words go in messages and in the ledger, and may quote a login. */
export function redactStatus(app: Application, redact: (text: string) => string): Application {
  const { conditions, operationState } = app.status ?? {};
  const isFailing = !!conditions?.length || (!!operationState && operationState.phase !== 'Succeeded');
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
    },
  };
}

const ERRORS = new Set(['ComparisonError', 'InvalidSpecError']);
// Argo CD words a repo server or a git host that is down as it does a broken chart. Only the text tells them apart.
const OUTAGE = /code = (Unavailable|DeadlineExceeded)|failed to list refs|dial tcp|i\/o timeout/;
const PHASES: Record<string, SyncOperation['phase']> = {
  Succeeded: 'succeeded',
  Failed: 'failed',
  Error: 'failed',
};

const timeOf = (text: string | undefined): number | undefined => Date.parse(text ?? '') || undefined;

/** `images` are those of an Application's pods. */
export function runningVersions(
  images: readonly string[] | undefined,
  repository: string,
  naming: Naming,
): Version[] {
  return (images ?? []).flatMap((text) => {
    const image = parseImage(text);
    if (!image || repositoryOf(image.name, naming) !== repository) return [];
    return [image.tag || image.digest ? { tag: image.tag, digest: image.digest } : { tag: 'latest' }];
  });
}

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

function revisionIn({ spec, status }: Application, url: string): string | undefined {
  const revisions = revisionsOf(status?.sync);
  const isWritten = ({ repoURL }: Source): boolean =>
    normaliseGitUrl(withoutLogin(repoURL ?? '')) === normaliseGitUrl(withoutLogin(url));
  if (!spec.sourceHydrator) return revisions[sourcesOf(spec).findIndex(isWritten)];
  const { drySHA, hydratedSHA } = status?.sourceHydrator?.lastSuccessfulOperation ?? {};
  return hydratedSHA === revisions[0] ? drySHA : undefined;
}

function operationOf(state: OperationState | undefined, { status }: Application): SyncOperation | undefined {
  const startedAt = timeOf(state?.startedAt);
  if (!state || !startedAt || state.operation?.sync?.dryRun) return undefined;
  return {
    phase: PHASES[state.phase ?? ''] ?? 'running',
    startedAt,
    finishedAt: timeOf(state.finishedAt),
    message: state.phase === 'Succeeded' ? '' : excerpt(state.message ?? ''),
    isLatest:
      isDeepStrictEqual(revisionsOf(state.syncResult), revisionsOf(status?.sync)) &&
      sameSources(sourcesOf(state.syncResult), sourcesOf(status?.sync?.comparedTo)),
    isPartial: !!state.operation?.sync?.resources?.length,
  };
}

function errorOf({ status }: Application): Comparison['error'] {
  const { message = '', lastTransitionTime } =
    status?.conditions?.find(({ type }) => ERRORS.has(type ?? '')) ?? {};
  if (!message) return undefined;
  return { message: excerpt(message), at: timeOf(lastTransitionTime) ?? 0, isOutage: OUTAGE.test(message) };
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
  const operation = operationOf(status?.operationState, app);
  return {
    // A sync that was asked for and has not begun is about to change what runs.
    isSynced: status?.sync?.status === 'Synced' && (!requested || operation?.phase === 'running'),
    // A hydrated Application is compared with what the hydrator wrote, not with its dry source.
    coversSpec: !!spec.sourceHydrator || sameSources(sourcesOf(spec), sourcesOf(comparedTo)),
    reconciledAt,
    revision: url === undefined || specVersions ? undefined : revisionIn(app, url),
    specVersions,
    mayBypassSpec,
    error: errorOf(app),
    operation,
    hasCronJob: !!status?.resources?.some(({ kind }) => kind === 'CronJob'),
  };
}

export function rolloutStatusOf(app: Application, running: Version[], git: GitWrite = {}): RolloutStatus {
  const { status: health, lastTransitionTime } = app.status?.health ?? {};
  return { running, health, healthSince: timeOf(lastTransitionTime), comparison: comparisonOf(app, git) };
}
