//! Seeded damage to sample input, for the tests of each parser. `FUZZ_SEED` and `FUZZ_ROUNDS` make a longer run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

const SPLINTERS: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "\"\"\"",
    "`",
    "\\",
    ";",
    ",",
    ".",
    "*",
    "<",
    ">",
    "%",
    "$",
    "\n",
    "é",
    "𝄞",
    "\u{e000}",
    "\u{e001}",
    "\0",
    "/*",
    "--",
    "{{",
    "}}",
    "{% if a %}",
    "{% else %}",
    "{% endset %}",
    "${",
    "%(",
    "\\u",
    "r'",
    " CASE ",
    " WHEN ",
    " MATCHED ",
    " NOT ",
    " MERGE INTO ",
    " WITH a AS (",
    " INTERVAL ",
    "::MAP<",
    "# MAGIC %sql\n",
    ".format(",
    ".execute()",
    " lambda: ",
    "\r",
    "\u{1b}[",
    "<a>",
    "<!--",
    "```",
    "\n> ",
    "-1",
    "99999999999999999999",
    "../",
    "null",
];

/// The text of each file under `tests/cases/<folder>`.
pub fn cases(folder: &str) -> impl Iterator<Item = String> {
    let files =
        walkdir::WalkDir::new(format!("{}/tests/cases/{folder}", env!("CARGO_MANIFEST_DIR"))).sort_by_file_name();
    files.into_iter().filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok())
}

/// Gives `check` the name of one sample after another, each with a damaged copy of its text.
pub fn each_damaged(samples: &[(String, String)], rounds: u64, check: impl Fn(&str, &str)) {
    let number = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let mut random = Rng::with_seed(number("FUZZ_SEED", 1));
    for _ in 0..number("FUZZ_ROUNDS", rounds) {
        let ((name, text), (_, donor)) = (random.choice(samples).unwrap(), random.choice(samples).unwrap());
        let text = damaged(text, donor, &mut random);
        assert!(catch_unwind(AssertUnwindSafe(|| check(name, &text))).is_ok(), "{name}: {text:?}");
    }
}

fn damaged(text: &str, donor: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..6) {
        let span = |text: &str, random: &mut Rng| {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            start..text.floor_char_boundary(start + random.usize(..24))
        };
        let (place, splinter) = (span(&text, random), SPLINTERS[random.usize(..SPLINTERS.len())]);
        match random.u8(..12) {
            0 => text.truncate(place.start),
            1 => text.insert_str(place.start, &splinter.repeat(random.usize(..250))),
            2 => text.insert_str(place.start, &text[place.clone()].repeat(random.usize(..150))),
            3..6 => text.replace_range(place, &donor[span(donor, random)]),
            6..8 => text.replace_range(place, ""),
            _ => text.insert_str(place.start, splinter),
        }
    }
    text
}

/// A bare repository whose `HEAD` has `new`, on top of a commit that has `old`.
pub fn change_of(old: &[(&str, &str)], new: &[(&str, &str)]) -> (tempfile::TempDir, crate::request::Request) {
    let folder = tempfile::tempdir().unwrap();
    let repo = git2::Repository::init_bare(folder.path()).unwrap();
    let author = git2::Signature::now("test", "test@example.invalid").unwrap();
    let empty = repo.find_tree(repo.treebuilder(None).unwrap().write().unwrap()).unwrap();
    let mut parent = None;
    for files in [old, new] {
        let mut builder = git2::build::TreeUpdateBuilder::new();
        for (path, text) in files {
            builder.upsert(*path, repo.blob(text.as_bytes()).unwrap(), git2::FileMode::Blob);
        }
        let tree = repo.find_tree(builder.create_updated(&repo, &empty).unwrap()).unwrap();
        let id = repo.commit(Some("HEAD"), &author, &author, "Change", &tree, &Vec::from_iter(&parent)).unwrap();
        parent = repo.find_commit(id).ok();
    }
    let (base, head) = (Some("HEAD^".to_owned()), crate::change::Head::Revision("HEAD".to_owned()));
    let source = crate::change::Source { repo: folder.path().to_owned(), base, head, policy_from: None };
    (folder, crate::request::Request { source, no_run: true, ..Default::default() })
}

#[test]
fn damaged_source_and_settings_get_a_report_in_every_format() {
    let file = |part: &str| {
        let (path, text) = part.split_once(" --\n")?;
        Some((path.to_owned(), text.split("\n-- ").next()?.to_owned()))
    };
    let all = ["static", "tamper", "policy", "delta"].into_iter().flat_map(cases);
    let mut samples: Vec<_> = all.filter_map(|case| file(case.split("-- head/").nth(1)?)).collect();
    samples.retain(|(path, _)| path != crate::config::POLICY_FILE);
    each_damaged(&samples, 150, |path, text| {
        let whole =
            &samples.iter().filter(|it| it.0 == path).min_by_key(|it| it.1.len().abs_diff(text.len())).unwrap().1;
        for (old, new) in [(whole.as_str(), text), (text, whole.as_str())] {
            let (_folder, request) = change_of(&[(path, old)], &[(path, new)]);
            let report = crate::pipeline::check(&request).unwrap();
            for &format in <crate::report::Format as clap::ValueEnum>::value_variants() {
                let shown = crate::report::render(&report, format);
                assert!(format == crate::report::Format::Text || !shown.contains('\u{1b}'), "{shown}");
            }
        }
    });
}

#[test]
fn the_order_of_the_checks_changes_no_report() {
    use crate::model::{Check, observation::Observations};
    let mut random = Rng::with_seed(3);
    for language in ["python", "js", "rust", "go", "java"] {
        for case in cases(&format!("static/{language}")).step_by(3) {
            let files = case.split("\n-- ").filter_map(|part| {
                let (name, text) = part.split_once(" --\n")?;
                name.split_once('/').map(|(side, path)| (side, path, text))
            });
            let without =
                |other: &str| files.clone().filter(|it| it.0 != other).map(|it| (it.1, it.2)).collect::<Vec<_>>();
            let (_folder, request) = change_of(&without("head"), &without("base"));
            let report_in = |order: [Check; 7]| {
                let (change, policy) = crate::change::Change::open(&request.source).unwrap();
                let comparison = crate::compare::Comparison::new(&change, &policy);
                let context = crate::checks::Context {
                    request: &request,
                    change: &change,
                    policy: &policy,
                    comparison: &comparison,
                };
                let reading = crate::checks::read_in_order(&context, order);
                serde_json::json!(crate::judge::judge(&reading, &Observations::default(), &policy))
            };
            let mut shuffled = Check::ALL;
            random.shuffle(&mut shuffled);
            assert_eq!(report_in(shuffled), report_in(Check::ALL), "{shuffled:?}\n{case}");
        }
    }
}
