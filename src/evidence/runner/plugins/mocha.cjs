// A reporter for Mocha that gives patchgate one line of JSON for each event.

const { openSync, writeSync } = require('node:fs');
const { join } = require('node:path');
const compared = require('./compared.cjs');

// Taken now, since tests may replace them.
const results = openSync(join(__dirname, 'results'), 'a');
const { stringify } = JSON;

/** @param {object} line */
function emit(line) {
  writeSync(results, `${stringify(line)}\n`);
}

/**
 * @param {any} test
 * @returns {string[]}
 */
function titlesOf(test) {
  return test.root || !test.parent ? [] : [...titlesOf(test.parent), test.title];
}

/** @param {string} event */
function recorder(event) {
  return (/** @type {any} */ test, /** @type {any} */ error) => {
    const message = error === undefined ? '' : String(error?.stack ?? error);
    emit({ event, file: test.file ?? test.parent?.file ?? '', titles: titlesOf(test), message, ...compared(error) });
  };
}

module.exports = class {
  /** @param {import('node:events').EventEmitter} runner */
  constructor(runner) {
    emit({ event: 'started' });
    runner.on('pass', recorder('passed'));
    runner.on('fail', recorder('failed'));
    runner.on('pending', recorder('skipped'));
    runner.on('end', () => emit({ event: 'finished' }));
  }
};
