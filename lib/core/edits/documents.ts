import type { Change } from '../model/change.ts';
import { oncePer } from '../model/collections.ts';
import type { FileEdit, Files, PlannedEdit } from '../model/target.ts';
import { unlessInvalid } from './faults.ts';
import { mergeValues } from './merge-values.ts';
import { chargeFor } from './parse-budget.ts';
import { mainDocument, textOf, type YamlFile } from './yaml/file.ts';
import { parseYamlInTurn } from './yaml/parsed-files.ts';
import { stepFor } from './yaml/step.ts';

export interface Opened extends YamlFile {
  /** Undefined if there is no such file; it then reads as an empty one. */
  before: string | undefined;
}

/** For a text that was read from `files`. Fails with `invalid-target`, or past the batch's budget. */
export async function parseFrom(files: Files, path: string, before: string | undefined): Promise<Opened> {
  chargeFor(files, path, before ?? '');
  return { ...(await parseYamlInTurn(path, before ?? '')), before };
}

export async function openYaml(files: Files, path: string): Promise<Opened> {
  return parseFrom(files, path, await files.read(path));
}

/** The data of a file that only informs a reading: null if it is empty or missing, undefined if it is unreadable. */
export function peek(files: Files, path: string): Promise<unknown> {
  return openYaml(files, path).then((file) => mainDocument(file).data, unlessInvalid);
}

/** None if nothing changed. */
export function editsOf({ name, before, body }: Opened, edited: YamlFile): FileEdit[] {
  return edited.body === body ? [] : [{ path: name, before, after: textOf(edited) }];
}

/**
 * Like `editsOf`, but leaves the work to a draft, which parses a file once for the edits of many watches. Each path
 * starts with a document's index. Fails with `invalid-target` where that shows without a parse.
 */
export function plannedEdits(file: Opened, changes: Change[]): PlannedEdit[] {
  const isDue = changes.some((change) => stepFor(file, change).splices.length > 0);
  return isDue ? [{ path: file.name, before: file.before, changes }] : [];
}

const mergedDocuments = oncePer((documents: YamlFile['documents']) =>
  mergeValues(documents.map(({ data }) => data).toReversed()),
);

/** Helm lays each document of a values file over those before it. */
export const valuesOf = ({ documents }: YamlFile): unknown => mergedDocuments(documents);

/** Like `peek`, for a Helm values file. One that is missing is empty. */
export const peekValues = (files: Files, path: string): Promise<unknown> =>
  openYaml(files, path).then(valuesOf, unlessInvalid);
