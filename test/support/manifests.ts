import { stringify } from 'yaml';

/** Small workloads and their neighbours. `more` adds to the spec. */

const podOf = (name: string, image: string, pod = {}) => ({
  metadata: { labels: { app: name } },
  spec: { containers: [{ name, image }], ...pod },
});

const serviceOf =
  (kind: string, apiVersion = 'apps/v1') =>
  (name: string, image: string, { pod, ...more }: any = {}): any => ({
    apiVersion,
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template: podOf(name, image, pod), ...more },
  });

export const deployment = serviceOf('Deployment');
export const statefulSet = serviceOf('StatefulSet');
export const daemonSet = serviceOf('DaemonSet');
export const rollout = serviceOf('Rollout', 'argoproj.io/v1alpha1');

export const job = (name: string, image: string, more = {}): any => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name },
  spec: { backoffLimit: 0, template: podOf(name, image, { restartPolicy: 'Never' }), ...more },
});

export const cronJob = (name: string, image: string, schedule: string) => ({
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name },
  spec: { schedule, concurrencyPolicy: 'Forbid', jobTemplate: { spec: job(name, image).spec } },
});

/** `annotations` are without their `argocd.argoproj.io/`. */
export function annotated(object: any, annotations: Record<string, string>) {
  const all = Object.entries(annotations).map(([key, value]) => [`argocd.argoproj.io/${key}`, value]);
  return { ...object, metadata: { ...object.metadata, annotations: Object.fromEntries(all) } };
}

/** The file that has these in place of the usual workload of a Kustomize Application. */
export const manifestsOf = (application: string, ...objects: object[]) => ({
  [`${application}/app.yaml`]: objects
    .map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n'),
});
