import { stepBetween } from '../../core/commits/builds.ts';
import { pageOfStep } from '../../core/commits/pages.ts';
import { isProofWithdrawn } from '../../core/gates/promotion.ts';
import { isRequestFor, withRequests } from '../../core/ledger/approvals.ts';
import { usesSideBranch } from '../../core/ledger/side-branch.ts';
import type { Version } from '../../core/model/image.ts';
import type { Catalog } from '../../core/model/ports/catalog.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import { sourceComparison } from '../../core/templates/source-change.ts';
import type { Context } from '../context.ts';
import { wantedVersion, type WatchCheck } from '../../core/watches/watch-check.ts';

/** Turns a decision that waits for approval into requests in the ledger. */

/** Without `sources`, no forge is asked and the labels give a link. The request goes out without it if the registry does not give the labels. */
async function changesUrlOf(
  catalog: Catalog,
  from: Version | undefined,
  to: Version,
): Promise<string | undefined> {
  const images = await catalog.describe([from?.tag ?? [], to.tag ?? []].flat()).catch(() => undefined);
  const [before, after] = [from, to].map((one) => images?.get(one?.tag ?? '')?.labels);
  return sourceComparison(before, after);
}

function pageBetween({ builds }: WatchRecord, from: Version | undefined, to: Version): string | undefined {
  const step = stepBetween(builds?.all, from, to);
  return step && pageOfStep(step);
}

/** Adds the requests to the check's record. They are stored with its observation. */
export async function requestApprovals<Check extends WatchCheck>(
  context: Context,
  check: Check,
  catalog: Catalog,
): Promise<Check> {
  const { decision, record, watch, input } = check;
  if (!decision || context.config.dryRun || (!decision.awaiting && !record.approvals?.length)) return check;
  // A smaller update that goes now is what the larger one will replace.
  const replaces = (usesSideBranch(watch) ? undefined : wantedVersion(check)) ?? decision.from;
  const needed = watch.rollout.approval?.count ?? 1;
  const asked = await Promise.all(
    (decision.awaiting ?? []).map(async ({ version, evidence, findings }) => {
      const known = record.approvals?.find((request) => isRequestFor(request, version, replaces));
      return {
        version,
        replaces,
        needed,
        evidence: known?.evidence ?? evidence,
        findings,
        changesUrl:
          context.config.sources.length > 0
            ? pageBetween(record, replaces, version)
            : known
              ? known.changesUrl
              : await changesUrlOf(catalog, replaces, version),
      };
    }),
  );
  const withdrawn = record.approvals
    ?.filter(({ version }) => input && isProofWithdrawn(input, version))
    .map(({ version }) => version.tag);
  const requests = { asked, stillReplaceable: [replaces, decision.from], withdrawn, at: context.clock.now() };
  return { ...check, requests, record: withRequests(record, requests) };
}
