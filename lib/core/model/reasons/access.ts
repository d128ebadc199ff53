import { failed, skipped } from './meaning.ts';

export const ACCESS_REASONS = {
  'namespace-not-permitted': skipped("Add the Application's namespace to its project's `sourceNamespaces`."),
  'project-not-found': failed('Create the AppProject, or correct `spec.project`.'),
  'not-permitted': failed('Add the `allow` entry that the message prints, or widen the AppProject.'),
  'secret-unavailable': failed(
    'Provide the secret or the kubeconfig that the message names, or let tagwire read it.',
  ),
  'cluster-unknown': failed('Register the destination with Argo CD, or correct its name or server.'),
  'unsafe-host': failed('List the registry under `registries`, with its `api_url`.'),
};
