/** Who asks. Only a token or a sign-in says so, never the request's own words. */
export interface Caller {
  /** Their name in the history. */
  actor: string;
  /** The entries of a grant's `who` that mean them. */
  subjects: string[];
  /** In a browser: what each of their forms must send back. */
  csrfToken?: string;
}
