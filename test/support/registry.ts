import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freePort, startServer, tempFolder } from './processes.ts';
import { tool } from './tools.ts';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
const INDEX = 'application/vnd.oci.image.index.v1+json';

export const digestOf = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

export interface Build {
  created?: string;
  /** With several, or with `index`, the tag is an index. */
  platforms?: string[];
  index?: boolean;
  labels?: Record<string, string>;
  /** Of the manifest, or of the index. */
  annotations?: Record<string, string>;
  /** Equal builds are the same image. By default each is new. */
  build?: string;
}

/** Pushes images of no layers to a registry, as a client does. */
export function pusherTo(url: string, headers = {}) {
  let builds = 0;
  async function send(method, path, body?, type = 'application/octet-stream') {
    const response = await fetch(new URL(path, url), {
      method,
      body,
      headers: { ...headers, 'content-type': type },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return response;
  }
  async function putBlob(path, content, mediaType) {
    const location = new URL(
      (await send('POST', `/v2/${path}/blobs/uploads/`)).headers.get('location')!,
      url,
    );
    location.searchParams.set('digest', digestOf(content));
    await send('PUT', `${location.pathname}${location.search}`, content);
    return { mediaType, digest: digestOf(content), size: Buffer.byteLength(content) };
  }
  async function putManifest(path, tag, manifest) {
    const content = JSON.stringify({ schemaVersion: 2, ...manifest });
    await send('PUT', `/v2/${path}/manifests/${tag ?? digestOf(content)}`, content, manifest.mediaType);
    return { mediaType: manifest.mediaType, digest: digestOf(content), size: content.length };
  }

  /** Gives the digest. Several tags name one image. */
  async function push(path: string, tags: string | string[], options: Build = {}) {
    const { platforms = ['linux/amd64'], labels, build = `${++builds} ${Date.now()}` } = options;
    const { created = options.build ? '2026-01-01T00:00:00Z' : new Date().toISOString() } = options;
    const images = await Promise.all(
      platforms.map(async (name) => {
        const [os, architecture, variant] = name.split('/');
        const platform = { os, architecture, variant };
        const settings = {
          ...platform,
          created,
          config: { Labels: labels },
          author: build,
          rootfs: { type: 'layers', diff_ids: [] },
        };
        const config = await putBlob(
          path,
          JSON.stringify(settings),
          options.isChart
            ? 'application/vnd.cncf.helm.config.v1+json'
            : 'application/vnd.oci.image.config.v1+json',
        );
        return { platform, manifest: { mediaType: MANIFEST, config, layers: [] } };
      }),
    );
    let top: object = images[0].manifest;
    if (options.index || images.length > 1) {
      const children = images.map(async ({ platform, manifest }) => ({
        ...(await putManifest(path, undefined, manifest)),
        platform,
      }));
      top = { mediaType: INDEX, manifests: await Promise.all(children) };
    }
    let digest = '';
    for (const tag of [tags].flat())
      ({ digest } = await putManifest(path, tag, { ...top, annotations: options.annotations }));
    return digest;
  }

  return {
    push,
    /** Pushes an image per tag, one after another. */
    async pushEach(path: string, ...tags: string[]) {
      for (const tag of tags) await push(path, tag);
    },
    remove: (path: string, digest: string) => send('DELETE', `/v2/${path}/manifests/${digest}`),
  };
}

/** Real CNCF Distribution on loopback, open to all. With `notify` it sends its own notifications there. */
export async function startRegistry({
  notify = undefined as { url: string; secret: string } | undefined,
} = {}) {
  const folder = tempFolder('registry');
  const host = `127.0.0.1:${await freePort()}`;
  const url = `http://${host}`;
  const endpoint = notify && {
    name: 'tagwire',
    url: notify.url,
    headers: { Authorization: [`Bearer ${notify.secret}`] },
    timeout: '10s',
    threshold: 100,
    backoff: '200ms',
  };
  const settings = {
    version: 0.1,
    log: { level: 'error', accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: join(folder, 'data') }, delete: { enabled: true } },
    http: { addr: host, secret: 'test' },
    notifications: { endpoints: endpoint ? [endpoint] : [] },
  };
  writeFileSync(join(folder, 'config.yml'), stringify(settings));
  const ready = async () => (await fetch(`${url}/v2/`)).ok;
  const { stop } = await startServer(tool('docker-registry'), ['serve', join(folder, 'config.yml')], ready);
  return {
    ...pusherTo(url),
    host,
    url,
    stop,
    /** Where it keeps its repositories. */
    directory: join(folder, 'data/docker/registry/v2/repositories'),
    /** Its entry under `registries`. */
    entry: { prefix: host, api_url: url },
  };
}
