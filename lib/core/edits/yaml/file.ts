import { messageOf } from '../../model/fault.ts';
import { invalidTarget } from '../faults.ts';
import { composeNodes } from './compose.ts';
import { YamlNode } from './nodes.ts';
import { atOnce, type Sliced } from './slices.ts';
import { resolvedValue } from './values.ts';

/** Parsing takes about half a second and 15 MB of memory for each MiB. */
export const MAX_YAML_BYTES = 2 * 1024 * 1024;

const BYTE_ORDER_MARK = '\ufeff';

interface YamlDocument {
  root: YamlNode | null;
  data: unknown;
}

/** Parsed YAML or JSON. The nodes' ranges count in `body`. */
export interface YamlFile {
  /** For messages. */
  name: string;
  mark: string;
  body: string;
  documents: YamlDocument[];
}

export const textOf = ({ mark, body }: YamlFile): string => mark + body;

function* documentsOf(body: string): Sliced<YamlDocument[]> {
  // Go's parser also ends a line at a lone carriage return. Swapping that keeps every range.
  const { table, roots } = yield* composeNodes(body.replaceAll(/\r(?!\n)/g, '\n'));
  const documents: YamlDocument[] = [];
  for (const root of roots)
    documents.push({ root: table.nodeAt(root), data: yield* resolvedValue(table, root) });
  return documents;
}

/** Fails with `invalid-target`. */
export function* parsingYaml(name: string, text: string): Sliced<YamlFile> {
  const mark = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const body = text.slice(mark.length);
  try {
    if (Buffer.byteLength(body) > MAX_YAML_BYTES)
      throw new Error(`it is larger than the limit of ${MAX_YAML_BYTES / 1024 / 1024} MiB`);
    return { name, mark, body, documents: yield* documentsOf(body) };
  } catch (error) {
    throw invalidTarget(`${name} was left alone: ${messageOf(error)}. Mend the file.`);
  }
}

export const parseYaml = (name: string, text: string): YamlFile => atOnce(parsingYaml(name, text));

/** The document that Helm, Kustomize and Argo CD read in a file of settings: the first with any content. */
export function mainDocument({ documents }: YamlFile): { index: number; data: unknown } {
  const index = Math.max(
    documents.findIndex(({ data }) => data !== null),
    0,
  );
  return { index, data: documents[index]?.data ?? null };
}
