//! The examples at the end of each command's help.

/// A command, its arguments, and what that does.
const EXAMPLES: &[(&str, &str, &str)] = &[
    ("check", "", "the working tree against the default branch"),
    ("check", "--head feature --no-run", "read a branch, and run nothing"),
    ("check", "--holdout ../hidden --format json", "with hidden tests, for a script"),
    ("check", "--output sarif=gate.sarif --output html=gate.html", "several formats from one run"),
    ("check", "--patch fix.diff --apply", "apply a patch only if it passes"),
    ("check", "--behaviour-changes declare", "block new results that no commit message declares"),
    ("sql", "jobs/ notebooks/", "every MERGE in two folders"),
    ("sql", "- --dialect delta", "SQL from stdin"),
    ("mutate", "", "a sample of the changed lines"),
    ("mutate", "--max-mutants all --min-mutation-score 80", "all of them, with a floor"),
    ("audit", "--last 200", "what the gate would have said"),
    ("render", "report.json --format sarif", "a saved report in another format"),
    ("explain", "assertion-weakened", "one rule's page"),
    ("demo", "", "needs cargo"),
    ("init", "", "a workflow and a policy"),
    ("init", "--no-workflow --hooks claude,pre-push", "local hooks alone"),
    ("doctor", "--uncommitted-policy", "try a policy before committing it"),
    ("doctor", "--base main", "why the verdict on this change is undecided"),
    ("hook", "pre-push --run", "as git calls it, with the tests"),
    ("mcp", "--scope 'src/**'", "on stdin and stdout"),
    ("action", "--report-only", "in a workflow, holding up no merge"),
    ("wait", "12 --format agent --timeout 10m", "for pull request 12"),
    ("serve", "--setup --public-url https://gate.example.com", "register the App"),
    ("serve", "--listen 0.0.0.0:8080", "take webhooks"),
    ("worker", "--runners 4", "run four suites at once"),
    ("completions", "bash", "source the output from your shell's profile"),
];

pub fn attach(mut program: clap::Command) -> clap::Command {
    for command in program.get_subcommands_mut() {
        let own = EXAMPLES.iter().filter(|example| example.0 == command.get_name());
        let lines = own.map(|(name, arguments, what)| format!("\n  # {what}\n  {}", line(name, arguments)));
        let earlier = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
        let text = format!("{earlier}Examples:{}", lines.collect::<String>());
        *command = std::mem::take(command).after_help(text);
    }
    program
}

fn line(name: &str, arguments: &str) -> String {
    format!("patchgate {name} {arguments}").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Command;

    fn assert_is_accepted(line: &str) {
        let words = shlex::split(line).unwrap();
        // A command that this build leaves out cannot be tried.
        if Command::command().find_subcommand(&words[1]).is_some() || cfg!(all(feature = "app", feature = "mcp")) {
            Command::command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{line}\n{error}"));
        }
    }

    #[test]
    fn every_command_has_an_example_that_it_accepts() {
        for command in attach(Command::command()).get_subcommands() {
            let help = command.get_after_help().unwrap().to_string();
            let examples: Vec<&str> = help.lines().filter(|line| line.starts_with("  patchgate ")).collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            examples.into_iter().for_each(assert_is_accepted);
        }
    }

    #[test]
    fn every_command_line_in_the_manual_is_accepted() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
        let text: String = pages.chain([root.join("README.md")]).flat_map(std::fs::read_to_string).collect();
        let shell_lines = text.split("```sh\n").skip(1).flat_map(|rest| rest.lines().take_while(|it| *it != "```"));
        let commands: Vec<&str> = shell_lines.filter(|line| line.starts_with("patchgate ")).collect();
        assert!(commands.len() > 10);
        commands.into_iter().for_each(|line| assert_is_accepted(line.split(['<', '>']).next().unwrap()));
    }
}
