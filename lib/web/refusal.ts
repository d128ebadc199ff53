import { excerpt } from '../core/model/words.ts';

/** A request that is not carried out. Its message is for the caller. */
export class RequestRefused extends Error {
  readonly status: 400 | 401 | 403 | 404 | 405 | 409 | 413 | 503;

  constructor(status: RequestRefused['status'], message: string) {
    super(message);
    this.status = status;
  }
}

/** The same for one that does not exist and one that the caller may not view. */
export const unknownApplication = (application: string): RequestRefused =>
  new RequestRefused(
    404,
    `No Application "${excerpt(application, 100)}" is watched, or you may not view it. Check its namespace and name.`,
  );
