// The Group, with an example from the chosen sender's events.

import type { INodeProperties } from 'n8n-workflow';

import { groupBy } from '../../core/groupBy';
import { SENDERS } from '../../core/senders/senders';
import { GROUP_MODES, groupField, mergingGroupField } from '../fields/jobFields';

const EXAMPLES: Record<string, string | undefined> = {
	calcom: 'body.payload.uid',
	calendly: 'body.payload.email',
	chatwoot: 'body.conversation.id',
	evolution: 'body.data.key.remoteJid',
	github: 'body.repository.full_name',
	hubspot: 'body[0].objectId',
	gitlab: 'body.project.id',
	jira: 'body.issue.key',
	line: 'body.events[0].source.userId',
	linear: 'body.data.id',
	messenger: 'body.entry[0].messaging[0].sender.id',
	microsoftGraph: 'body.value[0].resource',
	mollie: 'body.id',
	notion: 'body.entity.id',
	paddle: 'body.data.customer_id',
	sendgrid: 'body[0].email',
	shopify: 'body.id',
	slack: 'body.event.channel',
	standardWebhooks: 'body.data.id',
	stripe: 'body.data.object.customer',
	tally: 'body.data.formId',
	telegram: 'body.message.chat.id',
	twilio: 'body.From',
	typeform: 'body.form_response.form_id',
	whatsapp: 'body.entry[0].changes[0].value.contacts[0].wa_id',
	woocommerce: 'body.id',
	zendesk: 'body.subject',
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
