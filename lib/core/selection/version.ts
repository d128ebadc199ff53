import SemVer from 'semver/classes/semver.js';

const VERSION = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-([\dA-Za-z.-]+))?(?:\+[\dA-Za-z.-]+)?$/;

/** Undefined for a prerelease that semantic versioning forbids, such as `01`. */
export function versionFromNumbers(
  [major = 0, minor = 0, patch = 0]: number[],
  prerelease?: string,
): SemVer | undefined {
  try {
    // The numbers are set afterwards, since the package refuses those as long as a timestamp in milliseconds.
    return Object.assign(new SemVer(prerelease ? `0.0.0-${prerelease}` : '0.0.0'), { major, minor, patch });
  } catch {
    return undefined;
  }
}

/** Reads a tag as Go's Masterminds/semver does: `v1`, `1.2` and `22.04` are versions too. */
export function parseTagVersion(tag: string): SemVer | undefined {
  const [matched, major, minor = 0, patch = 0, prerelease] = VERSION.exec(tag) ?? [];
  return matched ? versionFromNumbers([major, minor, patch].map(Number), prerelease) : undefined;
}

export function compareVersions(a: SemVer, b: SemVer): number {
  return a.compareMain(b) || a.comparePre(b);
}

const LEADING_NUMBERS = /^v?(\d{1,4})(?:\.(\d+)(?:\.(\d+))?|(?=(?:alpha|beta|rc|_)\d))/;

/** Also for a tag that only starts like a version, such as `17.0.9_9`, `4.0.1.929` or `3.13.0rc2`. */
export function leadingVersion(tag: string): SemVer | undefined {
  const [matched, major, minor = 0, patch = 0] = LEADING_NUMBERS.exec(tag) ?? [];
  return (
    parseTagVersion(tag) ?? (matched ? versionFromNumbers([major, minor, patch].map(Number)) : undefined)
  );
}
