import { groupBy } from '../../lib/core/model/collections.ts';
import type { OrderName } from '../../lib/core/model/journal.ts';
import { formatTime } from '../../lib/core/model/words.ts';
import type { StandingOrders } from '../../lib/core/orders/orphans.ts';
import { EVERY_VERSION } from '../../lib/core/orders/retry.ts';
import type { StoredExplanation } from '../../lib/web/api/schemas.ts';
import { printPreview, type ActionOptions, type GivenOrder, type TypedAction } from '../actions/request.ts';
import { candidateLines } from '../candidates.ts';
import type { CommonOptions } from '../options.ts';
import { releaseLines } from '../releases.ts';
import { exitCodeOf, movement, verificationLines } from '../results.ts';
import { indent, paint, paintOutcome, print, printable, printJson, table } from '../terminal.ts';
import { ServerClient, type StatusPage } from './client.ts';

/** The commands as they run through a deployment. */

const SERVER_IS_LOOKING = 'The deployment is looking at it now. "tagwire status" shows what comes of it.';

export async function statusOnServer(
  server: ServerClient,
  name: string | undefined,
  { instance }: CommonOptions,
): Promise<StatusPage & StandingOrders> {
  const [watch] = name === undefined ? [] : await server.watchesOf(name, instance);
  const [status, orders] = await Promise.all([
    server.status({ application: watch?.application, instance }),
    server.standingOrders(),
  ]);
  return { ...status, ...orders };
}

export async function giveOnServer(
  server: ServerClient,
  action: OrderName,
  { name, verdict, ...typed }: TypedAction,
  { instance, environment, reason, dryRun, untilNewer, override, seen: given }: ActionOptions,
): Promise<GivenOrder> {
  const watches = name === undefined || action === 'forget' ? [] : await server.watchesOf(name, instance);
  const application =
    name && action === 'forget' ? await server.orphanNamed(name, instance) : watches[0]?.application;
  const [watch, other] = watches.filter(({ alias }) => alias === (typed.alias ?? alias));
  // Nothing that has happened meanwhile makes a pause or a check wrong.
  const seen = given ?? (other || action === 'pause' || action === 'sweep' ? undefined : watch?.seen);
  const answer = await server.order(action, application, {
    ...typed,
    ...verdict,
    reason,
    instance,
    environment,
    untilNewer,
    override,
    // With it, a rollback would claim that the person knows of one that somebody else has just given.
    seen: action === 'rollback' ? given : seen,
    dryRun,
  });
  return { changed: answer.changed, message: answer.message, effects: answer.effects, seen, results: [] };
}

export async function orderOnServer(
  server: ServerClient,
  action: OrderName,
  typed: TypedAction,
  options: ActionOptions,
): Promise<number> {
  const answer = await giveOnServer(server, action, typed, options);
  if (options.dryRun) return printPreview(action, answer, answer.seen, options.json);
  const { changed, message } = answer;
  if (options.json) printJson({ action, changed, message, results: [] });
  else print(...message.split('\n').map(printable), ...(changed ? [SERVER_IS_LOOKING] : []));
  return 0;
}

/** As on any store, it lifts the holds in every instance that has the Application. */
export async function retryOnServer(
  server: ServerClient,
  name: string,
  { instance: only, reason, json }: ActionOptions,
): Promise<number> {
  const byInstance = groupBy(await server.watchesOf(name, only), ({ instance }) => instance);
  const answers = await Promise.all(
    [...byInstance].map(([instance, [{ application }]]) =>
      server.order('retry', application, { instance, reason }),
    ),
  );
  const lifted = answers.flatMap(({ changes }) =>
    changes.map((change) => ({ version: EVERY_VERSION, ...change })),
  );
  if (json) printJson({ lifted });
  else
    print(
      ...answers.map(({ message }) => printable(message)),
      ...(lifted.length > 0 ? [SERVER_IS_LOOKING] : []),
    );
  return 0;
}

function explanationLines(explanation: StoredExplanation): string[] {
  const {
    instance,
    application,
    alias,
    image,
    outcome,
    reason,
    message,
    remedy,
    policy,
    live,
    gates,
    decidedAt,
  } = explanation;
  const pairs = (entries: object): string[] =>
    table(
      Object.entries(entries).flatMap(([name, value]) => (value ? [[name, printable(String(value))]] : [])),
    );
  const sections = {
    Warnings: explanation.warnings?.map((warning) => paint('yellow', printable(warning))) ?? [],
    Facts: pairs({
      environment: explanation.environment,
      policy: [policy?.strategy, policy?.constraint].filter(Boolean).join(' '),
      runs: live.versions.join(', '),
      rollout: `${live.state}: ${live.detail}`,
      decided: decidedAt && `${formatTime(decidedAt)}, by the deployment`,
    }),
    'Settings, and where each came from': pairs(explanation.origins ?? {}),
    Release: releaseLines(explanation.release),
    Verifications: verificationLines(explanation.verifications),
    Candidates: candidateLines(explanation),
    Gates: pairs(gates),
  };
  return [
    paint('bold', printable(`${instance}:${application}${alias ? `, ${alias} (${image})` : ''}`)),
    indent(
      [
        `${paintOutcome(outcome)} (${reason}) ${movement(explanation)}`.trimEnd(),
        printable(message),
        paint('dim', printable(remedy)),
      ].join('\n'),
    ),
    ...Object.entries(sections).flatMap(([title, lines]) =>
      lines.length > 0 ? ['', indent(paint('bold', title)), indent(lines.join('\n'), 4)] : [],
    ),
    '',
  ];
}

export async function explainOnServer(
  server: ServerClient,
  name: string,
  { instance, json }: CommonOptions,
): Promise<number> {
  const results = await server.watchesOf(name, instance);
  if (json) printJson({ results });
  else print(...results.flatMap(explanationLines));
  return exitCodeOf(results);
}
