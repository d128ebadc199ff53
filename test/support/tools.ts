import { execFileSync } from 'node:child_process';
import { existsSync, globSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { homedir, tmpdir, userInfo } from 'node:os';
import { delimiter, join } from 'node:path';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tagwire', 'tools');

const DEBIAN = join(CACHE, '../debian');

/** By program: its package on conda-forge. */
const FROM_CONDA = {
  'kube-apiserver': 'kubernetes-server=1.34',
  'kube-controller-manager': 'kubernetes-server=1.34',
  etcd: 'etcd',
  // One program holds every component of Argo CD.
  argocd: 'argocd-cli=3.4',
  'redis-server': 'redis-server',
  gitea: 'gitea=1.25',
  moto_server: 'moto=5.1',
  helm: 'kubernetes-helm',
  kustomize: 'kustomize',
  cosign: 'cosign',
  prometheus: 'prometheus',
  // moto validates a template with this library.
  'cfn-lint': 'cfn-lint',
};
/** Taken from the system, or else unpacked from Debian's package of that name. */
const DISTRIBUTION = 'docker-registry';
const FROM_SYSTEM = [DISTRIBUTION, 'chromium', 'git', 'gpg', 'ssh-keygen', 'openssl'];

/** The environment that has a Go server trade memory for time. */
export const LAZY_GO_COLLECTOR = { GOGC: '300', GOMEMLIMIT: '2GiB' };

function find(name) {
  const path = (process.env.PATH ?? '').split(delimiter);
  const folders = name in FROM_CONDA ? [join(CACHE, 'bin'), ...path] : [...path, join(DEBIAN, 'usr/bin')];
  return folders.map((folder) => join(folder, name)).find((file) => existsSync(file));
}

/** The program's full path. */
export function tool(name) {
  const path = find(name);
  if (!path) throw new Error(`${name} is not installed. See docs/contributing.md.`);
  return path;
}

/** For `describe.skipIf(lacks('gitea'))`. The global set-up reports skips, and fails on them in CI. */
export function lacks(...names) {
  return names.some((name) => !find(name));
}

export function missingTools() {
  return [...Object.keys(FROM_CONDA), ...FROM_SYSTEM].filter((name) => !find(name));
}

/** With package lists of its own, apt needs no root. */
function unpackDistribution() {
  if (!lacks(DISTRIBUTION) || lacks('apt-get', 'dpkg-deb')) return;
  console.warn(`Unpacking Debian's ${DISTRIBUTION} into ${DEBIAN}, once.`);
  const cwd = mkdtempSync(join(tmpdir(), 'tagwire-apt-'));
  const own = [`Dir::State::Lists=${cwd}`, `Dir::Cache=${cwd}`, `APT::Sandbox::User=${userInfo().username}`];
  const options = own.flatMap((option) => ['-o', option]);
  try {
    execFileSync('apt-get', ['-qq', ...options, 'update'], { cwd });
    execFileSync('apt-get', ['-qq', ...options, 'download', DISTRIBUTION], { cwd });
    mkdirSync(DEBIAN, { recursive: true });
    execFileSync('dpkg-deb', ['--extract', globSync('*.deb', { cwd })[0], DEBIAN], { cwd });
  } catch (error) {
    console.warn(`That failed, so the tests that need it are skipped: ${error.message}`);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

export function installTools() {
  unpackDistribution();
  if (!lacks(...Object.keys(FROM_CONDA)) || lacks('micromamba')) return;
  console.warn(`Installing the test servers into ${CACHE}: about a minute and 2 GB, once.`);
  const packages = new Set(Object.values(FROM_CONDA));
  const verb = existsSync(join(CACHE, 'conda-meta')) ? 'install' : 'create';
  execFileSync('micromamba', [verb, '-y', '-q', '-p', CACHE, '-c', 'conda-forge', ...packages], {
    stdio: 'inherit',
  });
}
