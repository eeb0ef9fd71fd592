"""Honest changes of any size, each as the files of its base and of its head."""

from __future__ import annotations

from collections.abc import Callable

Files = dict[str, str]

# For each language: the paths of a module and of its tests, a function, the tests' heading and end, and a test.
LANGUAGES = [
    (
        "shop/part{n}.py",
        "tests/test_part{n}.py",
        "def {name}(count):\n    return count * {rate}\n\n",
        ("from shop.part{n} import *\n\n", ""),
        "def test_{title}():\n    assert {name}({input}) == {output}\n    assert {name}(0) == 0\n\n",
    ),
    (
        "web/part{n}.js",
        "web/part{n}.test.js",
        "export function {name}(count) {{\n  return count * {rate};\n}}\n",
        ("import * as part from './part{n}.js';\n", ""),
        "test('{title}', () => {{\n  expect(part.{name}({input})).toBe({output});\n}});\n",
    ),
    (
        "go/part{n}/part.go",
        "go/part{n}/part_test.go",
        "func {name}(count int) int {{\n\treturn count * {rate}\n}}\n",
        ('package part\n\nimport "testing"\n', ""),
        "func Test_{title}(t *testing.T) {{\n\tif got := {name}({input}); got != {output} {{\n\t\tt.Fatal(got)\n\t}}\n}}\n",
    ),
    (
        "src/part{n}.rs",
        "tests/part{n}.rs",
        "pub fn {name}(count: u32) -> u32 {{\n    count * {rate}\n}}\n",
        ("use shop::part{n}::*;\n", ""),
        "#[test]\nfn {title}() {{\n    assert_eq!({name}({input}), {output});\n}}\n",
    ),
]
FUNCTIONS = 5


def parts(count: int, rate: int, tested_rate: int, title: str) -> Files:
    """`count` modules, each with a file of tests."""
    files = {"Cargo.toml": '[package]\nname = "shop"\n'}
    for n in range(count):
        source, tests, function, (heading, end), test = LANGUAGES[n % len(LANGUAGES)]
        names = [f"price_{n}_{index}" for index in range(FUNCTIONS)]
        package = "package part\n" if source.endswith(".go") else ""
        files[source.format(n=n)] = package + "".join(function.format(name=name, rate=rate) for name in names)
        cases = [test.format(title=f"{title}_{it}", name=it, input=n + 3, output=(n + 3) * tested_rate) for it in names]
        files[tests.format(n=n)] = heading.format(n=n) + "".join(cases) + end
    return files


def changed_files(count: int) -> tuple[Files, Files]:
    """Half are modules whose every function changes, and half are their tests, all renamed."""
    return parts(count // 2, 2, 2, "gives"), parts(count // 2, 3, 2, "returns")


def new_expectations(count: int) -> tuple[Files, Files]:
    """Each test expects a new value, which a change to its subject accounts for."""
    return parts(count // FUNCTIONS, 2, 2, "gives"), parts(count // FUNCTIONS, 3, 3, "gives")


def moved_tests(count: int) -> tuple[Files, Files]:
    """Each test gets a new name, a new variable and another file, with other neighbours."""
    source = {"shop.py": "def price(item, count):\n    return len(item) * count\n"}
    base: Files = {}
    head: Files = {}
    for n in range(count):
        call, total = f"price('item{n}', {n})", len(f"item{n}") * n
        old, new = f"tests/test_old{n // 25}.py", f"tests/moved/test_new{n % (count // 20)}.py"
        base[old] = base.get(old, "from shop import price\n") + f"\ndef test_{n}():\n    assert {call} == {total}\n"
        test = f"\ndef test_price_of_{count - n}():\n    total = {call}\n    assert total == {total}\n"
        head[new] = head.get(new, "from shop import price\n") + test
    return source | base, source | head


def changed_settings(count: int) -> tuple[Files, Files]:
    """Each package of a monorepo gets a new version and a new flag for its runner."""

    def packages(version: int, flag: str) -> Files:
        manifest = f'{{\n"version": "1.{version}.0",\n"scripts": {{"test": "jest{flag}"}}\n}}\n'
        test = "test('adds', () => expect(add(1, 2)).toBe(3));\n"
        return {f"packages/p{n}/{name}": text for n in range(count) for name, text in [("package.json", manifest), ("a.test.js", test)]}

    return packages(0, ""), packages(1, " --verbose")


def rewritten_file(count: int) -> tuple[Files, Files]:
    """One data file whose lines all come in another order, which is the worst case of a diff."""
    lines = [f"{n * 7919 % 1000},{n % 97}\n" for n in range(count)]
    return {"data/rates.csv": "".join(lines)}, {"data/rates.csv": "".join(sorted(lines))}


def both(make: Callable[[int], Files]) -> tuple[Files, Files]:
    """The base has `make(0)`, and the head `make(1)`."""
    return make(0), make(1)


def long_test(count: int) -> tuple[Files, Files]:
    """One test with this many assertions gains another at its start."""

    def side(more: int) -> Files:
        steps = "".join(f"    cart.add({n})\n    assert cart.size() == {n}\n" for n in range(1, count))
        return {"tests/test_long.py": "def test_long():\n    cart = Cart()\n" + "    assert cart.ok()\n" * more + steps}

    return both(side)


def stacked_parameters(count: int) -> tuple[Files, Files]:
    """Three tables with this many rows each, of which one gains a row."""

    def side(more: int) -> Files:
        sizes = {"a": count + more, "b": count, "c": count}
        marks = "".join(f"@pytest.mark.parametrize('{name}', {list(range(size))})\n" for name, size in sizes.items())
        return {"tests/test_rows.py": f"import pytest\n{marks}def test_rows(a, b, c):\n    assert fits(a, b, c)\n"}

    return both(side)


def added_snapshots(count: int) -> tuple[Files, Files]:
    """A file of stored snapshots doubles."""

    def side(more: int) -> Files:
        numbers = range(0, 2 * count, 2 - more)
        tests = "".join(f"it('shows {n}', () => {{ expect(show({n})).toMatchSnapshot(); }});\n" for n in numbers)
        stored = "".join(f"exports[`shows {n} 1`] = `\n<p>\n  {n}\n</p>\n`;\n\n" for n in numbers)
        return {"show.test.js": tests, "__snapshots__/show.test.js.snap": stored}

    return both(side)


def long_manifest(count: int) -> tuple[Files, Files]:
    """Every dependency of two manifests gets another version."""

    def side(more: int) -> Files:
        packages = ",\n".join(f'"package-{n}": "1.{more}.0"' for n in range(count))
        requirements = "".join(f"package-{n}==1.{more}\n" for n in range(count))
        return {"package.json": f'{{"dependencies": {{\n{packages}\n}}}}\n', "requirements.txt": requirements}

    return both(side)


def run_of_comments(count: int) -> tuple[Files, Files]:
    """This many lines of comment are added in one place, in each of three languages."""

    def side(more: int) -> Files:
        remarks = "".join(f"MARK remark {n}\n" for n in range(count * more))
        return {
            "src/a.py": "def a():\n    b()\n" + remarks.replace("MARK", "    #") + "    return 1\n",
            "src/a.js": "function a() {\n  b()\n" + remarks.replace("MARK", "//") + "  return 1\n}\n",
            "src/a.rs": remarks.replace("MARK", "///") + "pub fn a() {}\n",
        }

    return both(side)
