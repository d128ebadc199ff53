import { isRequestFor, withRequests } from '../core/ledger/approvals.ts';
import type { ApprovalRequest } from '../core/model/record.ts';
import { usesSideBranch } from '../core/ledger/side-branch.ts';
import { currentEntry } from '../core/ledger/versions.ts';
import { keyOf } from '../core/model/application.ts';
import { fingerprint } from '../core/model/collections.ts';
import { decided, type AwaitedVersion } from '../core/model/decision.ts';
import { formatVersion, type Version } from '../core/model/image.ts';
import type { Catalog } from '../core/model/ports/catalog.ts';
import { approvalLink } from '../core/model/web.ts';
import { plural } from '../core/model/words.ts';
import { sourceComparison } from '../core/templates/source-change.ts';
import type { Context } from './context.ts';
import type { News } from './ledger/news.ts';
import { redactResult, reportOf } from './reports.ts';
import { wantedVersion, watchIdOf, type WatchCheck } from './watch-check.ts';

/** Turns a decision that waits for approval into requests in the ledger, and announces the best one once. */

async function summaryOf(
  catalog: Catalog,
  { version, evidence }: AwaitedVersion,
  from: Version | undefined,
): Promise<string> {
  // The request goes out without the comparison if the registry does not give the labels.
  const images = await catalog.describe([from?.tag ?? [], version.tag ?? []].flat()).catch(() => undefined);
  const [before, after] = [from, version].map((one) => images?.get(one?.tag ?? '')?.labels);
  const comparison = sourceComparison(before, after);
  return [evidence, comparison && `Changes: ${comparison}`].filter(Boolean).join(' ');
}

function newsOfRequest({ config, redactor }: Context, check: WatchCheck, request: ApprovalRequest): News {
  const { version, replaces, needed, summary } = request;
  const application = keyOf(check.app);
  const instance = config.argocd.length > 1 ? ` --instance ${check.instance.name}` : '';
  const message = [
    `${version.tag} would replace ${replaces ? formatVersion(replaces) : 'what runs'}, and needs ${plural(needed, 'approval')}.`,
    `To agree, run: tagwire approve ${application} ${check.watch.alias}=${version.tag}${instance}`,
    summary,
  ];
  const decision = decided('awaiting-approval', message.filter(Boolean).join('\n'), replaces, {
    tag: version.tag,
  });
  const url = config.server && approvalLink(config.server, watchIdOf(check));
  const { result } = reportOf(check, { decision, url });
  // A request that was rejected and is asked again is news again.
  const id = fingerprint(
    check.id,
    check.app.uid,
    version,
    replaces,
    check.record.retriedAt,
    currentEntry(check.record)?.id,
  );
  return { id, event: 'approval-needed', uid: check.app.uid, result: redactResult(redactor, result) };
}

/** Adds the requests to the check's record. They are stored with its observation. */
export async function requestApprovals<Check extends WatchCheck>(
  context: Context,
  check: Check,
  catalog: Catalog,
): Promise<Check> {
  const { decision, record, watch } = check;
  if (!decision || context.config.dryRun || (!decision.awaiting && !record.approvals?.length)) return check;
  // A smaller update that goes now is what the larger one will replace.
  const replaces = (usesSideBranch(watch) ? undefined : wantedVersion(check)) ?? decision.from;
  const needed = watch.rollout.approval?.count ?? 1;
  const asked = await Promise.all(
    (decision.awaiting ?? []).map(async (awaited) => {
      const { version } = awaited;
      const known = record.approvals?.find((request) => isRequestFor(request, version, replaces));
      return {
        version,
        replaces,
        needed,
        summary: known?.summary ?? (await summaryOf(catalog, awaited, replaces)),
      };
    }),
  );
  const requests = { asked, stillReplaceable: [replaces, decision.from], at: context.clock.now() };
  const requested = { ...check, requests, record: withRequests(record, requests) };
  const [best] = asked.length > 0 ? (requested.record.approvals ?? []) : [];
  const wasAnnounced =
    best && record.approvals?.some((old) => old.isAnnounced && isRequestFor(old, best.version, replaces));
  return best && !wasAnnounced
    ? { ...requested, requestNews: newsOfRequest(context, requested, best) }
    : requested;
}
