import type { Destination } from '../../core/model/application.ts';
import { unique } from '../../core/model/collections.ts';
import type { ClusterNames } from '../../core/model/environment.ts';
import { IN_CLUSTER, sameServer, withoutSlash } from './connection.ts';

/** Several cluster secrets may describe one server, each under a name of its own.  With `isWhole`, there is no cluster but these. */
export function clusterNamesOf(
  { name, server }: Destination,
  clusters: readonly { name: string; server: string }[],
  isWhole: boolean,
): ClusterNames {
  const all = clusters.some((one) => sameServer(one.server, IN_CLUSTER.server))
    ? clusters
    : [...clusters, IN_CLUSTER];
  const servers = server
    ? [server]
    : [...all, IN_CLUSTER].filter((one) => one.name === name).map((one) => one.server);
  const same = all.filter((one) => servers.some((other) => sameServer(one.server, other)));
  return {
    names: unique([...(name ? [name] : []), ...same.map((one) => one.name)]),
    servers: unique([...servers, ...same.map((one) => one.server)].map(withoutSlash)),
    isPartial: !isWhole && same.length === 0,
  };
}
