import { peekValues } from '../../../edits/documents.ts';
import { isUnread, type Extraction, type SourceReader, type Unread } from '../../../edits/source-reader.ts';
import { formatValuePath, startsWith } from '../../../edits/tree.ts';
import { fingerprint, once, unique } from '../../../model/collections.ts';
import type { VersionReview } from '../../../model/decision.ts';
import { Fault } from '../../../model/fault.ts';
import type { Files } from '../../../model/target.ts';
import { excerpt, plural } from '../../../model/words.ts';
import { rangeTest } from '../../../selection/constraint.ts';
import { declaredAmong, droppedAmong, leafPaths, misshapenAmong } from './dropped-values.ts';
import { layered, plainValues, type HelmValues } from './helm-values.ts';
import { changesIn, notesBetween, summariseChart, versionsBetween, type ChartSummary } from './notes.ts';
import { readParts } from './parts.ts';
import { checkSchemas } from './schema.ts';
import { readSetValues, type ChartUse, type SetValues } from './set-values.ts';

/** Compares two versions of a chart under the values that one Application sets. */

const MAX_FINDINGS = 20;
const MAX_NOTES = 60;
// Each is a download, once.
const VERSIONS_READ = 30;

export interface ReviewAccess {
  /** Keeps what it finds in a chart, by the chart's version and the extraction's key. */
  reader: SourceReader;
  /** Such as `v1.31.2-eks-1`. Undefined if the destination cannot be asked. */
  clusterVersion(): Promise<string | undefined>;
}

/** What the old chart makes of the values. It holds paths, and no value. */
interface Baseline {
  declared: string[][];
  violations: string[];
}

async function withPackaged(files: Files, { values, packaged }: SetValues): Promise<HelmValues> {
  const beneath = await Promise.all(packaged.map((path) => peekValues(files, path).then(plainValues)));
  return layered([...beneath, values]);
}

const baselineOf = (set: SetValues): Extraction<Baseline> => ({
  key: ['baseline', fingerprint(set)],
  async from(files) {
    const parts = await readParts(files);
    const declared = declaredAmong(parts, set.values).filter(
      (path) => !set.readByParent?.some((one) => startsWith(one, path)),
    );
    return {
      declared,
      violations: [
        ...misshapenAmong(parts, set.values),
        ...(set.skipsSchema ? [] : (await checkSchemas(parts, await withPackaged(files, set))).violations),
      ],
    };
  },
});

/** What the old schema refuses too is no finding: Argo CD renders that, so it has values which we do not see. */
const findingsAgainst = (set: SetValues, baseline: Baseline): Extraction<VersionReview> => ({
  key: ['findings', fingerprint(set, baseline)],
  async from(files) {
    const parts = await readParts(files);
    const dropped = droppedAmong(parts, baseline.declared, set.values);
    const { violations = [], unchecked = [] } = set.skipsSchema
      ? {}
      : await checkSchemas(parts, await withPackaged(files, set));
    const findings = [
      ...dropped.map((path) => `it no longer has or reads the value ${excerpt(formatValuePath(path), 120)}`),
      ...[...misshapenAmong(parts, set.values), ...violations].filter(
        (violation) => !baseline.violations.includes(violation),
      ),
    ];
    const others =
      findings.length > MAX_FINDINGS ? [`it has ${findings.length - MAX_FINDINGS} more findings`] : [];
    return { findings: [...findings.slice(0, MAX_FINDINGS), ...others], notes: unchecked };
  },
});

const SUMMARY: Extraction<ChartSummary> = { key: ['summary'], from: summariseChart };

const CHANGES: Extraction<string[]> = { key: ['changes'], from: changesIn };

