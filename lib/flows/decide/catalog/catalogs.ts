import { kindOf } from '../../../core/artifacts/index.ts';
import { noTarget } from '../../../core/edits/faults.ts';
import {
  chartPath,
  chartVersionOfTag,
  isIndexUrl,
  registryRepositoryOf,
  type ChartLocation,
} from '../../../core/model/chart.ts';
import { fingerprint, remember } from '../../../core/model/collections.ts';
import type { Access, LoginRequest } from '../../../core/model/ports/access.ts';
import type { Catalog } from '../../../core/model/ports/catalog.ts';
import { NO_CHART_LOGIN, type ChartLogin } from '../../../core/model/ports/charts.ts';
import type { RegistryLogin } from '../../../core/model/ports/registry.ts';
import type { Artifact } from '../../../core/model/watch.ts';
import { parseTagVersion } from '../../../core/selection/version.ts';
import type { Context } from '../../context.ts';
import { openCatalog, type CatalogOptions, type OpenCatalog } from './catalog.ts';
import { IndexListings, openIndexCatalog } from './chart-index.ts';

/** What to list, and for whom. */
export interface CatalogRequest extends Omit<LoginRequest, 'repository'> {
  artifact: Artifact;
  /** For a kind whose versions are what the watch's upstreams ran, with an id of the watch. */
  ofUpstreams?: { id: string; open(): Catalog };
}

/** `id` is equal for equal catalogs. */
type Use<T> = (catalog: Catalog, id: string) => Promise<T>;

/** The catalogs of one batch: each repository is read once per login. */
export class Catalogs {
  readonly #context: Context;
  readonly #now: number;
  readonly #isWriting: boolean;
  readonly #byRepository = new Map<string, Map<string, OpenCatalog>>();
  readonly #indexes = new Map<string, IndexListings>();

  constructor(context: Context, now: number, isWriting = false) {
    this.#isWriting = isWriting;
    this.#context = context;
    this.#now = now;
  }

  /** Calls `use` with each login in turn until one may read the repository. `source` says which one did. */
  read<T>(access: Access, request: CatalogRequest, use: Use<T>): Promise<{ value: T; source: string }> {
    const { artifact, ofUpstreams, ...reader } = request;
    return kindOf(artifact).catalog.read(artifact, {
      async upstreams() {
        if (!ofUpstreams)
          throw noTarget('A revision is known only through its Application, which cannot be read from here.');
        return { value: await use(ofUpstreams.open(), ofUpstreams.id), source: 'git' };
      },
      chartRepository: (chart) => this.#readChart(access, reader, chart, use),
      registry: (repository) =>
        access.withRegistryLogin({ ...reader, repository }, (login) =>
          // With its secret, so that a token renewed after a refusal does not get the old one's answer.
          this.#use(repository, login, use, () => {
            const remote = this.#context.registries.open(repository, login);
            return this.#open({ repository, remote, login, access, wanted: 'image' });
          }),
        ),
    });
  }

  /** Whether the registry has told this batch that it lacks the tag. */
  missed(repository: string, tag: string): boolean {
    return [...(this.#byRepository.get(repository)?.values() ?? [])].some((catalog) => catalog.missed(tag));
  }

  #open(options: Omit<CatalogOptions, 'now' | 'isWriting'>): OpenCatalog {
    return openCatalog(this.#context, { ...options, now: this.#now, isWriting: this.#isWriting });
  }

  #use<T>(repository: string, reader: unknown, use: Use<T>, open: () => OpenCatalog): Promise<T> {
    const id = fingerprint(repository, reader);
    const byReader = remember(this.#byRepository, repository, () => new Map<string, OpenCatalog>());
    return use(remember(byReader, id, open), id);
  }

  /** Argo CD's own secret comes first. Without a password there, the logins are those of an image on that host. */
  async #readChart<T>(
    access: Access,
    request: Omit<LoginRequest, 'repository'>,
    written: ChartLocation,
    use: Use<T>,
  ): Promise<{ value: T; source: string }> {
    // An operator who asks vouches for the address.
    const secret = request.app
      ? await access.chartLogin(request.app, written.url)
      : { ...NO_CHART_LOGIN, isDeclared: isIndexUrl(written.url) };
    const chart = { ...written, url: secret.aliasOf ?? written.url };
    const isIndex = isIndexUrl(chart.url);
    const repository = isIndex ? chartPath(chart) : registryRepositoryOf(chart);
    const withLogin = (login: RegistryLogin): Promise<T> =>
      this.#use(repository, [chart.url, secret.id, login], use, () =>
        isIndex
          ? this.#openIndex(chart, secret, login)
          : this.#openRegistry(access, repository, secret, login),
      );

    const {
      id,
      source,
      fields: { username, password },
    } = secret;
    if (password && !request.pullSecret)
      return { value: await withLogin({ id, username, password }), source };
    return access.withRegistryLogin({ ...request, repository }, withLogin);
  }

  #openIndex(
    chart: ChartLocation,
    secret: ChartLogin,
    { id, username, password }: RegistryLogin,
  ): OpenCatalog {
    const login = {
      ...secret,
      id: fingerprint(secret.id, id),
      fields: { ...secret.fields, username, password },
    };
    const url = chart.url.replace(/\/$/, '');
    const index = remember(
      this.#indexes,
      fingerprint(url, login),
      () => new IndexListings(this.#context, url, login),
    );
    return openIndexCatalog(
      this.#context,
      chartPath(chart),
      () => index.versionsOf(chart.name ?? ''),
      this.#now,
    );
  }

  #openRegistry(access: Access, repository: string, secret: ChartLogin, login: RegistryLogin): OpenCatalog {
    const remote = this.#context.charts.openRegistry(repository, secret, login);
    const catalog = this.#open({ repository, remote, login, access, wanted: 'chart' });
    return {
      ...catalog,
      holdsCharts: true,
      async whyOtherKind(tag, running) {
        const why = await catalog.whyOtherKind?.(tag, running);
        if (why) return why;
        const [own, named] = [(await catalog.describe([tag])).get(tag)?.version, parseTagVersion(tag)];
        const packaged = parseTagVersion(own ?? '');
        const isAlias =
          named && packaged && (named.compareMain(packaged) !== 0 || !/\.\d+\./.test(tag)) && own !== tag;
        return isAlias ? `is another name for ${own}` : undefined;
      },
      missed: (tag) => catalog.missed(chartVersionOfTag(tag)),
      isDeprecated: async (tag) => !!(await catalog.describe([tag])).get(tag)?.isDeprecated,
    };
  }
}
