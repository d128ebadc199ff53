/** Who asks. Only a token or a sign-in says so, never the request's own words. */
export interface Caller {
  /** Their name in the history. */
  actor: string;
  /** The entries of a grant's `who` that mean them. */
  subjects: string[];
  /** What their provider did not tell, which may be why a grant misses them. */
  unknown?: ('email' | 'groups')[];
  /** Of somebody who has signed in. Signing out ends it. */
  session?: { id: string; until: number };
  /** In a browser: what each of their forms must send back. */
  csrfToken?: string;
}
