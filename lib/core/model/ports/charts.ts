import type { ChartLocation } from '../chart.ts';
import type { Files } from '../target.ts';
import type { GitLogin } from './git.ts';
import type { RegistryLogin, Repository } from './registry.ts';

/** A packaged chart, as an Application or a Chart.yaml names it. */
export interface ChartAddress extends ChartLocation {
  /** A version or a range. In a registry it may be any tag, or a digest. */
  version: string;
}

/** What Argo CD's secrets say of a chart repository. */
export interface ChartLogin extends Pick<GitLogin, 'id' | 'source' | 'fields' | 'ca'> {
  /** An operator's secret names the repository, which vouches for its address as an entry of `registries` does. */
  isDeclared: boolean;
  /** The repository's URL, if it was asked for by its name. */
  aliasOf?: string;
}

export const NO_CHART_LOGIN: ChartLogin = {
  id: 'anonymous',
  source: 'anonymous',
  fields: {},
  isDeclared: false,
};

export interface ChartLogins {
  repository: ChartLogin;
  /** For a registry that Argo CD has no password for: the logins that an image there would be read with. */
  withRegistryLogin<T>(repository: string, use: (login: RegistryLogin) => Promise<T>): Promise<T>;
}

/** One repository under one login. It reads its index at most once. Its faults are those of a registry. */
export interface ChartRepository {
  /** In no order, without those that an index marks as removed. */
  versions(name: string | undefined): Promise<string[]>;
  /** The files of one exact version, from the chart's own folder. */
  fetch(name: string | undefined, version: string): Promise<Files>;
}

/** One version in an index. */
export interface ListedChart {
  version: string;
  /** Of its archive. Where the index gives none, it is made from the name and the version. */
  digest: string;
  createdAt?: number;
  isDeprecated?: true;
}

/** The header and its value, with which a server is asked whether an index has changed. */
export type IndexValidator = [header: string, value: string];

export interface ChartIndex {
  /** Absent if the server gave none that can be trusted. */
  validator?: IndexValidator;
  /** In no order, without those that are marked as removed. Only this chart is parsed. */
  versionsOf(name: string): ListedChart[];
}

export interface UnpackedFiles extends Files {
  /** The archive's size when it is unpacked. */
  bytes: number;
}

export interface Charts {
  open(url: string, logins: ChartLogins): ChartRepository;
  /** Undefined if the index still is as the validator says. */
  readIndex(url: string, login: ChartLogin, validator?: IndexValidator): Promise<ChartIndex | undefined>;
  /** A chart in a registry, whose tags are spelled as versions. `secret` tells how to connect. */
  openRegistry(repository: string, secret: ChartLogin, login: RegistryLogin): Repository;
  /** The files of an archive that lies in git. Fails with `invalid-target`. */
  unpack(archive: Buffer): Promise<UnpackedFiles>;
}
