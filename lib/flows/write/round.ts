import type { EditContext } from '../../core/edits/tracked.ts';
import { holdParsedFiles } from '../../core/edits/yaml/parsed-files.ts';
import { once, remember } from '../../core/model/collections.ts';
import type { Fault } from '../../core/model/fault.ts';
import type { Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { GitLogin, Workspace } from '../../core/model/ports/git.ts';
import type { GitTarget } from '../../core/model/target.ts';
import type { WatchId } from '../../core/model/watch-id.ts';
import type { Report } from '../../core/reports/report.ts';
import { refusalOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { inspectByName, type InspectedWatch, type Inspection } from '../read/inspect.ts';
import { Sources } from '../read/sources.ts';
import { targetsIn } from '../store/partitions.ts';
import { beginCheck } from '../../core/watches/watch-check.ts';
import type { Update } from '../../core/writing/update.ts';

interface ApplicationRead {
  updates: Update[];
  /** The reports on the watches that cannot be worked on. */
  refusals: Report[];
}

export const updateOf = (
  { instance, subject, application, target, updaters }: InspectedWatch,
  trace: Trace,
): Update => ({
  ...beginCheck(instance, subject, trace),
  application,
  target,
  updaters,
});

/** What one round of a lane has opened: each Application is read once, and each branch once per login. */
export class Round {
  readonly context: Context;
  readonly lane: string;
  /** The branch of a git lane. */
  readonly branch: string | undefined;
  readonly instances: Instance[];
  readonly #sources: Sources;
  readonly #inspections = new Map<string, Promise<Inspection>>();
  readonly #workspaces = new Map<string, Promise<Workspace>>();

  /** Held so that a file is not parsed again from one step to the next. */
  readonly parsedFiles = holdParsedFiles();

  /** By watch: why its record or its target could not be read. */
  readonly unread = new Map<string, Fault>();
  /** What earlier rounds found in the lane's git targets. */
  readonly cachedTargets = once(() => this.context.store.list(targetsIn(this.lane)));

  constructor(context: Context, lane: string, branch: string | undefined) {
    this.context = context;
    this.lane = lane;
    this.branch = branch;
    this.#sources = new Sources(context);
    this.instances = context.openInstances();
  }

  /** The watches of an Application as they are now. */
  async read(id: Omit<WatchId, 'alias'>, trace: Trace): Promise<ApplicationRead> {
    const instance = this.instances.find(({ name }) => name === id.instance);
    if (!instance) return { updates: [], refusals: [] };
    const { watches, refused } = await remember(this.#inspections, `${instance.name}/${id.application}`, () =>
      inspectByName(this.context, instance, id.application),
    );
    return {
      updates: watches.map((watch) => updateOf(watch, trace)),
      refusals: refused.map((refusal) => refusalOf(instance, refusal, trace)),
    };
  }

  editContext({ instance, application, record }: Update): EditContext {
    return this.#sources.editContext(instance, application, record);
  }

  workspace({ url }: GitTarget, login: GitLogin, branch = this.branch): Promise<Workspace> {
    return remember(this.#workspaces, `${login.id} ${branch}`, () =>
      this.context.git.open(url, branch, login),
    );
  }

  /** Does not wait for a branch that is still being opened, which is closed once it is. */
  close(): void {
    this.#sources.close();
    for (const opening of this.#workspaces.values()) opening.then((opened) => opened.close()).catch(() => {});
  }
}
