import https from 'node:https';
import { text } from 'node:stream/consumers';
import { remember } from '../../lib/core/model/collections.ts';
import { eventually, onCleanUp } from './processes.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';
const API_VERSIONS = {
  Application: 'argoproj.io/v1alpha1',
  ApplicationSet: 'argoproj.io/v1alpha1',
  AppProject: 'argoproj.io/v1alpha1',
  ImageUpdater: 'argocd-image-updater.argoproj.io/v1alpha1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
  Cluster: 'cluster.x-k8s.io/v1beta1',
  CronJob: 'batch/v1',
  Job: 'batch/v1',
  Deployment: 'apps/v1',
  StatefulSet: 'apps/v1',
  ReplicaSet: 'apps/v1',
  DaemonSet: 'apps/v1',
  Rollout: 'argoproj.io/v1alpha1',
  ScaledObject: 'keda.sh/v1alpha1',
  Database: 'operators.test/v1',
  MutatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
  Role: RBAC,
  RoleBinding: RBAC,
  ClusterRole: RBAC,
  ClusterRoleBinding: RBAC,
};

const apiVersionOf = (kind: string): string => API_VERSIONS[kind] ?? 'v1';

/** `key` is `namespace/name`, `name` for what has no namespace, `namespace/` for a list, or `''` for all. */
function pathOf(kind: string, key: string) {
  const version = apiVersionOf(kind);
  const [name, namespace] = key.split('/').reverse();
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return `/${version === 'v1' ? 'api' : 'apis'}/${version}${scope}/${kind.toLowerCase()}s${name ? `/${name}` : ''}`;
}

/** The tests' own way to the API server, apart from the code under test. Objects may leave out `apiVersion`. */
export function kubernetesClient(url: string, ca: string, adminToken: string) {
  const agent = new https.Agent({ ca, keepAlive: true, maxSockets: 16, timeout: 4000 });
  onCleanUp(() => agent.destroy());

  /** Answers `{status, body}` whatever the status. */
  function request(method: string, path: string, body?: unknown, options: any = {}) {
    const { token = adminToken, type = 'application/json' } = options;
    const headers = { authorization: `Bearer ${token}`, 'content-type': type, ...options.headers };
    return new Promise<{ status: number; body: any }>((resolve, reject) => {
      const outgoing = https.request(`${url}${path}`, { method, agent, headers }, (incoming) => {
        const isJson = incoming.headers['content-type']?.includes('json');
        text(incoming).then(
          (content) =>
            resolve({ status: incoming.statusCode!, body: isJson ? JSON.parse(content) : content }),
          reject,
        );
      });
      outgoing.on('error', reject).end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  async function must(method: string, path: string, body?: unknown, options = {}) {
    const answer = await request(method, path, body, options);
    if (answer.status < 300) return answer.body;
    throw new Error(`${method} ${path} answered ${answer.status}: ${answer.body.message ?? answer.body}`);
  }

  /** Scheduled sweeps and pushes list from the API server's cache, so a test's write waits until it is there. */
  async function write(method: string, path: string, body: unknown, options = {}) {
    const object = await must(method, path, body, options);
    const { namespace, name, resourceVersion } = object.metadata;
    const cached = `${pathOf('Application', `${namespace}/${name}`)}?resourceVersion=${resourceVersion}`;
    if (object.kind === 'Application') await request('GET', cached);
    return object;
  }

  const namespaces = new Map<string, Promise<unknown>>();
  /** Creates the namespace, once. */
  const namespace = (name: string) =>
    remember(namespaces, name, () => request('POST', pathOf('Namespace', ''), { metadata: { name } }));

  /** Creates the object, and its namespace if need be. */
  async function create(object: any) {
    const { kind, metadata } = object;
    if (metadata.namespace) await namespace(metadata.namespace);
    const path = pathOf(kind, metadata.namespace ? `${metadata.namespace}/` : '');
    return write('POST', path, { apiVersion: apiVersionOf(kind), ...object });
  }

  /** The object, or undefined. */
  async function get(kind: string, key: string) {
    const { status, body } = await request('GET', pathOf(kind, key));
    if (status !== 200 && status !== 404) throw new Error(`Reading ${kind} ${key} answered ${status}`);
    return status === 200 ? body : undefined;
  }

  /** Creates the object, or replaces it whole. */
  async function apply(object: any) {
    const { kind, metadata } = object;
    const key = [metadata.namespace, metadata.name].filter(Boolean).join('/');
    const old = await get(kind, key);
    if (!old) return create(object);
    const { resourceVersion } = old.metadata;
    const whole = { apiVersion: old.apiVersion, ...object, metadata: { ...metadata, resourceVersion } };
    return write('PUT', pathOf(kind, key), whole);
  }

  const named = (key: string) => ({ namespace: key.split('/')[0], name: key.split('/')[1] });

  return {
    request,
    namespace,
    create,
    apply,
    get,
    async list(kind: string, inNamespace = '', labelSelector = ''): Promise<any[]> {
      const query = new URLSearchParams({ labelSelector }).toString();
      return (await must('GET', `${pathOf(kind, inNamespace && `${inNamespace}/`)}?${query}`)).items;
    },
    /** A list is a JSON patch, a mapping a merge patch. */
    patch: (kind: string, key: string, patch: object, subresource = '') =>
      write('PATCH', pathOf(kind, key) + subresource, patch, {
        type: `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`,
      }),
    delete: (kind: string, key: string) => must('DELETE', pathOf(kind, key)),
    /** Creates or replaces a Secret. `argo` is its Argo CD secret type, such as `repository` or `cluster`. */
    secret: (key: string, stringData: object, { type, argo, labels }: any = {}) =>
      apply({
        kind: 'Secret',
        metadata: { ...named(key), labels: { 'argocd.argoproj.io/secret-type': argo, ...labels } },
        type,
        stringData,
      }),
    configMap: (key: string, data: object) => apply({ kind: 'ConfigMap', metadata: named(key), data }),
    /** Creates or replaces an AppProject in `argocd`. */
    project: (name: string, spec: object) =>
      apply({ kind: 'AppProject', metadata: { namespace: 'argocd', name }, spec }),
    async installCrd(crd: any) {
      await create(crd);
      const { group, versions, names } = crd.spec;
      const path = `/apis/${group}/${versions[0].name}/${names.plural}`;
      await eventually(async () => (await request('GET', path)).status === 200, `${names.kind} to be served`);
    },
  };
}

export type KubernetesClient = ReturnType<typeof kubernetesClient>;
