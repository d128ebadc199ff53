import { kindOf } from '../artifacts/index.ts';
import type { Shown } from '../artifacts/kind.ts';
import { formBetween } from '../edits/helm/tag-form.ts';
import { distinct, type Tracked } from '../edits/tracked.ts';
import { rolloutStatusOf } from '../live/application-status.ts';
import { fingerprint } from '../model/collections.ts';
import { Fault } from '../model/fault.ts';
import { withoutLogin } from '../model/git-url.ts';
import type { Version } from '../model/image.ts';
import type { ProjectWindow } from '../model/live.ts';
import { ownerOf } from '../model/owner.ts';
import type { Subject } from '../model/subject.ts';
import type { Target } from '../model/target.ts';
import { locate } from './locate.ts';

/** What one reading of an Application says of one of its watches. */

type GitEvidence = Parameters<typeof rolloutStatusOf>[3];

/** The versions that have arrived in the spec, from a file that the Application's owner reads. */
function specVersionsOf(tracked: Tracked, running: readonly Version[]): Version[] | undefined {
  const target = locate(tracked.app, { ...tracked.watch, writeBack: { method: 'argocd' } }, tracked);
  if (target.kind !== 'spec') return undefined;
  // Only the chart tells which of these is the image's, and in which form.
  const values = Object.values(target.versionsByPlace ?? {});
  const inOtherForm = running.filter(({ tag }) => values.some((value) => formBetween(value.tag, tag)));
  return distinct([...target.reading.versions, ...values, ...inOtherForm]);
}

/** How to tell that Argo CD has read a commit: by its revision, or by the spec that an owner makes of it. */
function gitEvidenceOf(tracked: Tracked, { running, shownBy }: Shown, url: string): GitEvidence {
  const { writeBack } = tracked.watch;
  const kind = writeBack.method === 'git' && writeBack.target?.kind;
  if (kind === 'application' || (kind === 'yaml' && shownBy === 'source'))
    return { specVersions: specVersionsOf(tracked, running) };
  if (kind !== 'yaml' || shownBy || !ownerOf(tracked.app.metadata)) return { url };
  // The owner may read the file, or the Application itself. A new revision then proves nothing, but its pods do.
  try {
    return { specVersions: specVersionsOf(tracked, running), mayBypassSpec: true };
  } catch (error) {
    if (error instanceof Fault) return {};
    throw error;
  }
}

/** Fails as `locate` does. For `windows`, see `rolloutStatusOf`. */
export function subjectOf(
  listed: Tracked,
  read: Pick<Subject, 'instanceId' | 'app' | 'readAt' | 'explained' | 'releaseKey'>,
  windows?: readonly ProjectWindow[],
): { subject: Subject; target: Target } {
  const shown = kindOf(listed.watch).running.shown(listed);
  const { watch, running, shownBy, checkout, inUse } = shown;
  const tracked = { ...listed, watch };
  const { app, naming } = tracked;
  const target = locate(app, watch, tracked);
  const evidence = target.kind === 'git' ? gitEvidenceOf(tracked, shown, target.url) : {};
  const subject: Subject = {
    ...read,
    watch,
    status: { ...rolloutStatusOf(app, running, windows, evidence), shownBy, checkout },
    inUse,
    where:
      target.kind === 'spec' ? target : { kind: 'git', url: withoutLogin(target.url), branch: target.branch },
    fingerprint: fingerprint(watch, app.spec, app.status?.sourceType, app.status?.sourceTypes, naming),
  };
  return { subject, target };
}
