import type { Application, Source } from '../model/application.ts';
import type { Path } from '../model/change.ts';
import { normaliseGitUrl } from '../model/git-url.ts';
import { resolvePath } from './paths.ts';
import { formatPath, isMapping } from './tree.ts';

const KINDS = ['Helm', 'Kustomize', 'Plugin', 'Directory'] as const;
export type SourceKind = (typeof KINDS)[number];

/** One source of an Application, and where it stands in it. */
export interface SourceRef {
  source: Source;
  at: Path;
  /** `spec.sources[1]`. */
  label: string;
  /** Undefined while neither the source nor Argo CD has told. */
  kind: SourceKind | undefined;
}

/** The source's own block comes first, since the status may be older than it. */
function sourceRefOf(source: Source, at: Path, reported?: string): SourceRef {
  const blocks = KINDS.filter((kind) => source[kind.toLowerCase() as Lowercase<SourceKind>]);
  const known = KINDS.find((kind) => kind === reported);
  const own = known && blocks.includes(known) ? known : blocks[0];
  return { source, at, label: formatPath(at), kind: own ?? (source.chart ? 'Helm' : known) };
}

/** The sources that count: a dry source beats `sources`, which beats `source`. */
export function sourceRefsOf({ spec, status }: Application): SourceRef[] {
  const { source, sources, sourceHydrator } = spec;
  // The status of a hydrated Application describes the sync source, not this one.
  if (sourceHydrator?.drySource)
    return [sourceRefOf(sourceHydrator.drySource, ['spec', 'sourceHydrator', 'drySource'])];
  if (Array.isArray(sources) && sources.length > 0) {
    const types = status?.sourceTypes?.length === sources.length ? status.sourceTypes : [];
    return sources.flatMap((item, index) =>
      isMapping(item) ? sourceRefOf(item, ['spec', 'sources', index], types[index]) : [],
    );
  }
  return source ? [sourceRefOf(source, ['spec', 'source'], status?.sourceType)] : [];
}

export const isRefOnly = ({ ref, path, chart }: Source): boolean => !!ref && !path && !chart;

export const isInGit = ({ repoURL, chart }: Source): boolean =>
  !!repoURL && !chart && !/^oci:/i.test(repoURL);

export const directoryOf = (source: Source): string =>
  isInGit(source) ? resolvePath('', source.path ?? '') : '';

/** Undefined: the remote's default branch. */
export function branchOf(revision: string | undefined): string | undefined {
  const name = String(revision ?? '').replace(/^refs\/heads\//, '');
  return name === '' || name === 'HEAD' ? undefined : name;
}

export const sameRepository = (a: string, b: string): boolean => normaliseGitUrl(a) === normaliseGitUrl(b);

export function sameCheckout(a: Source, b: Source): boolean {
  const sameBranch = branchOf(a.targetRevision) === branchOf(b.targetRevision);
  return isInGit(a) && isInGit(b) && sameBranch && sameRepository(a.repoURL, b.repoURL);
}
