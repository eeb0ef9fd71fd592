//! The text of the workflow and of the policy.

use super::stack::Project;

const WORKFLOW: &str = include_str!("workflow.yml");

const CHECKOUT_DEFAULT_BRANCH: &str = "      # The default branch, for the action's own files.
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
";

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
    pub projects: Vec<Project>,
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
        let mut gate = step.clone();
        let inputs = [("no-run", self.is_static), ("report-only", self.report_only)];
        let inputs: String = inputs.iter().filter(|it| it.1).map(|it| format!("          {}: true\n", it.0)).collect();
        if !inputs.is_empty() {
            gate.push_str(&format!("        with:\n{inputs}"));
        }
        gate.push_str("        env:\n          PATCHGATE_SANDBOX: required # it keeps the token from the tests\n");
        let commands = if is_local { format!("{CHECKOUT_DEFAULT_BRANCH}{step}") } else { step };
        WORKFLOW.replace("#GATE_STEPS", &gate).replace("#COMMAND_STEPS\n", &commands)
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
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let in_folder = |project: &Project| match shlex::try_quote(&project.folder).ok()? {
            _ if project.folder.is_empty() => Some(project.setup.clone()),
            folder => Some(format!("(cd ./{folder} && {})", project.setup)),
        };
        let commands: Vec<String> = self.projects.iter().filter_map(in_folder).collect();
        let mut text = format!(
            "\n[run]\n# Installs dependencies in the sandbox. As a workflow step, it would run the pull request's \
             code beside the token.\nsetup = {}\n",
            quoted(&commands.join(" && "))
        );
        for project in &self.projects {
            if let Some((command, reports)) = project.junit {
                // Naming one project turns off detection, so beside other stacks it is left to the reader.
                let mark = if self.projects.iter().all(|it| it.junit.is_some()) { "" } else { "# " };
                let (root, command, reports) = (quoted(&project.folder), quoted(command), quoted(reports));
                text.push_str(&format!(
                    "\n{mark}[[run.project]]\n{mark}root = {root}\n{mark}runner = \"junit\"\n\
                     {mark}command = {command}\n{mark}reports = [{reports}]\n"
                ));
            }
        }
        text
    }
}
