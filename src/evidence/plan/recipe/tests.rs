use super::*;

const WORKFLOW: &str = ".github/workflows/ci.yml";

fn read(files: &[(&str, &str)], python: Option<&str>) -> Recipe {
    let folder = tempfile::tempdir().unwrap();
    let repo = git2::Repository::init(folder.path()).unwrap();
    let mut layout = Layout::empty(&repo);
    files.iter().for_each(|(path, text)| layout.set(path, text).unwrap());
    Recipe::read(&layout, &Versions { python: python.map(str::to_owned), node: None })
}

fn lines(recipe: &Recipe) -> Vec<String> {
    recipe.routines[0].calls.iter().map(|call| format!("{}: {}", call.folder, call.words.join(" "))).collect()
}

fn variables(recipe: &Recipe) -> Vec<String> {
    shared_variables(&recipe.calls(Call::runs_tests)).iter().map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn a_workflow_is_read_for_the_linux_leg_that_needs_the_least() {
    let workflow = "on: [pull_request]
env: { FORCE_COLOR: 1, TOKEN: '${{ secrets.TOKEN }}' }
jobs:
  test:
    runs-on: ${{ matrix.os }}
    defaults: { run: { working-directory: server } }
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        python: ['3.9', '3.13', '3.11', pypy-3.10]
        db: [postgres, sqlite]
        include: [{ db: sqlite, file: shop.db }]
    steps:
      - uses: ./.github/actions/prepare
        with: { python: '${{ matrix.python }}' }
      - if: matrix.db == 'postgres' && !cancelled()
        run: sudo systemctl start postgresql
      - run: coverage run --source shop manage.py test
        env: { DB: '${{ matrix.db }}', FILE: \"${{ matrix.file || 'none' }}\" }
";
    let action =
        "runs:\n  steps:\n    - { uses: actions/setup-python@v6, with: { python-version: '${{ inputs.python }}' } }\n";
    let files = [(WORKFLOW, workflow), (".github/actions/prepare/action.yml", action)];
    for (installed, chosen) in [(None, "3.13"), (Some("3.11"), "3.11")] {
        let recipe = read(&files, installed);
        assert_eq!(lines(&recipe), ["server: python manage.py test"]);
        assert_eq!(variables(&recipe), ["DB=sqlite", "FILE=shop.db"]);
        assert_eq!(recipe.routines[0].preparation[0]["with"]["python-version"], chosen);
    }
}

#[test]
fn variables_that_lead_to_a_service_count_only_where_the_policy_reaches_it() {
    let workflow =
        "on: push\njobs:\n  a:\n    services: { db: { image: postgres } }\n    steps: [{ run: DB=pg A=1 pytest }]\n";
    let under = |policy: &str| variables(&read(&[(WORKFLOW, workflow)], None).under(&toml::from_str(policy).unwrap()));
    assert!(under("").is_empty());
    assert_eq!(under("network = true\nenv = { A = '2' }"), ["DB=pg"]);
}

#[test]
fn tox_is_read_for_this_python_and_released_dependencies() {
    let tox = "[tox]\nenvlist =\n  lint\n  py3{10-12}-dj{42, 52, main}\n[extra]\ndeps = pytz\n[testenv]\nsetenv =\n  \
               SETTINGS = tests.{env:KIND:plain}\n  dj42: OLD = 1\ndeps =\n  dj42: Django<5\n  dj52: Django>=5.2\n  \
               djmain: https://example.invalid/main.zip\n  !dj42: {[extra]deps}\n  dj42: old\n  -rtest.txt\nextras = yaml\n\
               commands = {envpython} -W error -m django test {posargs:tests}\n[testenv:lint]\ncommands = flake8\n";
    let recipe = read(&[("tox.ini", tox)], Some("3.11"));
    assert_eq!(lines(&recipe), [": pip install Django>=5.2 pytz -r test.txt .[yaml]", ": python -m django test tests"]);
    assert_eq!(variables(&recipe), ["SETTINGS=tests.plain"]);

    let toml = "[tool.tox.env_run_base]\ndependency_groups = ['test']\n\
                commands = [['pytest', { replace = 'posargs', default = ['-m', 'not slow'], extend = true }]]\n";
    assert_eq!(lines(&read(&[("pyproject.toml", toml)], None)), [": pip install --group=test", ": pytest -m not slow"]);
}

#[test]
fn make_just_nox_and_shell_scripts_are_followed() {
    let make = "PYTHON ?= python3\nexport MODE = fast\n.PHONY: test\ntest: deps ## Runs them\n\t@cd lib && $(PYTHON) -m pytest \\\n\t  $(ARGS) -q\n\
                deps:\n\t./scripts/install\n";
    let recipe =
        read(&[("Makefile", make), ("scripts/install", "#!/bin/sh -e\n${VENV:-.venv}/bin/pip install -e .\n")], None);
    assert_eq!(lines(&recipe), [": pip install -e .", "lib: pytest -q"]);
    assert_eq!(variables(&recipe), ["MODE=fast"]);

    let just = "tags := \"slow\"\n\ntest *args:\n    go test -tags {{ tags }} {{args}} ./...\n";
    assert_eq!(lines(&read(&[("justfile", just)], None)), [": go test -tags slow ./..."]);

    let nox = "@nox.session\ndef lint(session):\n    session.run('ruff')\n@nox.session\ndef tests(session):\n    \
               session.install('-e', '.[test]')\n    session.run('pytest', 'tests', *session.posargs, silent=True)\n";
    assert_eq!(lines(&read(&[("noxfile.py", nox)], None)), [": pip install -e .[test]", ": pytest tests $VALUE"]);
}

#[test]
fn calls_that_differ_choose_no_tests() {
    let picked = |script: &str| {
        let recipe = read(&[("Makefile", &format!("test:\n\t{script}\n"))], None);
        agreed_arguments(&recipe.calls(Call::runs_tests), |call| call.options(&[], &["-m"]))
    };
    assert_eq!(picked("pytest -m unit -v && uv run --group a pytest -m unit"), ["-m", "unit"]);
    assert!(picked("pytest -m unit && pytest -m slow").is_empty());
}

#[test]
fn files_that_call_themselves_or_make_no_sense_end() {
    let looping = "A = $(A)$(A)\ntest: test\n\tmake test; make test; make test; make test; tox\n";
    let tox = format!(
        "[tox]\nenvlist = {}é{{\n[testenv]\ncommands = {{[testenv]commands}} {{[testenv]commands}}\n",
        "{a,b}".repeat(60)
    );
    let workflow =
        format!("on: push\njobs:\n  a: 1\n  b: {{ if: \"{}'\", steps: [1, {{ uses: ./ }}] }}\n", "(".repeat(150));
    let files = [
        ("Makefile", looping),
        ("tox.ini", &tox),
        (WORKFLOW, &workflow),
        ("action.yml", "runs: { steps: [{ uses: ./ }] }"),
    ];
    assert!(read(&files, None).routines.is_empty());
}

#[test]
fn a_job_without_services_is_followed_where_the_policy_provides_none() {
    let workflow = "on: push\njobs:\n  a:\n    services: { db: { image: postgres } }\n    steps: [{ run: DB=pg pytest }]\n  \
                    b:\n    steps: [{ run: DB=sqlite pytest }]\n";
    assert_eq!(variables(&read(&[(WORKFLOW, workflow)], None).under(&RunPolicy::default())), ["DB=sqlite"]);
}
