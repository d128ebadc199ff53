import type { AllowedSource } from '../model/commits.ts';
import { parseGitUrl, type GitUrl } from '../model/git-url.ts';

/** Which entry of `sources` covers an address. The pusher writes that address, so only a plain one counts. */

const PLAIN_PATH = /^(?:[\w~.-]|%20)+(?:\/(?:[\w~.-]|%20)+){1,20}$/;
const MAX_LENGTH = 300;

function parsed(address: string): GitUrl | undefined {
  const text = address.trim().replace(/^git\+/, '');
  try {
    return text.length > MAX_LENGTH
      ? undefined
      : parseGitUrl(/^[\w.-]+(?::\d+)?\//.test(text) ? `https://${text}` : text);
  } catch {
    return undefined;
  }
}

/** Without the page within the repository, which labels and pasted links often have. */
function repositoryPath({ name, hostname }: GitUrl): string {
  const path = hostname === 'ssh.dev.azure.com' ? name.replace(/^v3\/([^/]+\/[^/]+)/, '$1/_git') : name;
  return path.replace(/^([^/]+\/.+?)\/(?:-|tree|blob|commits?|src\/(?:branch|commit|tag))\/.*$/, '$1');
}

export interface SourceRepository<Source> {
  /** Its web address, on the entry's own origin. */
  repository: string;
  source: Source;
}

/** The longest prefix wins, and a prefix ends at a slash: `acme` does not cover `acme-labs`. */
export function sourceCovering<Source extends AllowedSource>(
  sources: readonly Source[],
  address: string,
): SourceRepository<Source> | undefined {
  const url = parsed(address);
  const path = url ? repositoryPath(url).toLowerCase() : '';
  if (!url || !PLAIN_PATH.test(path)) return undefined;
  const covering = sources.flatMap((source) => {
    const own = parseGitUrl(source.url);
    const isOnHost =
      url.protocol === 'ssh'
        ? url.hostname.replace(/^(?:alt)?ssh\./, '') === own.hostname
        : url.host === own.host;
    const covers = isOnHost && (!own.name || `${path}/`.startsWith(`${own.name.toLowerCase()}/`));
    return covers
      ? [{ repository: `${own.protocol}://${own.host}/${path}`, source, length: own.name.length }]
      : [];
  });
  const [longest] = covering.sort((a, b) => b.length - a.length);
  return longest && { repository: longest.repository, source: longest.source };
}
