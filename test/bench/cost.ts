/** US dollars, on demand in us-east-1, with no free tier. docs/performance.md lists the same assumptions. */
const PRICE = {
  seconds: 0.0000133334,
  invocations: 0.2e-6,
  queueRequests: 0.5e-6,
  readUnits: 0.125e-6,
  writeUnits: 0.625e-6,
  secretReads: 5e-6,
  logBytes: 0.5e-9,
};
const API_REQUEST = 1e-6;
// 17 alarms, 12 metrics, a dashboard, 3 secrets, and Lambda's polling of two idle queues.
const FIXED = 17 * 0.1 + 12 * 0.3 + 3 + 3 * 0.4 + 1.3e6 * PRICE.queueRequests;
const [DAYS, SWEEPS_A_DAY, PUSHES_A_DAY_EACH] = [30, 288, 1];

const priceOf = (run) => Object.entries(PRICE).reduce((sum, [unit, price]) => sum + run[unit] * price, 0);

/**
 * A month of sweeps every five minutes, and of one push a day for each Application. Every function has 1 GB.
 * `rollout` is a whole update in a fleet of one, and `push` less `smallest` is what this fleet's listing adds.
 */
export function monthlyCost({ applications, sweep, push }, smallest, rollout) {
  const update = Object.fromEntries(
    Object.keys(PRICE).map((unit) => [unit, rollout[unit] + Math.max(push[unit] - smallest[unit], 0)]),
  );
  const sweeps = DAYS * SWEEPS_A_DAY * priceOf(sweep);
  const pushes = DAYS * PUSHES_A_DAY_EACH * applications * (priceOf(update) + API_REQUEST);
  const usage = (run) =>
    `${run.seconds.toFixed(2)} GB-s, ${run.readUnits} reads, ${run.writeUnits} writes, ${run.queueRequests} SQS`;
  const dollars = Object.entries({ sweeps, pushes, fixed: FIXED, total: sweeps + pushes + FIXED });
  return {
    applications,
    'a sweep': usage(sweep),
    'an update': usage(update),
    ...Object.fromEntries(dollars.map(([name, sum]) => [`$ ${name}`, sum.toFixed(2)])),
  };
}
