import type { Config } from '../../config/schema.ts';
import { sourceCovering } from '../../core/commits/sources.ts';
import { isRecord } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import { parseGitUrl } from '../../core/model/git-url.ts';
import { parseJson } from '../../core/model/parsing.ts';
import type { GitLogin } from '../../core/model/ports/git.ts';
import type { Http } from '../../core/model/ports/http.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { SourceForge, SourceForges } from '../../core/model/ports/source-forges.ts';
import type { ForgeName } from '../../core/model/watch.ts';
import { excerpt } from '../../core/model/words.ts';
import type { Clouds } from '../cloud/clouds.ts';
import { mapValues } from '../clusters/resources.ts';
import { splitLogin } from '../credentials/docker-config.ts';
import type { ForgeAccess } from '../forges/api.ts';
import { createLoginClient } from '../git/login/client.ts';
import { namedApiUrl } from '../git/login/github-app.ts';
import { giteaSource } from './gitea.ts';
import { githubSource } from './github.ts';
import { gitlabSource } from './gitlab.ts';

const TIMEOUT_MS = 10 * SECOND;

const SOURCE_FORGES: Partial<Record<ForgeName, (access: ForgeAccess) => SourceForge>> = {
  github: githubSource,
  gitlab: gitlabSource,
  gitea: giteaSource,
};

/** A token alone, `user:token`, or JSON with the keys of an Argo CD repository secret, such as a GitHub App's. */
function fieldsOfSecret(value: string): GitLogin['fields'] {
  const json = parseJson(value);
  if (isRecord(json))
    return mapValues(json, (field) => (typeof field === 'string' ? field : JSON.stringify(field)));
  return splitLogin(value) ?? { bearerToken: value };
}

export function createSourceForges(
  { sources, git }: Pick<Config, 'sources' | 'git'>,
  given: Platform,
  clouds: Clouds,
): (signal: AbortSignal) => SourceForges {
  const http: Http = {
    request: (request) => given.http.request({ ...request, attempts: 1, timeoutMs: TIMEOUT_MS }),
  };
  const platform = { ...given, http };
  return (signal) => ({
    async open(address) {
      const covered = sourceCovering(sources, address);
      const open = covered && SOURCE_FORGES[covered.source.forge];
      if (!open)
        throw new Fault('not-permitted', `No entry of "sources" lets tagwire ask about ${excerpt(address)}.`);
      const [{ secret }, url] = [covered.source, parseGitUrl(covered.repository)];
      const fields = secret ? fieldsOfSecret(await platform.secret(secret)) : {};
      const login = {
        id: secret ?? 'anonymous',
        source: `sources (${secret ?? 'anonymous'})`,
        shared: true,
        fields,
      };
      const host = git.hosts.find((entry) => [url.host, url.hostname].includes(entry.host.toLowerCase()));
      const context = { url, login, apiUrl: host?.apiUrl, platform, clouds };
      return open({
        url,
        apiUrl: namedApiUrl(context),
        apiUsername: undefined,
        client: createLoginClient(context, signal),
      });
    },
  });
}
