//! `patchgate init`.

mod files;
mod proof;
pub mod setup;
mod steps;

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use git2::Repository;

use super::hook::{self, HookKind};
use super::output;
use crate::change::Repo;
use crate::config::POLICY_FILE;
use crate::error::{Error, Explain, Result};
use crate::model::words::printable;
use files::Plan;
use proof::{Outcome, Proof};
use steps::Steps;

const WORKFLOW_FILE: &str = ".github/workflows/patchgate.yml";
/// No account can have this name, so a workflow that still holds it fetches nobody's code.
const UNKNOWN_OWNER: &str = "SET--OWNER";

const NEXT: &str = "
Next:
  1. Commit these files in a pull request. Comment commands work once it is merged.
";
const REQUIRE: &str = "  2. In Settings > Rules, require the status check `patchgate` on the default branch, with GitHub Actions as its source.
  3. Require a code owner's review of .github/ and .patchgate.toml. A pull request can edit the workflow that
     judges it; only the App (`patchgate serve`) resists that.
";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Where the workflow gets the action: OWNER/NAME@REF, or ./PATH [default: a copy named `patchgate` that
    /// belongs to this repository's owner, at this version's tag]
    #[arg(long, value_name = "SOURCE", value_parser = action_source)]
    action: Option<String>,
    /// Make only the checks that read the change, for tests that cannot run in CI
    #[arg(long = "static", alias = "no-run")]
    is_static: bool,
    /// Post verdicts, but hold up no merge
    #[arg(long)]
    report_only: bool,
    /// Do not try the set-up and the tests first
    #[arg(long)]
    no_proof: bool,
    /// Also install these hooks
    #[arg(long, value_name = "HOOK,..", value_delimiter = ',', ignore_case = true)]
    hooks: Vec<HookKind>,
    /// Write no workflow, as for a repository that uses the App
    #[arg(long, conflicts_with_all = ["action", "report_only"])]
    no_workflow: bool,
    /// Replace a workflow or a policy that is already there
    #[arg(long)]
    force: bool,
}

fn action_source(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./@".contains(&byte));
    let is_remote = text
        .split_once('@')
        .is_some_and(|(repo, name)| repo.starts_with(char::is_alphanumeric) && repo.contains('/') && !name.is_empty());
    if !text.to_lowercase().contains("patchgate") {
        return Err("its name must contain `patchgate`, by which the gate knows its own step and protects it");
    }
    let is_valid = is_plain && (is_remote || text.starts_with("./"));
    is_valid.then(|| text.to_owned()).ok_or("give OWNER/NAME@REF, or ./PATH")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let repo = Repo::open(&args.repo)?;
    let root = repo.workdir().ok_or_else(|| Error::new("a bare repository has no files", "Run this in a checkout."))?;
    let paths = Vec::from_iter(repo.visible_paths()?);
    let read = |path: &str| std::fs::read_to_string(root.join(path)).ok();
    let proof = Proof::prepare(&args.repo);
    let recipe = proof.as_ref().map(Proof::recipe).unwrap_or_default();
    let projects = setup::projects(&paths, &read, &recipe);
    let candidates = setup::candidates(&projects);
    let owner = owner_of(&repo);
    let default = || format!("{}/patchgate@v{}", owner.as_deref().unwrap_or(UNKNOWN_OWNER), env!("CARGO_PKG_VERSION"));
    let mut plan = Plan {
        action: args.action.clone().unwrap_or_else(default),
        is_static: args.is_static || projects.is_empty(),
        report_only: args.report_only,
        dialect: crate::delta::detect_dialect(&paths, &read),
        setup: candidates.first().cloned().unwrap_or_default(),
        steps: Steps::of(projects.iter().filter_map(|project| project.routine)),
    };

    let mut said = String::new();
    for project in &projects {
        let folder = if project.folder.is_empty() { "the root" } else { &project.folder };
        let source = project.routine.map(|routine| format!(", tested by {}", routine.source)).unwrap_or_default();
        let _ = writeln!(said, "Found {} in {folder}{source}", project.stack);
    }
    if projects.is_empty() {
        said.push_str("Found no test runner, so the policy makes the static checks only.\n");
    }
    output::print(&printable(&std::mem::take(&mut said)))?;
    let will_write = |name: &str| args.force || root.join(name).symlink_metadata().is_err();
    let writes_anything = will_write(POLICY_FILE) || !args.no_workflow && will_write(WORKFLOW_FILE);
    let outcome = match &proof {
        _ if plan.is_static => Outcome::Needless,
        Some(proof) if !args.no_proof && writes_anything => {
            match read(POLICY_FILE).filter(|_| !will_write(POLICY_FILE)) {
                Some(kept) => proof.of_policy(&kept),
                None => proof.of_plan(&mut plan, &candidates),
            }
        }
        _ => Outcome::Untried,
    };
    plan.report_only |= matches!(outcome, Outcome::Failed(_));
    said.push_str(&write(root, POLICY_FILE, &plan.policy(), args.force)?);
    if !args.no_workflow {
        said.push_str(&write(root, WORKFLOW_FILE, &plan.workflow(), args.force)?);
    }
    output::print(&printable(&std::mem::take(&mut said)))?;
    for &kind in &args.hooks {
        output::print(&format!("{}\n", printable(&hook::install(&repo, kind)?)))?;
    }
    if !args.no_workflow && args.action.is_none() {
        let _ = writeln!(
            said,
            "\nThe workflow uses {}, which must exist: keep a copy of patchgate there with that tag,\n\
                 or run `patchgate init --force --action OWNER/NAME@REF`. If that copy is private, share it under\n\
                 Settings > Actions > Access, and give both steps a `release-token` that can read it.",
            plan.action
        );
    }
    said.push_str(&advice(&outcome, &plan, !args.no_workflow));
    output::print(&printable(&said))?;
    Ok(ExitCode::SUCCESS)
}

