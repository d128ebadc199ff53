import { posix } from 'node:path';
import { kindOf } from '../artifacts/index.ts';
import { inRepository } from '../edits/paths.ts';
import { isRefOnly, sourceRefsOf } from '../edits/sources.ts';
import type { Application } from '../model/application.ts';
import type { Watch } from '../model/watch.ts';

/**
 * Of the files that a failed reading opened, those that it would have written. Its fault may quote them, so they
 * must be permitted before it is shown.
 */
export function filesMeant(application: Application, watch: Watch, opened: readonly string[]): string[] {
  const { kind, path } = (watch.writeBack.method === 'git' && watch.writeBack.target) || {};
  if (!kindOf(watch).editor.isSetByValues || kind === 'yaml') return [...opened];
  const sourceRefs = sourceRefsOf(application);
  const named = sourceRefs.flatMap(
    ({ source }) => inRepository(inRepository('', source.path ?? '') ?? '', path ?? '') ?? [],
  );
  const isOverride = (file: string): boolean => posix.basename(file).startsWith('.argocd-source');
  const isUnder = (file: string): boolean =>
    named.some((one) => one === '' || `${file}/`.startsWith(`${one}/`));

  if (kind === 'override')
    return opened.filter((file) => posix.basename(file) === posix.basename(path ?? ''));
  if (kind === 'kustomization')
    return opened.filter(
      (file) =>
        named.includes(posix.dirname(file).replace(/^\.$/, '')) &&
        /^kustomization/i.test(posix.basename(file)),
    );
  const mayWriteOtherFiles = sourceRefs.some((ref) => ref.kind === 'Directory' || isRefOnly(ref.source));
  if (!kind && !mayWriteOtherFiles) return [];
  const candidates = opened.filter((file) => !isOverride(file) && posix.basename(file) !== 'Chart.yaml');
  return path && candidates.some(isUnder) ? candidates.filter(isUnder) : candidates;
}
