import { Fault, messageOf } from '../../core/model/fault.ts';
import { excerpt } from '../../core/model/words.ts';
import { isRetryable } from './responses.ts';

/** The SDK sets no time limits of its own. */
export const AWS_CLIENT_OPTIONS = {
  requestHandler: { connectionTimeout: 3000, requestTimeout: 10_000, throwOnRequestTimeout: true },
};

/** The domain of each partition, by the start of its regions' names. The commercial one takes the rest. */
const PARTITIONS = {
  'cn-': 'amazonaws.com.cn',
  'eusc-': 'amazonaws.eu',
  'us-iso-': 'c2s.ic.gov',
  'us-isob-': 'sc2s.sgov.gov',
  'us-isof-': 'csp.hci.ic.gov',
  'eu-isoe-': 'cloud.adc-e.uk',
};
const COMMERCIAL_DOMAIN = 'amazonaws.com';

export const AWS_DOMAINS = [COMMERCIAL_DOMAIN, ...Object.values(PARTITIONS)];

export function awsDomainOf(region: string): string {
  return Object.entries(PARTITIONS).find(([start]) => region.startsWith(start))?.[1] ?? COMMERCIAL_DOMAIN;
}

interface SdkError {
  name?: string;
  code?: string;
  $metadata?: { httpStatusCode?: number };
}

/** The request was throttled, or met an item that a transaction of the release before is writing. */
export const isBusy = (error: unknown): boolean =>
  /Throttl|LimitExceeded|ThroughputExceeded|Transaction(Conflict|InProgress)/.test(
    (error as SdkError).name ?? '',
  );

/** The fault for what an AWS client threw. `doing` reads like "logging in to ECR". */
export function awsFault(doing: string, error: unknown): Fault {
  if (error instanceof Fault) return error;
  const { name = '', code, $metadata } = error as SdkError;
  const status = $metadata?.httpStatusCode;
  const message = `AWS failed when ${doing}: ${excerpt(messageOf(error)).replace(/\.$/, '')}.`;
  const options = { status, cause: error };
  if (status === undefined) {
    const network = code !== undefined || name === 'TimeoutError';
    return new Fault(network ? 'cloud-unreachable' : 'cloud-refused', message, {
      ...options,
      retryable: network,
    });
  }
  if (isRetryable(status) || isBusy(error)) {
    return new Fault('cloud-error', message, { ...options, retryable: true });
  }
  const refused = status === 401 || status === 403 || /AccessDenied|UnrecognizedClient/.test(name);
  return new Fault(refused ? 'cloud-refused' : 'cloud-error', message, options);
}
