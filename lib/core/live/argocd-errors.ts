/** Argo CD reports a broken chart as it does a git host that is down. Only its text tells them apart. */

const OUTAGE =
  /code = (Unavailable|DeadlineExceeded|Canceled|ResourceExhausted)|failed to list refs|dial tcp|i\/o timeout|timed out|timeout (after|running)|deadline exceeded|connection (refused|reset)|no such host|TLS handshake|unexpected EOF|signal: killed|\bgit'? (fetch|clone|push|checkout|submodule)\b|helm (pull|dependency|repo|registry)\b|(error|status|status code|HTTP):? (429|50[0234])\b|Too Many Requests|Bad Gateway|Service Unavailable|failed calling webhook|unable to handle the request|etcdserver:|Failed to load live state/i;

const RENDERING =
  /helm template|kustomize (build|edit)|Failed to (unmarshal|evaluate jsonnet)|error generating manifests in cmp|error converting YAML|failed to merge (application|source) (parameters|overrides)/i;

/** Only an error that is known to come from rendering counts against a version. */
export const isRenderError = (message: string): boolean => RENDERING.test(message) && !OUTAGE.test(message);

/** The hydrator only reads, renders and pushes. */
export const isHydrationError = (message: string): boolean =>
  !OUTAGE.test(message) && !/failed to (commit|push)|credentials|not permitted/i.test(message);

/** A sync that an outage or a person has ended says nothing of the version. */
export function isSyncInterrupted(message: string): boolean {
  if (/ComparisonError/.test(message)) return !isRenderError(message);
  // A hook's own log may have any words in it.
  return (
    !/tasks completed unsuccessfully/.test(message) &&
    (OUTAGE.test(message) || /Operation terminated/.test(message))
  );
}

export const isHeldByWindow = (message: string): boolean => /blocked by sync window/i.test(message);
