// Tells the switches which test is running. Jest and Vitest say so themselves.
'use strict';

globalThis.__patchgateFiles = require('fs');

/** @type {(file?: string, name?: string) => void} */
const announce = (file, name) => {
  globalThis.__patchgateTest = { file, name };
};

exports.mochaHooks = {
  /** @this {{ currentTest: { file: string, fullTitle(): string } }} */
  beforeEach() {
    announce(this.currentTest.file, this.currentTest.fullTitle());
  },
  afterEach: () => announce(),
};

const { NODE_TEST_CONTEXT, TAP_CHILD_ID, PATCHGATE_TEST_FILE } = process.env;
// AVA gives each file a thread. `node --test` and tap give each a process, which they mark with these variables.
const ownFile = require('worker_threads').workerData?.options?.file ?? ((NODE_TEST_CONTEXT ?? TAP_CHILD_ID) && process.argv[1]);

if (PATCHGATE_TEST_FILE) {
  announce(PATCHGATE_TEST_FILE);
} else if (process.versions.bun) {
  const { beforeEach, afterEach } = module.require('bun:test');
  beforeEach(() => announce(module.require('bun').main));
  afterEach(() => announce());
} else if (ownFile) {
  process.env.PATCHGATE_TEST_FILE = ownFile;
  announce(ownFile);
  if (NODE_TEST_CONTEXT) require('node:test').beforeEach?.((test) => announce(ownFile, test.name));
}
