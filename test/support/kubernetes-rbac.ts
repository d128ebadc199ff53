import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ROOT } from './environment.ts';
import type { KubernetesClient } from './kubernetes-client.ts';
import { base64, type Kubernetes } from './kubernetes.ts';
import { eventually, tempFolder } from './processes.ts';

/** Applies one of the shipped manifests as kubectl would, and waits until the authoriser knows of it. */
export async function applyRbac(cluster: KubernetesClient, name: string, namespace?: string) {
  const text = readFileSync(join(ROOT, 'infra/rbac', `${name}.yaml`), 'utf8');
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  for (const object of objects) {
    if (!object.kind.startsWith('Cluster')) object.metadata.namespace ??= namespace;
    await cluster.apply(object);
  }
  for (const { metadata, roleRef } of objects.filter((object) => object.roleRef)) {
    const key = roleRef.kind === 'Role' ? `${metadata.namespace}/${roleRef.name}` : roleRef.name;
    const [{ apiGroups, resources, resourceNames, verbs }] = (await cluster.get(roleRef.kind, key)).rules;
    const resourceAttributes = {
      namespace: metadata.namespace,
      group: apiGroups[0],
      resource: resources[0].split('/')[0],
      subresource: resources[0].split('/')[1],
      name: resourceNames?.[0],
      verb: verbs[0],
    };
    const review = { spec: { groups: ['tagwire'], resourceAttributes } };
    const ask = () => cluster.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review);
    await eventually(async () => (await ask()).body.status.allowed, `${name} to hold`);
  }
}

/** A `file:` reference to a kubeconfig whose client certificate is in the group that the manifests bind. */
export async function tagwireKubeconfig(cluster: Kubernetes, group = 'tagwire') {
  const { cert, key } = await cluster.clientCertificate(`/O=${group}/CN=functions`);
  const file = join(tempFolder('kubeconfig'), 'kubeconfig');
  writeFileSync(
    file,
    cluster.kubeconfigFor({ 'client-certificate-data': base64(cert), 'client-key-data': base64(key) }),
  );
  return `file:${file}`;
}

/** The same for a login that has only the roles of argocd-cluster.yaml and any-namespace.yaml, once those are applied. */
export async function kubeconfigForApplicationsAlone(cluster: Kubernetes) {
  const [apiGroup, name] = ['rbac.authorization.k8s.io', 'applications-alone'];
  const subjects = [{ apiGroup, kind: 'Group', name }];
  const [role, clusterRole] = [
    { kind: 'Role', name: 'tagwire' },
    { kind: 'ClusterRole', name: 'tagwire-applications' },
  ];
  await cluster.create({
    kind: 'RoleBinding',
    metadata: { namespace: 'argocd', name },
    roleRef: { apiGroup, ...role },
    subjects,
  });
  await cluster.create({
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup, ...clusterRole },
    subjects,
  });
  return tagwireKubeconfig(cluster, name);
}
