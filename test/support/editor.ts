import type { Page } from 'playwright-core';

/** What a user does in n8n's editor. */
export class Editor {
	constructor(readonly page: Page) {}

	part(id: string) {
		return this.page.locator(`[data-test-id="${id}"]`);
	}

	field(name: string) {
		return this.part(`parameter-input-${name}`).last();
	}

	async press(name: string): Promise<void> {
		await this.page.getByRole('button', { name, exact: true }).last().click();
	}

	async type(field: string, value: string | number): Promise<void> {
		await this.field(field).locator('input').fill(String(value));
	}

	async choose(field: string, option: string): Promise<void> {
		await this.field(field).click();
		await this.pickOption(option);
	}

	/** `list` is what the list's button says. */
	async addOption(list: string, option: string): Promise<void> {
		await this.page.getByPlaceholder(list).click();
		await this.pickOption(option);
	}

	async closeNode(): Promise<void> {
		await this.part('ndv-close-button').click();
	}

	/** Searches the node panel, which must be open, and gives the result with that text. */
	async search(text: string, result = text) {
		await this.part('node-creator-search-bar').fill(text);
		return this.result(result);
	}

	result(text: string) {
		return this.part('item-iterator-item').filter({ hasText: text }).first();
	}

	private async pickOption(option: string): Promise<void> {
		await this.page.getByRole('option', { name: new RegExp(`^${option}`) }).click();
	}
}
