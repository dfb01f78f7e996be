// An inbox holds the verified requests that an intake server has stored, until a trigger makes jobs of them.

/** Each route has one, which belongs to the route's queue. */
export interface InboxAddress {
	/** The route's. */
	id: string;
	queue: string;
}

export interface StoredRequest {
	id: string;
	/** By the store's clock. */
	receivedAt: number;
	/** A `PortableDelivery` as JSON text, which the stores do not parse. */
	content: string;
}
