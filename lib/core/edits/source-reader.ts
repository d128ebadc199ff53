import type { Source } from '../model/application.ts';
import { isRecord } from '../model/collections.ts';
import type { ChartAddress, UnpackedFiles } from '../model/ports/charts.ts';
import type { Files } from '../model/target.ts';
import { isInGit, sameCheckout } from './sources.ts';
import type { Tracked } from './tracked.ts';

/** What could not be read, and why, in a whole sentence. */
export interface Unread {
  unread: string;
  /** It may be readable at another try. */
  isPassing?: boolean;
  /** Of its host's refusal. */
  status?: number;
}

/** What to take from some files. Its result is JSON and is cached under `key`, so it must hold no secret. */
export interface Extraction<T> {
  /** Absent: nothing is cached. */
  key?: unknown;
  from(files: Files): Promise<T>;
}

/** Reads what an Application renders from, beyond the branch that is written to. */
export interface SourceReader {
  /** From the repository of a git source, at its `targetRevision`. */
  fromGit<T>(source: Source, extraction: Extraction<T>): Promise<T | Unread>;
  /** From a packaged chart, whose root is the chart's own folder. */
  fromChart<T>(chart: ChartAddress, extraction: Extraction<T>): Promise<T | Unread>;
  /** The files of a chart's archive. Fails with `invalid-target`. */
  unpack(archive: Buffer): Promise<UnpackedFiles>;
  defaultBranch(url: string): Promise<string | Unread>;
}

/** The branch that is written to, and the source whose files it holds. */
export interface OpenBranch {
  source: Source;
  files: Files;
  /** The values file that is written to. */
  written?: string;
}

export const isUnread = (result: unknown): result is Unread => isRecord(result) && 'unread' in result;

const NO_READER: Unread = { unread: 'Only the Application and its target were read.' };

/** A native OCI source has the chart's name in its URL, and Argo CD ignores its `chart`. */
function addressOf({ repoURL: url, chart, targetRevision }: Source): ChartAddress {
  return { url, name: /^oci:/i.test(url) ? undefined : chart, version: String(targetRevision ?? '') };
}

export async function extractFromChart<T>(
  { reader }: Tracked,
  chart: ChartAddress,
  extraction: Extraction<T>,
): Promise<T | Unread> {
  return reader ? reader.fromChart(chart, extraction) : NO_READER;
}

/** From the open branch if that is the source's, and else from the source's own repository or package. */
export async function extractFromSource<T>(
  tracked: Tracked,
  source: Source,
  branch: OpenBranch | undefined,
  extraction: Extraction<T>,
): Promise<T | Unread> {
  if (!source.repoURL) return { unread: 'The source has no repoURL.' };
  if (!isInGit(source)) return extractFromChart(tracked, addressOf(source), extraction);
  if (branch && sameCheckout(source, branch.source)) return extraction.from(branch.files);
  return tracked.reader ? tracked.reader.fromGit(source, extraction) : NO_READER;
}
