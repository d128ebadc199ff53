import { invalidAt } from '../model/fault.ts';
import type { After, Artifact, GitWriteBack, Placement, Rollout, Watch, WriteBack } from '../model/watch.ts';
import type { ListedArtifact } from './image-list.ts';
import type { Key, Layers } from './keys.ts';
import { selectionOf } from './selection.ts';

function rolloutOf(layers: Layers, after: After | undefined): Rollout {
  const [from, selector, soakMs = 0] = [
    layers.get('promote-from'),
    layers.get('promote-from-selector'),
    layers.get('soak'),
  ];
  const [size, count = 1] = [layers.get('approval'), layers.get('approval-count')];
  return {
    pause: layers.get('pause') ?? false,
    window: layers.get('window'),
    minAgeMs: layers.get('min-age'),
    cosignKey: layers.get('cosign-key'),
    rollbackMs: layers.get('rollback'),
    deadlineMs: layers.get('deadline') || undefined,
    promotion: from || selector || after ? { after, from: from ?? [], selector, soakMs } : undefined,
    approval: size && { size, count },
    maxStayMs: layers.get('max-stay'),
  };
}

function placementOf(layers: Layers): Placement {
  const imageValues = (tool: 'helm' | 'plugin'): Placement['helm'] => {
    const spec = layers.get(`${tool}.image-spec`);
    // A path for the whole reference overrides the other two, unless they are set for the image and it is not.
    const parts = Math.min(layers.rankOf(`${tool}.image-name`), layers.rankOf(`${tool}.image-tag`));
    if (spec && layers.rankOf(`${tool}.image-spec`) <= parts) return { spec };
    return { name: layers.get(`${tool}.image-name`), tag: layers.get(`${tool}.image-tag`) };
  };
  return {
    source: layers.get('source'),
    helm: imageValues('helm'),
    kustomize: { name: layers.get('kustomize.image-name') },
    plugin: { ...imageValues('plugin'), as: layers.get('plugin.as') ?? 'env' },
    carryParameters: layers.get('carry-parameters'),
  };
}

/** Patching the Application instead would pass over the review or the file that the setting asks for. */
function requireGit(layers: Layers, key: Key): void {
  if (layers.rankOf('write-back-method') < layers.rankOf(key)) return;
  throw invalidAt(layers.origins[key], 'This works only in git. Set write-back-method to "git".');
}

function writeBackOf(layers: Layers, ignoredTargets: readonly string[]): WriteBack {
  const method = layers.get('write-back-method');
  const [forge, labels = []] = [layers.get('pull-request'), layers.get('pull-request-labels')];
  const autoMerge = layers.get('auto-merge');
  const git: Omit<GitWriteBack, 'method'> = {
    target: layers.get('write-back-target'),
    repository: layers.get('git-repository'),
    ...layers.get('git-branch'),
    pullRequest: forge && { forge, labels, autoMerge },
  };

  if (method?.method === 'git') return { ...method, ...git };
  if (forge) requireGit(layers, 'pull-request');

  if (git.target && !ignoredTargets.includes(git.target.kind)) requireGit(layers, 'write-back-target');
  return { method: 'argocd' };
}

/** Fails with `invalid-settings`, naming where the wrong value stands. */
export function watchOf(
  listed: ListedArtifact,
  artifact: Artifact,
  layers: Layers,
  ignoredTargets: readonly string[],
  after?: After,
): Watch {
  const [repository, commitPattern] = [layers.get('source-repository'), layers.get('commit-from-tag')];
  return {
    alias: listed.alias,
    ...artifact,
    selection: selectionOf(listed, layers),
    rollout: rolloutOf(layers, after),
    placement: placementOf(layers),
    writeBack: writeBackOf(layers, ignoredTargets),
    builtFrom: repository || commitPattern ? { repository, commitPattern } : undefined,
    forceUpdate: layers.get('force-update') ?? false,
    pullSecret: layers.get('pull-secret'),
    pullSecretCluster: layers.get('pull-secret-cluster'),
  };
}
