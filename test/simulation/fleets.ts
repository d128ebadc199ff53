/** The fleets that the simulation plays. Versions are numbered across all images, and each image has 1.0.0. */

export const SOAK_MS = 20_000;
export const tagOf = (number: number) => `1.${number}.0`;
export const numberOf = (tag: string) => Number(tag.split('.')[1]);
/** Such a version is healthy, and answers every request with an error. */
export const hasErrors = (tag: string) => numberOf(tag) % 7 === 5;
export const imageOf = (service: string) => `registry.test/${service}`;

const environmentsWith = (gates: object) => [
  {
    name: 'dev',
    match: { namespaces: 'dev' },
    defaults: { rollback: '1m', 'max-stay': '1m', verify: 'errors' },
  },
  {
    name: 'production',
    match: { namespaces: 'production' },
    after: 'dev',
    require: { rollback: '1m', soak: `${SOAK_MS / 1000}s`, ...gates },
  },
  { name: 'preview', match: { labels: { preview: 'yes' } } },
];

export const IMAGE = imageOf('shop');
export const NAMES = ['dev', 'production', 'plain'];
/** One image in three Applications. */
export const SHOP = {
  environments: environmentsWith({ approval: 'always' }),
  apps: NAMES.map((name) => ({ name, namespace: name, image: IMAGE, annotations: {} })),
  breaks: (_name: string, _tag: string) => false,
};

/** By service: its place in the release. */
export const ORDERS = { db: 0, api: 1, jobs: 1, web: 2 };
export const SERVICES = Object.keys(ORDERS);
/** Four services that go to production as one release. */
export const checkoutWith = (gates: object) => ({
  environments: environmentsWith(gates),
  apps: SERVICES.flatMap((name) => [
    { name: `${name}-dev`, namespace: 'dev', image: imageOf(name), annotations: {} },
    {
      name,
      namespace: 'production',
      image: imageOf(name),
      annotations: { 'tagwire/release': 'checkout', 'tagwire/release-order': `${ORDERS[name]}` },
    },
  ]),
  /** Such a version is well upstream, and crashes in production. */
  breaks: (name: string, tag: string) => SERVICES.includes(name) && numberOf(tag) % 5 === 3,
});
