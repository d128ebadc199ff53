import type { OneApplication } from './application.ts';
import type { Attribution } from './attribution.ts';
import type { Version } from './image.ts';
import type { OrderName } from './journal.ts';

/** What the grants say of the person who gives an order. Absent on a store, where anybody may do anything. */
export interface OrderRights {
  /** The entries of a grant's `who` that mean them. */
  subjects: string[];
  mayOperate: boolean;
  /** The patterns of the Applications that they may operate. Absent: all. */
  applications?: string[];
}

/** What a person asks for, as they gave it. */
export interface OrderRequest {
  /** `namespace/name`, or `EVERYTHING`. */
  application: string;
  /** Needed only where several instances have the Application. */
  instance?: string;
  /** With `EVERYTHING`: only the Applications of this environment. */
  environment?: string;
  alias?: string;
  image?: string;
  version?: string;
  untilNewer?: boolean;
  verdict?: { name?: string; result?: string; url?: string };
  /** The pin may go past approvals. */
  override?: boolean;
  /** From the result that the person read. */
  seen?: string;
  actor: string;
  note?: string;
  rights?: OrderRights;
}

/** A request whose input has been checked. */
export interface Order extends Pick<
  OrderRequest,
  'environment' | 'image' | 'untilNewer' | 'verdict' | 'override' | 'seen' | 'rights'
> {
  name: OrderName;
  /** Absent: every Application. */
  application?: OneApplication & { instanceId: string };
  version?: Version;
  by: Attribution;
}

/** An order that was not taken. */
export class OrderRefused extends Error {
  readonly kind: 'bad-input' | 'unknown-application' | 'no-longer-applies';

  constructor(kind: OrderRefused['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

export const badInput = (message: string): OrderRefused => new OrderRefused('bad-input', message);
export const noLongerApplies = (message: string): OrderRefused =>
  new OrderRefused('no-longer-applies', message);

/** The order is stored, and nothing was queued for it. */
export class OrderUnqueued extends Error {}
