<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="5" time="0.112" timestamp="2026-12-25T14:48:29.338835+00:00"><testcase classname="" name="test_b" time="0.000"><error message="collection failure">ImportError while importing test module 'test_b.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/home/.pyenv/versions/3.11.7/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_b.py:1: in &lt;module&gt;
    import missing
E   ModuleNotFoundError: No module named 'missing'</error></testcase><testcase classname="test_a" name="test_a" time="0.001" /><testcase classname="test_a" name="test_b[1]" time="0.001"><failure message="assert 1 == 2">test_a.py:4: in test_b
    def test_b(n): assert n == 2
                   ^^^^^^^^^^^^^
E   assert 1 == 2</failure></testcase><testcase classname="test_a" name="test_b[\xe9]" time="0.001"><failure message="AssertionError: assert 'é' == 2">test_a.py:4: in test_b
    def test_b(n): assert n == 2
                   ^^^^^^^^^^^^^
E   AssertionError: assert 'é' == 2</failure></testcase><testcase classname="test_a" name="test_c" time="0.000"><skipped type="pytest.skip" message="later">test_a.py:5: later</skipped></testcase></testsuite></testsuites>