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

// Set only in the process that `node --test` starts for one file.
if (process.env.NODE_TEST_CONTEXT && !process.env.PATCHGATE_TEST_FILE) {
  process.env.PATCHGATE_TEST_FILE = process.argv[1];
  announce(process.argv[1]);
  const { beforeEach } = require('node:test');
  if (beforeEach) beforeEach((test) => announce(process.argv[1], test.name));
} else if (process.env.PATCHGATE_TEST_FILE) {
  announce(process.env.PATCHGATE_TEST_FILE);
}
