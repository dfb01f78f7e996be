import type { Answer, Call } from './receiver';

type Rounds = Array<Array<[tool: string, args: object]>>;

const roundAfter = (answers: unknown[], rounds: Rounds) =>
	rounds.find((_, at) => rounds.slice(0, at).flat().length === answers.length);

/** Stands in for OpenAI's chat API: makes the planned calls to tools, a round at a time, then gives their answers as its own. */
export function modelAnswer({ body }: Call, rounds: Rounds): Answer {
	const answers = body.messages
		.filter(({ role }: any) => role === 'tool')
		.map(({ content }: any) => content);
	const round = roundAfter(answers, rounds);
	const tool_calls = round?.map(([name, args], at) => ({
		id: `call_${answers.length + at}`,
		type: 'function',
		function: { name, arguments: JSON.stringify(args) },
	}));
	const message = {
		role: 'assistant',
		content: round ? null : JSON.stringify(answers),
		tool_calls,
	};
	const about = { id: 'chat', object: 'chat.completion', created: 0, model: body.model };
	const choice = { index: 0, finish_reason: round ? 'tool_calls' : 'stop' };
	if (body.stream) {
		const delta = {
			...message,
			tool_calls: tool_calls?.map((each, index) => ({ ...each, index })),
		};
		const chunk = JSON.stringify({ ...about, choices: [{ ...choice, delta }] });
		return {
			headers: { 'content-type': 'text/event-stream' },
			text: `data: ${chunk}\n\ndata: [DONE]\n\n`,
		};
	}
	return {
		body: {
			...about,
			choices: [{ ...choice, message }],
			usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
		},
	};
}

/** The same for OpenAI's Responses API, which n8n's model node uses by default from version 1.3. */
export function modelResponse({ body }: Call, rounds: Rounds): Answer {
	const answers = body.input
		.filter(({ type }: any) => type === 'function_call_output')
		.map(({ output }: any) => output);
	const content = [{ type: 'output_text', text: JSON.stringify(answers), annotations: [] }];
	const output = roundAfter(answers, rounds)?.map(([name, args], at) => ({
		type: 'function_call',
		id: `fc_${answers.length + at}`,
		call_id: `call_${answers.length + at}`,
		name,
		arguments: JSON.stringify(args),
	})) ?? [{ type: 'message', id: 'msg', role: 'assistant', content }];
	const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
	return {
		body: { id: 'resp', object: 'response', status: 'completed', model: body.model, output, usage },
	};
}