/** Argo CD gives Helm the version without a vendor's suffix. */
function kubeVersionReview(range: string, told: string | undefined): VersionReview {
  const version = /\d+\.\d+(?:\.\d+)?/.exec(told ?? '')?.[0];
  if (!version)
    return {
      findings: [],
      notes: [`It needs Kubernetes ${range}, and the version of the destination is not known.`],
    };
  try {
    return {
      findings: rangeTest(range)(version)
        ? []
        : [`it needs Kubernetes ${range}, and the destination has ${version}`],
      notes: [],
    };
  } catch {
    return { findings: [`its kubeVersion "${range}" is no range, so Helm refuses it`], notes: [] };
  }
}

export class ChartReview {
  readonly #use: ChartUse;
  readonly #access: ReviewAccess;
  readonly #set: () => ReturnType<typeof readSetValues>;

  constructor(use: ChartUse, access: ReviewAccess) {
    [this.#use, this.#access] = [use, access];
    this.#set = once(() => readSetValues(use, access.reader));
  }

  /** Fails with `chart-unchecked` on an outage that could hide a dropped value. What can never be read is a note. */
  async findings(from: string | undefined, to: string): Promise<VersionReview> {
    const [{ releases, unread: unreadValues }, summary] = await Promise.all([
      this.#set(),
      this.#read(to, SUMMARY),
    ]);
    const unread = [...unreadValues];
    // A refusal may be over in a minute. Only the old version can be gone for good.
    const known = <T>(read: T | Unread, mayBeGone = false): T | undefined => {
      if (!isUnread(read)) return read;
      const isRefused = !!read.status && !(mayBeGone && [404, 410].includes(read.status));
      return void unread.push(isRefused ? { ...read, isPassing: true } : read);
    };
    const range = known(summary)?.kubeVersion;
    const reviews = await Promise.all(
      (isUnread(summary) ? [] : releases).map(async (set) => {
        const baseline =
          from === undefined ? undefined : known(await this.#read(from, baselineOf(set)), true);
        return [
          known(await this.#read(to, findingsAgainst(set, baseline ?? { declared: [], violations: [] }))) ??
            [],
          range ? kubeVersionReview(range, set.kubeVersion ?? (await this.#access.clusterVersion())) : [],
        ].flat();
      }),
    );
    const outage = unread.find(({ isPassing }) => isPassing);
    const mayHideValue =
      unreadValues.some(({ isPassing }) => isPassing) ||
      releases.some(({ values }) => leafPaths(values).length > 0);
    if (outage && mayHideValue)
      throw new Fault(
        'chart-unchecked',
        `${to} could not be checked against the Application's values. ${outage.unread}`,
        { retryable: true },
      );
    return {
      findings: unique(reviews.flat().flatMap(({ findings }) => findings)),
      notes: unique([
        ...unread.map((one) => `It was not checked in full. ${one.unread}`),
        ...reviews.flat().flatMap(({ notes }) => notes),
      ]),
    };
  }

  /** What cannot be read is left out. */
  async notes(from: string | undefined, to: string, listed: readonly string[]): Promise<string[]> {
    const versions = versionsBetween(listed, from, to);
    const known = async <T>(
      version: string | undefined,
      extraction: Extraction<T>,
    ): Promise<T | undefined> => {
      const read = version === undefined ? undefined : await this.#read(version, extraction);
      return isUnread(read) ? undefined : read;
    };
    const [old, next, changes] = await Promise.all([
      known(from, SUMMARY),
      known(to, SUMMARY),
      Promise.all(versions.slice(0, VERSIONS_READ).map((version) => known(version, CHANGES))),
    ]);
    const notes = [
      ...(next ? notesBetween(old, next) : []),
      ...changes.flatMap((some = [], index) => some.map((change) => `${versions[index]}: ${change}`)),
    ];
    const isCut = notes.length > MAX_NOTES || versions.length > VERSIONS_READ;
    return [
      ...notes.slice(0, MAX_NOTES),
      ...(isCut ? [`These are the latest notes of ${plural(versions.length, 'version')}.`] : []),
    ];
  }

  #read<T>(version: string, extraction: Extraction<T>): Promise<T | Unread> {
    return this.#access.reader.fromChart({ ...this.#use.chart, version }, extraction);
  }
}
