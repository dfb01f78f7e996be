import type { Answer, Call } from './receiver';

/** Stands in for OpenAI's chat API: makes the planned calls to tools, a round at a time, then gives their answers as its own. */
export function modelAnswer(
	{ body }: Call,
	rounds: Array<Array<[tool: string, args: object]>>,
): Answer {
	const answers = body.messages
		.filter(({ role }: any) => role === 'tool')
		.map(({ content }: any) => content);
	const round = rounds.find((_, at) => rounds.slice(0, at).flat().length === answers.length);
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
	return {
		body: {
			...{ id: 'chat', object: 'chat.completion', created: 0, model: body.model },
			choices: [{ index: 0, message, finish_reason: round ? 'tool_calls' : 'stop' }],
			usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
		},
	};
}
