//! The text of the workflow and of the policy.

use serde_json::{Value, json};

use super::steps::Steps;

const WORKFLOW: &str = include_str!("workflow.yml");

const CHECKOUT_DEFAULT_BRANCH: &str = "      # The default branch, for the action's own files.
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
";

const CHECKOUT: &str = "      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
";

const TESTS_JOB: &str =
    "  # The steps that the tests need run outside the sandbox, so this job holds no token that can write.
  tests:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # the code
";

const ONE_JOB: &str = "    if: github.event_name != 'issue_comment'\n";
const SECOND_JOB: &str = "    needs: tests\n    if: always() && github.event_name != 'issue_comment'\n";

const HEADER: &str = r#"# The gate reads this file from the default branch, never from the pull request that it judges.
version = 1
# language = "zh"  # the comment in Chinese
"#;

const STATIC_ONLY: &str = r#"
# Only read changes. To have the tests run too, take out this line, and `no-run` in the workflow.
skip = ["tests", "replay", "holdout", "mutation"]
"#;

const CHOICES: &str = r#"
[behaviour-changes]
# When a test expects a new result: "list" shows it, "declare" blocks until the description or a commit message
# has a line `Behaviour-change: <test, file or folder> <reason>`, and "approve" blocks until a maintainer overrides it.
mode = "list"
agents = "declare"

[rules]
# Any rule can be "block", "warn", "note" or "off". `patchgate explain` lists them.

[github]
# gate = "agents"             # block only pull requests that are recognised as an agent's
# override-role = "maintain"  # who may override: "write" (the default), "maintain" or "admin"
"#;

pub struct Plan {
    pub action: String,
    pub is_static: bool,
    pub report_only: bool,
    pub dialect: Option<&'static str>,
    pub setup: String,
    pub steps: Steps,
}

impl Plan {
    pub fn workflow(&self) -> String {
        let is_local = self.action.starts_with("./");
        let is_pinned = self
            .action
            .rsplit_once('@')
            .is_some_and(|(_, name)| name.len() == 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let remark = if is_local || is_pinned { "" } else { " # zizmor: ignore[unpinned-uses] a commit id is safer" };
        let step = format!("      - uses: {}{remark}\n", self.action);
        let commands = if is_local { format!("{CHECKOUT_DEFAULT_BRANCH}{step}") } else { step.clone() };
        let gate = |inputs: &[(&str, bool)]| {
            let inputs: String = inputs.iter().filter(|it| it.1).map(|it| format!("          {}\n", it.0)).collect();
            let inputs = if inputs.is_empty() { inputs } else { format!("        with:\n{inputs}") };
            format!(
                "{step}{inputs}        env:\n          PATCHGATE_SANDBOX: required # it keeps the token from the tests\n"
            )
        };
        let has_two_jobs = self.steps.need_own_job && !self.is_static;
        let verdict = gate(&[
            ("no-run: true", self.is_static),
            ("report-only: true", self.report_only),
            ("stage: post", has_two_jobs),
        ]);
        let (first_job, condition, preparation) = if has_two_jobs {
            let tables = [("services", &self.steps.services), ("env", &self.steps.env)];
            let tables: Value =
                tables.into_iter().filter(|it| !it.1.is_empty()).map(|(name, it)| (name, json!(it))).collect();
            let steps = self.preparation() + &gate(&[("stage: run", true)]);
            (format!("{TESTS_JOB}{}    steps:\n{steps}\n", indented(&tables, 4)), SECOND_JOB, CHECKOUT.to_owned())
        } else {
            (String::new(), ONE_JOB, if self.is_static { CHECKOUT.to_owned() } else { self.preparation() })
        };
        // What is copied from the repository goes in last, so that none of it is taken for a mark.
        let text = WORKFLOW.replace("#CONDITION\n", condition).replace("#COMMAND_STEPS\n", &commands);
        let text = text.replace("#GATE_STEPS", &(preparation + &verdict));
        text.replacen("#FIRST_JOB\n", &first_job, 1)
    }

    fn preparation(&self) -> String {
        let submodules = self.steps.submodules.as_ref().map(|it| format!("          submodules: {it}\n"));
        format!("{CHECKOUT}{}{}", submodules.unwrap_or_default(), indented(&json!(self.steps.steps), 6))
    }

    pub fn policy(&self) -> String {
        let mut text = HEADER.to_owned();
        text.push_str(&if self.is_static { STATIC_ONLY.to_owned() } else { self.run_table() });
        if let Some(dialect) = self.dialect {
            text.push_str(&format!("\n[delta]\ndialect = \"{dialect}\"\n"));
        }
        text + CHOICES
    }

    fn run_table(&self) -> String {
        let network = "# The tests reach the servers that the workflow starts.\nnetwork = true\n";
        format!(
            "\n[run]\n# Installs dependencies in the sandbox. As a workflow step, it would run the pull request's \
             code beside the token.\nsetup = {}\n{}",
            toml::Value::from(self.setup.as_str()),
            if self.steps.start_servers { network } else { "" }
        )
    }
}

/// A list or a table as YAML, or nothing if it is empty.
fn indented(value: &Value, spaces: usize) -> String {
    let text = yaml_serde::to_string(value).unwrap_or_default();
    text.lines().filter(|line| !matches!(*line, "[]" | "{}")).map(|line| format!("{:spaces$}{line}\n", "")).collect()
}
