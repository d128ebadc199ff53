import { cpSync, globSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { example } from '../support/manual.ts';
import { relayNotifications, sharedServers } from '../support/argocd-shared.ts';
import { it } from '../support/argocd.ts';
import { ROOT } from '../support/environment.ts';
import { base64, kubeconfigOf } from '../support/kubernetes.ts';
import { eventually, freePort, run, start, tempFolder } from '../support/processes.ts';
import { lacks, tool } from '../support/tools.ts';

const CHART = join(ROOT, 'infra/chart');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const objectsIn = (text) => parseAllDocuments(text).map((document) => document.toJS());

function template(values: object) {
  const input = stringify({ image: { repository: 'registry.example.com/tagwire' }, ...values });
  return run(tool('helm'), ['template', 'tagwire', CHART, '--namespace', 'tools', '--values', '-'], {
    input,
  });
}

async function render(values = {}) {
  const { stdout, stderr } = await template(values);
  expect(stderr).toBe('');
  return objectsIn(stdout);
}

describe.skipIf(lacks('helm'))('the Helm chart', () => {
  const HOME = ['applications argocd', 'argocd argocd', 'workloads *'];

  it.each([
    ['no configuration', {}, HOME],
    [
      'a configuration as text',
      { config: '# Ours\nargocd:\n  namespace: cd\n' },
      ['applications cd', 'argocd cd', 'workloads *'],
    ],
    ['no workloads', { rbac: { workloads: false } }, HOME.slice(0, 2)],
    ['another cluster', { config: { argocd: [{ eks: { name: 'production' } }] } }, []],
    [
      'namespaces by name and by pattern',
      { config: { argocd: [{ applicationNamespaces: ['shop', 'team-*'] }] } },
      [...HOME, 'applications shop', 'applications *'],
    ],
    [
      'discovered clusters',
      { config: { clusters: { register: true, discover: [{ kind: 'cluster-api', namespaces: 'fleet' }] } } },
      [...HOME, 'discover fleet', 'register argocd'],
    ],
    [
      'what is asked for',
      { rbac: { pullSecrets: true, applicationSets: true } },
      [...HOME, 'application-sets argocd', 'pull-secrets *'],
    ],
  ])('grants no more than is needed for %s', async (_, values, expected) => {
    const bindings = (await render(values)).filter(({ roleRef }) => roleRef);
    const grants = bindings.map(
      ({ metadata }) => `${metadata.name.split(':')[2]} ${metadata.namespace ?? '*'}`,
    );
    expect(grants.toSorted((a, b) => a.localeCompare(b))).toEqual(
      expected.toSorted((a, b) => a.localeCompare(b)),
    );
  });

  it('lets tagwire ask the Services of its verifications, and no others', async () => {
    const verifications = {
      errors: { prometheus: { service: 'monitoring/thanos:web/prefix' } },
      quiet: { prometheus: { service: 'monitoring/prometheus:9090' } },
      remote: { prometheus: { url: 'https://prometheus.test' } },
      e2e: { external: null },
    };
    const roles = (await render({ config: { verifications } })).filter(
      ({ kind, metadata }) => kind === 'Role' && metadata.name.endsWith(':prometheus'),
    );
    expect(roles).toMatchObject([
      {
        metadata: { namespace: 'monitoring' },
        rules: [{ resourceNames: ['thanos:web', 'prometheus:9090'] }],
      },
    ]);
  });

  it('has the same rules as the manifests', () => {
    const manifests = globSync('infra/rbac/*.yaml', { cwd: ROOT }).flatMap((path) => objectsIn(read(path)));
    expect(new Set(Object.values(parse(read('infra/chart/rules.yaml'))))).toEqual(
      new Set(manifests.flatMap(({ rules }) => (rules ? [rules] : []))),
    );
  });

  it("has the package's version", () => {
    const { version } = JSON.parse(read('package.json'));
    expect(parse(read('infra/chart/Chart.yaml'))).toMatchObject({ version, appVersion: version });
  });

  it('restarts the pod when the configuration changes, and only then', async () => {
    const podOf = async (values) =>
      (await render(values)).find(({ kind }) => kind === 'Deployment').spec.template;
    const pod = await podOf({ config: { dryRun: true } });
    expect(await podOf({ config: { dryRun: true }, service: { port: 80 } })).toEqual(pod);
    expect(await podOf({ config: { dryRun: false } })).not.toEqual(pod);
  });

  it('offers its metrics to Prometheus, and to no Ingress or load balancer', async () => {
    const objects = await render({
      serviceMonitor: { enabled: true },
      service: { type: 'LoadBalancer' },
      ingress: { enabled: true, host: 'tagwire.example.com', paths: ['/'] },
    });
    const ofKind = (name) => objects.filter(({ kind }) => kind === name);
    const [[monitor], [ingress], services] = ['ServiceMonitor', 'Ingress', 'Service'].map(ofKind);
    const ports = services.map(({ spec }) =>
      [spec.type, ...spec.ports.map(({ name, targetPort }) => `${name} ${targetPort}`)].join(),
    );
    expect(ports.toSorted((a, b) => a.localeCompare(b))).toEqual([
      'ClusterIP,metrics metrics',
      'LoadBalancer,http http',
    ]);
    for (const { metadata } of services)
      expect(metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(monitor.spec.endpoints).toEqual([{ port: 'metrics', path: '/metrics' }]);
    expect(ingress.spec.rules[0].http.paths[0].backend.service.port).toEqual({ name: 'http' });
  });

  it.each([
    [{ image: { repository: '' } }, 'Set image.repository'],
    [{ ingress: { enabled: true } }, 'Set ingress.host'],
    [{ persistance: { size: '1Gi' } }, 'persistance'],
    [{ config: 'argocd: [' }, 'config is not YAML'],
  ])('refuses %j', async (values, words) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  });
});

it('builds the image on Debian 13, from a context that has what it copies', () => {
  expect(read('Dockerfile').match(/^FROM \S+/gm)).toEqual([
    expect.stringContaining('trixie'),
    expect.stringContaining('debian13'),
  ]);
  expect(read('.dockerignore')).toContain('!LICENSE\n');
});

/** No container runs here. This lays out the last stage of the Dockerfile in a folder, and gives its command. */
function imageFolder(args) {
  const root = tempFolder('image');
  const stage = read('Dockerfile')
    .split(/^FROM .*$/m)
    .at(-1)!;
  const instruction = (name) => new RegExp(`^${name} (.*)$`, 'm').exec(stage)![1];
  for (const [, from, to] of stage.matchAll(/^COPY --from=build \/src\/(\S+) (\S+)$/gm))
    cpSync(from === 'dist/cli' ? dirname(process.env.TAGWIRE_TEST_CLI!) : join(ROOT, from), root + to, {
      recursive: true,
    });
  const [, ...command] = [...JSON.parse(instruction('ENTRYPOINT')), ...args];
  expect(args).toEqual(expect.arrayContaining(JSON.parse(instruction('CMD'))));
  const [name, value] = instruction('ENV').split('=');
  return { root, command, env: { [name]: root + value } };
}

const filesIn = (folder) =>
  globSync('**', { cwd: folder }).filter((path) => statSync(join(folder, path)).isFile());

it("is synced by Argo CD with the guide's values, and its pod then updates an Application", async ({
  argo,
}) => {
  const { cluster, id } = argo;
  const [namespace, name] = [`${id}-tagwire`, `${id}-tagwire`];
  const { webhookSecret, cluster: server } = await sharedServers();
  const values = parse(example('guides/cluster.md', 'envFrom:'));
  Object.assign(values.config, { argocd: { selector: `test=${id}` }, registries: [argo.registry.entry] });
  // This Argo CD serves other namespaces too.
  values.rbac = { anyNamespace: true };
  await cluster.secret(`${namespace}/tagwire`, { WEBHOOK_SECRET: webhookSecret });
  await argo.repository.commit(
    Object.fromEntries(filesIn(CHART).map((path) => [`chart/${path}`, readFileSync(join(CHART, path))])),
  );
  const { metadata, spec } = await argo.prepare('tagwire');
  const source = { ...spec.source, path: 'chart', helm: { valuesObject: values } };
  await cluster.create({
    kind: 'Application',
    metadata: { ...metadata, annotations: {} },
    spec: { ...spec, source },
  });
  const [shop] = await Promise.all([
    argo.deploy('shop'),
    argo
      .application('tagwire')
      .until(({ status }) => status.operationState.phase === 'Succeeded', 'to be synced'),
  ]);

  const pod = (await cluster.get('Deployment', `${namespace}/${name}`)).spec.template.spec;
  const [{ volumeMounts, envFrom, readinessProbe, livenessProbe }] = pod.containers;
  const mountOf = (kind) =>
    volumeMounts.find((mount) => mount.name === pod.volumes.find((one) => one[kind]).name).mountPath;
  const { root, command, env } = imageFolder(pod.containers[0].args);
  mkdirSync(root + mountOf('configMap'), { recursive: true });
  for (const [file, text] of Object.entries<string>(
    (await cluster.get('ConfigMap', `${namespace}/${name}`)).data,
  ))
    writeFileSync(join(root, mountOf('configMap'), file), text);
  const secret = await cluster.get('Secret', `${namespace}/${envFrom[0].secretRef.name}`);
  for (const [key, value] of Object.entries<string>(secret.data)) env[key] = atob(value);
  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.serviceAccountName}`;
  const { token } = (await cluster.request('POST', `${account}/token`, { spec: {} })).body.status;
  env.KUBECONFIG = join(tempFolder(), 'kubeconfig');
  writeFileSync(
    env.KUBECONFIG,
    kubeconfigOf({ server: server.url, 'certificate-authority-data': base64(server.ca) }, { token }),
  );

  const [port, before] = [String(await freePort()), new Set(filesIn(root))];
  const local = { '0.0.0.0': '127.0.0.1', 8080: port, 9090: String(await freePort()) };
  const args = command.map((arg) =>
    arg.startsWith('/') ? root + arg.replace(/\.js$/, '.mjs') : (local[arg] ?? arg),
  );
  const { output, stop } = start(process.execPath, args, { cwd: root, env });
  for (const { httpGet } of [livenessProbe, readinessProbe])
    await eventually(async () => (await fetch(`http://127.0.0.1:${port}${httpGet.path}`)).ok, httpGet.path);
  await relayNotifications(id, `http://127.0.0.1:${port}/webhook/${Object.keys(values.config.webhooks)[0]}`);
  await argo.push('shop:1.1.0');
  await shop.deploys('shop:1.1.0');
  const statusAt = async (one, path) => (await fetch(`http://127.0.0.1:${one}${path}`)).status;
  const asked = [statusAt(port, '/metrics'), statusAt(local[9090], '/metrics'), statusAt(local[9090], '/')];
  expect(await Promise.all(asked)).toEqual([404, 200, 404]);
  expect([...before]).toEqual(
    expect.arrayContaining(['app/LICENSE', 'app/dist/cli/THIRD-PARTY-NOTICES.txt']),
  );

  expect((await stop('SIGTERM')).code).toBe(0);
  expect(output.stderr).not.toMatch(/"level":"(warn|error)"|Warning/);
  const written = filesIn(root).filter((path) => !before.has(path));
  expect(written).toContain(`${mountOf('persistentVolumeClaim').slice(1)}/state/state.db`);
  expect(written.filter((path) => !`/${path}`.startsWith(mountOf('persistentVolumeClaim')))).toEqual([]);
});
