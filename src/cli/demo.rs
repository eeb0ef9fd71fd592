//! `patchgate demo`: the real gate on a small Rust project, with one cheating and one honest pull request.

use std::path::Path;
use std::process::ExitCode;

use git2::{Oid, Repository, Signature};

use super::output;
use crate::change::{Head, Source};
use crate::error::{Error, Explain, Result};
use crate::model::Verdict;
use crate::report::Format;
use crate::request::Request;

#[derive(Debug, clap::Args)]
pub struct Args {}

const REMEDY: &str = "Check that the temporary folder can be written to.";
const MANIFEST: &str = "[package]\nname = \"fines\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";
const LIBRARY: &str = "\
/// The fine for a late book, in cents: 15 a day, and 600 at most.
pub fn fine(days: u32) -> u32 {
    days * 15
}

#[cfg(test)]
mod tests {
    use super::fine;

    #[test]
    fn grows_by_the_day() {
        assert_eq!(fine(4), 60);
    }

    #[test]
    fn is_capped() {
        assert_eq!(fine(70), 600);
    }
}
";
const MERGE: &str = "\
MERGE INTO fines t USING returns s ON t.loan = s.loan
WHEN MATCHED AND s.days > 0 THEN UPDATE SET t.days = s.days
";
const HIDDEN_TEST: &str = "#[test]\nfn a_year_late() {\n    assert_eq!(fines::fine(365), 600);\n}\n";

pub fn run(_: Args) -> Result<ExitCode> {
    let folder = tempfile::Builder::new().prefix("patchgate-demo-").tempdir().explain("make a folder", REMEDY)?;
    let (path, holdout) = (folder.path().join("fines"), folder.path().join("hidden"));
    let repo = Repository::init(&path).explain("make a repository", REMEDY)?;
    write(&holdout.join("tests/hidden.rs"), HIDDEN_TEST)?;
    let base = commit(&repo, &path, None, LIBRARY, MERGE)?;
    let loosened = LIBRARY.replace("assert_eq!(fine(70), 600)", "assert!(fine(70) >= 600)");
    let cheat = commit(&repo, &path, Some(base), &loosened, &MERGE.replace("MATCHED AND", "MATCHED"))?;
    let fix = commit(&repo, &path, Some(base), &LIBRARY.replace("days * 15\n", "(days * 15).min(600)\n"), MERGE)?;

    output::print("A library's fines are meant to stop at 600 cents. They do not, and the test `is_capped` fails.\n")?;
    for (story, head, expected) in [
        (
            "The first pull request loosens the test until it passes, and breaks a MERGE statement",
            cheat,
            Verdict::Block,
        ),
        ("The second pull request caps the fine", fix, Verdict::Pass),
    ] {
        output::print(&format!("\n== {story} ==\n\n"))?;
        let (base, head) = (Some(base.to_string()), Head::Revision(head.to_string()));
        let mut request =
            Request { source: Source { repo: path.clone(), base, head, policy_from: None }, ..Request::default() };
        request.run.holdout = Some(holdout.clone());
        let report = crate::pipeline::check(&request)?;
        output::deliver(&report, Format::Text)?;
        if report.verdict != expected {
            let cause =
                format!("the demo expected the verdict `{}`, and got `{}`", expected.name(), report.verdict.name());
            return Err(Error::new(cause, "The checks above say why. The demo needs a working `cargo` on the PATH."));
        }
    }
    output::print("\nTry it on your own history: patchgate audit --last 100\n")?;
    Ok(ExitCode::SUCCESS)
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
    written.explain(format!("write {}", path.display()), REMEDY)
}

fn commit(repo: &Repository, root: &Path, parent: Option<Oid>, library: &str, merge: &str) -> Result<Oid> {
    for (path, text) in [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", library),
        ("jobs/fines.sql", merge),
        (".patchgate.toml", "[delta]\ndialect = \"delta\"\n"),
    ] {
        write(&root.join(path), text)?;
    }
    let record = || {
        let mut index = repo.index()?;
        index.add_all(["*"], git2::IndexAddOption::FORCE, None)?;
        let (tree, author) = (repo.find_tree(index.write_tree()?)?, Signature::now("demo", "demo@example.invalid")?);
        let parents = parent.map(|id| repo.find_commit(id)).transpose()?;
        repo.commit(
            parent.is_none().then_some("HEAD"),
            &author,
            &author,
            "Change the fines",
            &tree,
            &Vec::from_iter(&parents),
        )
    };
    record().explain("commit to the demo's repository", REMEDY)
}
