// The Group, with an example from the chosen sender's events.

import type { INodeProperties } from 'n8n-workflow';

import { groupBy } from '../../core/groupBy';
import { SENDERS } from '../../core/senders/senders';
import { GROUP_MODES, groupField, mergingGroupField } from '../fields/jobFields';

const EXAMPLES: Record<string, string | undefined> = {
	github: 'body.repository.full_name',
	hubspot: 'body[0].objectId',
	linear: 'body.data.id',
	notion: 'body.entity.id',
	paddle: 'body.data.customer_id',
	shopify: 'body.id',
	slack: 'body.event.channel',
	standardWebhooks: 'body.data.id',
	stripe: 'body.data.object.customer',
	telegram: 'body.message.chat.id',
	twilio: 'body.From',
	typeform: 'body.form_response.form_id',
	whatsapp: 'body.entry[0].changes[0].value.contacts[0].wa_id',
	woocommerce: 'body.id',
	zoom: 'body.payload.object.id',
};

const sendersByExample = groupBy(Object.keys(SENDERS), (id) => EXAMPLES[id] ?? 'body.customerId');

export const groupFields = [...sendersByExample].flatMap(([path, sender]): INodeProperties[] => {
	const placeholder = `e.g. {{ $json.${path} }}`;
	return [
		{ ...groupField, placeholder, displayOptions: { show: { sender, mode: ['once'] } } },
		{ ...mergingGroupField, placeholder, displayOptions: { show: { sender, mode: GROUP_MODES } } },
	];
});