/// Requiring a check that cannot run would hold up every merge.
fn advice(outcome: &Outcome, plan: &Plan, has_workflow: bool) -> String {
    let try_again = "`patchgate doctor --uncommitted-policy` tries the tests as the gate will run them";
    let mut said = match outcome {
        Outcome::Needless => String::new(),
        Outcome::Worked => "\nThe set-up and the tests work in the sandbox.\n".to_owned(),
        Outcome::Untried => format!("\nThe tests were not tried. {try_again}.\n"),
        Outcome::Failed(why) => {
            format!("\nThe tests do not work here yet: {}\n{try_again}.\n", why.lines().next().unwrap_or_default())
        }
    };
    if !has_workflow {
        return said;
    }
    if plan.steps.need_own_job && !plan.is_static {
        said.push_str(
            "The workflow's job `tests` has steps of your own CI, which were not tried here. It gets no secrets.\n",
        );
    }
    said + NEXT
        + match outcome {
            Outcome::Needless | Outcome::Worked => REQUIRE,
            Outcome::Untried => "  2. Make the check a required one only after it has decided a pull request.\n",
            Outcome::Failed(_) => {
                "  2. The workflow only reports. Once its verdicts are decided, take out `report-only`, and make the\n     \
                 check a required one.\n"
            }
        }
}

/// Only a remote on GitHub tells the owner: the same name on another host may be a stranger's there.
fn owner_of(repo: &Repository) -> Option<String> {
    let url = repo.config().ok()?.get_string("remote.origin.url").ok()?;
    let (_, path) = ["//github.com/", "@github.com/", "@github.com:"].iter().find_map(|host| url.split_once(host))?;
    let owner = path.split('/').next()?;
    action_source(&format!("{owner}/patchgate@v")).is_ok().then(|| owner.to_owned())
}

/// Gives a line that says what was done.
fn write(root: &Path, name: &str, text: &str, force: bool) -> Result<String> {
    let path = root.join(name);
    if path.symlink_metadata().is_ok() && !force {
        return Ok(format!("Kept {name}, which is already there; `--force` replaces it\n"));
    }
    let save = || {
        std::fs::create_dir_all(path.parent().unwrap_or(root))?;
        // A new file and a rename never write through a link, or leave half of the old one.
        let draft = path.with_extension("patchgate-new");
        std::fs::File::create_new(&draft)?.write_all(text.as_bytes())?;
        std::fs::rename(&draft, &path)
    };
    save().explain(format_args!("write {name}"), "Check the folder's permissions.")?;
    Ok(format!("Wrote {name}\n"))
}
