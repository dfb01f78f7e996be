name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      matrix:
        command: [.ci/run, npm run test:n8n1]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - uses: actions/cache@v4
        with:
          path: ~/.cache/n8n-nodes-idempotency-guard
          key: n8n-${{ runner.os }}-${{ strategy.job-index }}-${{ hashFiles('test/support/n8n/install.ts') }}
      - run: ${{ matrix.command }}
