import { failed } from './meaning.ts';

/** Each outside service fails in three ways: no answer, a refused login, or any other bad answer. */
export type Service = 'registry' | 'cluster' | 'git' | 'forge' | 'cloud' | 'notification' | 'prometheus';

export const SERVICE_REASONS = {
  'registry-unreachable': failed("Check the registry's address, its CA and the network path to it."),
  'registry-refused': failed('Check the image name, and give it a login that may pull.'),
  'registry-error': failed('If it lasts, check the registry, or set a `limit` for it.'),
  'cluster-unreachable': failed("Check the cluster's address, its CA and the network path to it."),
  'cluster-refused': failed('Renew the login, or grant the RBAC rule that the message names.'),
  'cluster-error': failed("Read the API server's words in the message."),
  'git-unreachable': failed("Check the repository's URL, its CA and the network path to it."),
  'git-refused': failed('Give Argo CD or `git.credentials` a login that may push to the repository.'),
  'git-error': failed("Read the git server's words in the message."),
  'forge-unreachable': failed("Check the network path to the forge's API."),
  'forge-refused': failed('Use a token that may open pull requests; an SSH key cannot.'),
  'forge-error': failed("Read the forge's words in the message."),
  'cloud-unreachable': failed("Check the network path to the cloud's API: a NAT gateway or a VPC endpoint."),
  'cloud-refused': failed('Log in to the cloud, or grant the permission that the message names.'),
  'cloud-error': failed("Read the cloud's words in the message."),
  'prometheus-unreachable': failed('Check the address of Prometheus, its CA and the network path to it.'),
  'prometheus-refused': failed("Renew the verification's secret, or grant the right that the message names."),
  'prometheus-error': failed('Read the words of Prometheus in the message, and correct the query.'),
  'notification-unreachable': failed("Check the notification's URL. Updates go on regardless."),
  'notification-refused': failed("Renew the notification's URL or secret. Updates go on regardless."),
  'notification-error': failed("Read the receiver's words in the log. Updates go on regardless."),
};
