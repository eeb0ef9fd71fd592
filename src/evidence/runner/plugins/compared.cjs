// The two sides of a failed comparison, for the reporters of Node and Mocha.

const { inspect } = require('node:util');

const WHOLE = { depth: 20, maxArrayLength: null, maxStringLength: 100_000, sorted: true };

/**
 * @param {any} error
 * @returns {{expected?: string, actual?: string}}
 */
module.exports = function compared(error) {
  const hasSides = typeof error === 'object' && error !== null && 'expected' in error && 'actual' in error;
  // Chai marks a failure whose sides are not two values of one thing.
  if (!hasSides || error.showDiff === false || /^(not|fail|throws|rejects|doesNot|match)/.test(error.operator ?? '')) {
    return {};
  }
  return { expected: inspect(error.expected, WHOLE), actual: inspect(error.actual, WHOLE) };
};
