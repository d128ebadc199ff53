/** What the words after a version mean: `7.0.1-rc.1-debian-12-r5` has a prerelease, a flavour and a rebuild counter. */

/** A `flavour` is a CPU, a base image or a runtime that is known by name. A `word` may be one too. */
export type Role = 'flavour' | 'word' | 'counter' | 'prerelease' | 'commit';

export interface SuffixPart {
  text: string;
  role: Role;
}

const startingWith = (words: string): RegExp =>
  new RegExp(`^(?:${words.replaceAll(' ', '|')})(?![a-z])`, 'i');

const FLAVOUR = startingWith(
  [
    'amd arm armhf armel armv aarch x86 x64 i386 i686 ppc s390x riscv mips loong',
    'alpine debian ubuntu ubi rhel centos rocky rockylinux alma almalinux fedora oracle oraclelinux ol photon al amazonlinux',
    'azurelinux mariner wolfi busybox distroless chiseled scratch slim minimal full musl glibc uclibc linux',
    'windows windowsservercore nanoserver ltsc stretch buster bullseye bookworm trixie forky bionic focal jammy noble resolute',
    'jdk jre openjdk java temurin corretto amazoncorretto sapmachine semeru ibmjava zulu liberica graalvm py python pypy node php ruby perl dotnet fpm apache cli pg',
    'cuda cudnn cu rocm gpu cpu cpuv nvidia fips debug nonroot rootless unprivileged',
  ].join(' '),
);
const PRERELEASE = startingWith(
  'alpha beta rc pre preview dev snapshot nightly canary next main master develop pr ea sha git [abm](?=\\d)',
);
const COUNTER = /^(?:r|rev|ls|build|eksbuild|gke|k3s|rke2r|rancher|p|patch|hotfix|fix|u|update)(?:\.?\d+)*$/i;
const COMMIT = /^g?(?=.*\d)(?=.*[a-f])[\da-f]{7,40}$/;
// With the letters of a time, as in `2026-01-16T16-07-38Z`.
const NUMBER = /^\d[\d.]*(?:T\d+)?Z?$/;
const DATE = /^\d{6,}/;

function roleOf(text: string, previous: SuffixPart | undefined): Role {
  if (COMMIT.test(text)) return 'commit';
  if (!NUMBER.test(text)) {
    if (FLAVOUR.test(text)) return 'flavour';
    if (PRERELEASE.test(text)) return 'prerelease';
    return COUNTER.test(text) ? 'counter' : 'word';
  }
  if (!previous || previous.role === 'prerelease') return 'prerelease';
  // The 12 of `debian-12` belongs to its word, and the 2 of `alpine3.20-2` counts.
  return /\d/.test(previous.text) || DATE.test(text) || previous.role === 'commit'
    ? 'counter'
    : previous.role;
}

export function partsOfSuffix(suffix: string): SuffixPart[] {
  const parts: SuffixPart[] = [];
  for (const text of suffix.split(/[-_]/).filter(Boolean)) {
    const role = roleOf(text, parts.at(-1));
    // Semantic versioning counts after a dot: `staging.5`.
    const [, word, count] = (role === 'word' && /^([a-z]+)\.(\d[\da-z.]*)$/i.exec(text)) || [];
    if (word && count) parts.push({ text: word, role }, { text: count, role: 'counter' });
    else parts.push({ text, role });
  }
  return parts;
}

/** A known flavour may also be joined to a number or a time by `.` or `_`, as in `1.2.3_arm64` and `07-38Z.fips`. */
const withDashedFlavours = (tag: string): string =>
  tag.replaceAll(/(?<=\dZ?)[._]/g, (joint, at: number) => (FLAVOUR.test(tag.slice(at + 1)) ? '-' : joint));

/** Those after the first part with a digit, which is the version, the date or the build. */
export const partsAfterVersion = (tag: string): SuffixPart[] =>
  partsOfSuffix(/^\D*\d[^-]*-([^+]*)/.exec(withDashedFlavours(tag))?.[1] ?? '');

export const textOfParts = (parts: readonly SuffixPart[], ...roles: Role[]): string =>
  parts.flatMap(({ text, role }) => (roles.includes(role) ? text : [])).join('-');

const CHANNEL = /^(?:lts|latest|stable|current|mainline)$/;

/** The well-known flavour that a tag starts with, as in `arm64v8-4.0.1` and `lts-alpine3.19`. Beside other words it may be a branch's name. */
export function flavourBeforeVersion(tag: string): string {
  const texts = tag.split('-');
  const end = texts.findIndex((text) => /^v?\d/.test(text));
  const before = texts.slice(0, end < 0 ? undefined : end).filter((text) => !CHANNEL.test(text));
  return texts.length > 1 && before.every((text) => FLAVOUR.test(text)) ? before.join('-') : '';
}
