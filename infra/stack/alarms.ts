import type { Config } from '../../lib/config/schema.ts';
import { fingerprint } from '../../lib/core/model/collections.ts';
import { METRICS } from '../../lib/core/model/metrics.ts';
import { FUNCTIONS } from '../functions.ts';
import {
  apiMetric,
  DEAD_LETTER_QUEUES,
  functionMetric,
  ownMetric,
  queueAge,
  queueLength,
  QUEUES,
  type Metric,
} from './metrics.ts';
import { wholeMinutes } from './schedules.ts';
import { pascalCase, ref, sub, type Resources } from './template.ts';

// Above SQS's longest delay and one redelivery, both of which are normal.
const MAX_AGE_SECONDS = 30 * 60;
const MISSED_SWEEPS = 3;
const LONGEST_ALARM_MINUTES = 7 * 24 * 60;

type Entry = [id: string, resource: Resources[string]];

/** By default it rings when the metric is above zero in five minutes. */
function alarm(
  id: string,
  description: string,
  [Namespace, MetricName, Name, value]: Metric,
  settings = {},
): Entry {
  const Properties = {
    AlarmDescription: description,
    Namespace,
    MetricName,
    Dimensions: [{ Name, Value: sub(value) }],
    Statistic: 'Sum',
    Period: 300,
    EvaluationPeriods: 1,
    ComparisonOperator: 'GreaterThanThreshold',
    Threshold: 0,
    TreatMissingData: 'notBreaching',
    AlarmActions: [ref('AlarmTopic')],
    ...settings,
  };
  return [`${id}Alarm`, { Type: 'AWS::CloudWatch::Alarm', Properties }];
}

/** Silence counts, so a sweep that hangs or is never started rings too. */
function sweepAlarms(interval: Config['sweep']['interval']): Entry[] {
  if (interval === 'never' || wholeMinutes(interval) >= LONGEST_ALARM_MINUTES) return [];
  const minutes = Math.min(Math.max(wholeMinutes(interval) * MISSED_SWEEPS, 15), LONGEST_ALARM_MINUTES);
  // CloudWatch looks back more than a day only in periods of an hour or more.
  const periodMinutes = minutes > 24 * 60 ? 60 : 5;
  const description = `No sweep has succeeded for ${minutes} minutes. Read the log of the sweep function.`;
  return [
    alarm('NoSweep', description, ownMetric(METRICS.sweepSucceeded.cloudWatch), {
      Period: periodMinutes * 60,
      EvaluationPeriods: Math.ceil(minutes / periodMinutes),
      ComparisonOperator: 'LessThanThreshold',
      Threshold: 1,
      TreatMissingData: 'breaching',
    }),
  ];
}

function subscription(Endpoint: string): Entry {
  const Properties = { TopicArn: ref('AlarmTopic'), Protocol: 'email', Endpoint };
  return [`AlarmEmail${fingerprint(Endpoint).slice(0, 8)}`, { Type: 'AWS::SNS::Subscription', Properties }];
}

export function alarms(config: Config): Resources {
  const highest = { Statistic: 'Maximum' };
  return Object.fromEntries([
    ['AlarmTopic', { Type: 'AWS::SNS::Topic', Properties: { TopicName: sub('${AWS::StackName}-alarms') } }],
    ...config.aws.alarmEmails.map(subscription),
    ...FUNCTIONS.map((name) =>
      alarm(
        `${pascalCase(name)}Errors`,
        `The ${name} function failed. Read its log.`,
        functionMetric('Errors', name),
      ),
    ),
    alarm(
      'ApiErrors',
      'The API answered 5xx, so a push may not have been queued. Read the log of the webhook function, and look for throttles of Lambda.',
      apiMetric('5xx'),
    ),
    ...QUEUES.map((queue) =>
      alarm(
        `${queue}Age`,
        'Work has waited for half an hour. Read the logs of check and write.',
        queueAge(queue),
        { ...highest, Threshold: MAX_AGE_SECONDS },
      ),
    ),
    ...DEAD_LETTER_QUEUES.map((queue) =>
      alarm(
        queue,
        'Work was given up. Mend the cause, then replay the dead letters.',
        queueLength(queue),
        highest,
      ),
    ),
    alarm(
      'RolloutFailed',
      'A version failed, had no effect or is stuck. Run "tagwire status".',
      ownMetric(METRICS.rolloutFailed.cloudWatch),
    ),
    alarm(
      'Rollback',
      'A version was rolled back. "tagwire status" tells which, and why.',
      ownMetric(METRICS.rollback.cloudWatch),
    ),
    alarm(
      'Hold',
      'A version was put on hold. Push a newer one, or run "tagwire retry".',
      ownMetric(METRICS.hold.cloudWatch),
    ),
    alarm(
      'StateLost',
      'The store is not the one that the stack had, so nothing is written. Run "tagwire import" or "tagwire adopt".',
      ownMetric(METRICS.stateLost.cloudWatch),
    ),
    ...sweepAlarms(config.sweep.interval),
  ]);
}
