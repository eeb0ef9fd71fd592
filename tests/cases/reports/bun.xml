<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="3" failures="1" skipped="1">
  <testsuite name="a.test.js" file="a.test.js" tests="3">
    <testsuite name="cart" file="a.test.js" line="2" tests="2">
      <testcase name="adds" classname="cart" file="a.test.js" line="2">
        <failure type="AssertionError">AssertionError: expect(received).toBe(expected)&#10;&#10;Expected: 2&#10;Received: 1&#10;&#10;      at a.test.js:2:86&#10;</failure>
      </testcase>
      <testcase name="later" classname="cart" file="a.test.js" line="2">
        <skipped />
      </testcase>
    </testsuite>
    <testcase name="top" classname="" file="a.test.js" line="3" />
  </testsuite>
</testsuites>
