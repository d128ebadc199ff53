import { stringify } from 'yaml';
import { applyPatchToYaml } from './yaml-patch.ts';
import { keyOf, type Application, type JsonPatch } from '../model/application.ts';
import type { FileEdit } from '../model/target.ts';

const CONTEXT_LINES = 2;
// A line beside the change may hold a password, and a dry run's output ends up in logs.
const MAYBE_SECRET =
  /^( .*?(?:value|string|password|secret|token|credential|key)\w*"?\s*[:=]\s*)(?!(?:true|false),?\s*$)\S.*/is;

export async function diffOfFiles(edits: readonly FileEdit[]): Promise<string> {
  const { structuredPatch } = await import('diff');
  const lines = edits.flatMap(({ path, before, after }) => {
    const { hunks } = structuredPatch(path, path, before ?? '', after, '', '', { context: CONTEXT_LINES });
    return [
      `--- ${before === undefined ? '/dev/null' : `a/${path}`}`,
      `+++ b/${path}`,
      ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines: changed }) => [
        `@@ -${oldLines ? oldStart : oldStart - 1},${oldLines} +${newStart},${newLines} @@`,
        ...changed.map((line) => line.replace(MAYBE_SECRET, '$1…')),
      ]),
    ];
  });
  return lines.map((line) => `${line}\n`).join('');
}

export function diffOfPatch({ metadata, spec }: Application, patch: JsonPatch): Promise<string> {
  const { name, namespace } = metadata;
  const kind = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
  const before = stringify(
    { ...kind, metadata: { name, namespace }, spec },
    { lineWidth: 0, aliasDuplicateObjects: false },
  );
  const after = applyPatchToYaml(
    before,
    metadata,
    patch.filter(({ op }) => op !== 'test'),
  );
  return diffOfFiles([{ path: keyOf(metadata), before, after }]);
}
