import { inRepository } from '../../edits/paths.ts';
import { isInGit, isRefOnly, sameRepository, sourceRefsOf, type SourceRef } from '../../edits/sources.ts';
import { fieldOf, listAt } from '../../edits/tree.ts';
import { resolveEntry } from '../../edits/value-files.ts';
import { revisionsOf, sourcesOf } from '../../live/application-status.ts';
import type { Application } from '../../model/application.ts';
import { unique } from '../../model/collections.ts';
import { withoutLogin } from '../../model/git-url.ts';
import { isCommitId, type Layout, type SourceCheckout } from '../../model/revision.ts';
import { lastDeployment } from '../chart/running.ts';

/** The git sources of an Application, and the commits that they run. */

const GENERATE_PATHS = 'argocd.argoproj.io/manifest-generate-paths';

/** The part of a pattern before its first wildcard. */
const fixedPart = (path: string): string => path.replace(/(?:^|\/)[^/]*[*?[{][^]*$/, '');

function layoutOf(app: Application, { source, kind }: SourceRef): Layout {
  const folder = isRefOnly(source) ? undefined : inRepository('', source.path ?? '');
  const listed = sourceRefsOf(app).flatMap(({ source: reader }) =>
    (listAt(reader, ['helm', 'valueFiles']) ?? []).map((entry) => {
      const file = resolveEntry(app, reader, fixedPart(String(entry)));
      return file?.source === source ? file.path : undefined;
    }),
  );
  const own = [
    ...(listAt(source, ['helm', 'fileParameters']) ?? []).map((entry) => fieldOf(entry, 'path')),
    ...(listAt(source, ['kustomize', 'components']) ?? []).map(String),
  ];
  // A plugin may read anything, and only this annotation tells what.
  const declared =
    kind === 'Plugin'
      ? (app.metadata.annotations?.[GENERATE_PATHS] ?? '').split(';').map((path) => fixedPart(path.trim()))
      : [];
  const paths = [...listed, ...[...own, ...declared].map((path) => path && inRepository(folder ?? '', path))];
  return {
    folder,
    paths: unique(paths.filter((path): path is string => !!path)).sort(),
    overrideFile: `${app.metadata.name}.yaml`,
    readsAll: kind === 'Plugin' || !!source.directory?.recurse,
  };
}

export function checkoutOfSource(app: Application, sourceRef: SourceRef): SourceCheckout {
  const { source, at } = sourceRef;
  const [deployment, index] = [lastDeployment(app), typeof at[2] === 'number' ? at[2] : 0];
  const then = sourcesOf(deployment)[index];
  const commit =
    !then || sameRepository(then.repoURL ?? '', source.repoURL) ? revisionsOf(deployment)[index] : undefined;
  return {
    url: withoutLogin(source.repoURL),
    layout: layoutOf(app, sourceRef),
    isHeld: isCommitId(String(source.targetRevision ?? '')),
    running: isCommitId(commit) ? { tag: commit } : undefined,
  };
}

export const checkoutsOf = (app: Application): SourceCheckout[] =>
  sourceRefsOf(app).flatMap((sourceRef) =>
    isInGit(sourceRef.source) && !app.spec.sourceHydrator ? checkoutOfSource(app, sourceRef) : [],
  );
