import { ambiguous, candidateSources } from '../../edits/choose-source.ts';
import { noTarget } from '../../edits/faults.ts';
import { inRepository } from '../../edits/paths.ts';
import { isInGit, sameRepository, sourceRefsOf, type SourceRef } from '../../edits/sources.ts';
import type { EditableReading, Tracked } from '../../edits/tracked.ts';
import { invalidSettings } from '../../model/fault.ts';
import { isCommitId, type SourceCheckout } from '../../model/revision.ts';
import { routeOf, type Sibling, type Watch } from '../../model/watch.ts';

/** The source whose `targetRevision` is promoted, and the layouts in which that cannot work. */

const LAYOUT_ADVICE =
  'Patch the Application with write-back-method "argocd", or commit to its manifest with write-back-target "application:PATH" or "yaml:PATH#KEY".';

/** Fails with `no-target`, `source-ambiguous` or `invalid-settings`. */
export function revisionSource(tracked: Tracked): SourceRef {
  if (tracked.app.spec.sourceHydrator)
    throw invalidSettings(
      'promote-revision cannot tell what a hydrated Application runs. Remove it, or give the Application a plain source.',
    );
  const inGit = (refs: SourceRef[]): SourceRef[] => refs.filter(({ source }) => isInGit(source));
  const [all, wanted] = [inGit(sourceRefsOf(tracked.app)), tracked.watch.placement.source];
  const byRef = all.filter(({ source }) => wanted && [source.ref, source.name].includes(wanted));
  const [own, ...others] = byRef.length > 0 ? byRef : inGit(candidateSources(tracked));
  if (!own)
    throw noTarget(
      'promote-revision needs a source in git, and the Application has none. For a packaged chart, use chart-list.',
    );
  const twin = all.find(
    ({ source }) =>
      source !== own.source &&
      sameRepository(source.repoURL, own.source.repoURL) &&
      (source.ref ?? own.source.ref),
  );
  if (twin && tracked.watch.rollout.promotion)
    throw invalidSettings(
      `${own.label} and ${twin.label} are of one repository, and Argo CD needs them at one commit, so promote-revision cannot hold one of them. Use a single source, which can name its values files by a path from the root, such as "/envs/production.yaml".`,
    );
  if (
    others.every(
      ({ source }) => sameRepository(source.repoURL, own.source.repoURL) && !tracked.watch.rollout.promotion,
    )
  )
    return own;
  throw ambiguous(tracked, [own, ...others]);
}

function isInCheckout({ writeBack }: Sibling, { url, layout: { folder, paths } }: SourceCheckout): boolean {
  if (writeBack.method !== 'git' || !sameRepository(writeBack.repository ?? url, url)) return false;
  const { kind, path = '' } = writeBack.target ?? {};
  if (kind !== 'yaml') return kind !== 'application';
  const file = inRepository('', path) ?? '';
  return [...paths, ...(folder ? [folder] : [])].some(
    (read) => `${file}/`.startsWith(`${read}/`) || read === inRepository(folder ?? '', path),
  );
}

/** Fails with `invalid-settings`. */
export function checkLayout(watch: Watch, checkout: SourceCheckout): void {
  const { siblings = [] } = watch;
  const inside = [...siblings, { ...watch, isPromoted: true }].find((one) => isInCheckout(one, checkout));
  if (inside)
    throw invalidSettings(
      `${inside.alias} is written to a file of the source that promote-revision holds at one commit, so Argo CD would never read it. ${LAYOUT_ADVICE}`,
    );
  const apart = siblings.find((one) => one.isPromoted && routeOf(one) !== routeOf(watch));
  if (apart)
    throw invalidSettings(
      `${apart.alias} and the revision cannot go in one patch or commit. Give them the same write-back method, repository and branch.`,
    );
}

/** A source that is not held yet sets no version. */
export function inspectRevision(_tracked: Tracked, { source, at, label }: SourceRef): EditableReading {
  const [origin, written] = [`${label}.targetRevision`, String(source.targetRevision ?? '').toLowerCase()];
  return {
    versions: isCommitId(written) ? [{ tag: written }] : [],
    named: true,
    origin,
    places: [origin],
    keys: [],
    changes: ({ tag }) => (tag === written ? [] : [{ path: [...at, 'targetRevision'], value: tag }]),
  };
}
