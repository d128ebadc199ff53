import { ambiguous, likelySources } from '../../edits/choose-source.ts';
import { noTarget, unlessInvalid } from '../../edits/faults.ts';
import {
  directoryOf,
  isInGit,
  isRefOnly,
  sameRepository,
  type SourceKind,
  type SourceRef,
} from '../../edits/sources.ts';
import { applicationTarget } from '../../edits/targets/application.ts';
import { helmValues } from '../../edits/targets/helm-values.ts';
import { kustomization } from '../../edits/targets/kustomization.ts';
import { manifests } from '../../edits/targets/manifests.ts';
import { overrideFiles } from '../../edits/targets/override-files.ts';
import { override } from '../../edits/targets/override.ts';
import { checkoutOf, deferredTarget, type TargetFor } from '../../edits/targets/target.ts';
import { KUSTOMIZATION_NAMES } from '../../edits/tools/kustomize-images.ts';
import type { TrackedInGit } from '../../edits/tracked.ts';
import { listedValueFile } from '../../edits/value-files.ts';
import { Fault } from '../../model/fault.ts';
import type { Files, GitTarget } from '../../model/target.ts';
import type { GitWriteBack } from '../../model/watch.ts';

/** Those of an image that belong to one of its sources. */
const TARGETS: Partial<Record<NonNullable<GitWriteBack['target']>['kind'], TargetFor>> = {
  helmvalues: helmValues,
  kustomization,
  manifests,
  override,
  application: applicationTarget,
};

/** As Argo CD tells it. */
async function kindByFiles(files: Files, { source }: SourceRef): Promise<SourceKind> {
  const names = ((await files.list(directoryOf(source))) ?? []).map(({ name }) => name);
  if (names.includes('Chart.yaml')) return 'Helm';
  return names.some((name) => KUSTOMIZATION_NAMES.includes(name)) ? 'Kustomize' : 'Directory';
}

const defaultTarget: TargetFor = (tracked, sourceRef) => {
  if (!isInGit(sourceRef.source) || isRefOnly(sourceRef.source)) {
    if (listedValueFile(tracked, sourceRef, undefined)) return helmValues(tracked, sourceRef);
    throw noTarget(
      'Argo CD reads no override file for a packaged chart or a ref source. Set "write-back-target: helmvalues:/PATH" or "application:/PATH", and git-repository.',
    );
  }
  if (sourceRef.kind) return (sourceRef.kind === 'Directory' ? manifests : override)(tracked, sourceRef);
  return deferredTarget(
    { ...checkoutOf(tracked, sourceRef.source), ownFile: overrideFiles(tracked, sourceRef).own },
    async (files) => defaultTarget(tracked, { ...sourceRef, kind: await kindByFiles(files, sourceRef) }),
  );
};

function writableTargets(
  tracked: TrackedInGit,
  sourceRefs: readonly SourceRef[],
  targetFor: TargetFor,
): GitTarget[] {
  return sourceRefs.flatMap((sourceRef) => {
    try {
      return [targetFor(tracked, sourceRef)];
    } catch (error) {
      if (error instanceof Fault && error.reason === 'no-target') return [];
      throw error;
    }
  });
}

/** The one target that names the image. Another that refuses it, as one that sets another image does, does not count. */
async function chosenByFiles(files: Files, targets: GitTarget[]): Promise<GitTarget | undefined> {
  const readings = await Promise.all(targets.map((target) => target.read(files).catch(unlessInvalid)));
  const places = readings.map((reading) => reading?.places.join());
  // They set one place; or all refuse, and then the first tells why.
  if (places.every((place) => place !== '' && place === places[0])) return targets[0];
  const naming = targets.filter((_, index) => readings[index]?.named);
  return naming.length === 1 ? naming[0] : undefined;
}

/** Where the Application leaves several sources in doubt, and they share a branch, the files may tell. */
export function locateImageInGit(tracked: TrackedInGit): GitTarget {
  const { target } = tracked.git;

  const targetFor = (target && TARGETS[target.kind]) ?? defaultTarget;
  const sourceRefs = likelySources(tracked);
  const targets =
    sourceRefs.length > 1 && target?.kind !== 'application'
      ? writableTargets(tracked, sourceRefs, targetFor)
      : [];
  const [first = targetFor(tracked, sourceRefs[0]), ...others] = targets;
  if (others.length === 0) return first;
  const named = targets.find(({ branch }) => branch !== undefined) ?? first;
  const isApart = ({ url, branch = named.branch }: GitTarget): boolean =>
    branch !== named.branch || !sameRepository(url, named.url);
  if (targets.some(isApart)) throw ambiguous(tracked, sourceRefs);
  return deferredTarget({ ...named, ownFile: undefined }, async (files) => {
    // Only the server knows whether `HEAD` is the branch that the others name.
    const isMixed = targets.some(({ branch }) => branch !== named.branch);
    if (isMixed && (await tracked.reader?.defaultBranch(named.url)) !== named.branch)
      throw ambiguous(tracked, sourceRefs);
    const chosen = await chosenByFiles(files, targets);
    if (!chosen) throw ambiguous(tracked, sourceRefs);
    return chosen;
  });
}
