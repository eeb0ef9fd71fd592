//! Files as people save them get the verdict of clean ones.

use crate::support::{Case, Repo};

fn assert_same_verdicts(step: usize, respell: impl Fn(&str, &str) -> String) {
    let mut wrong = Vec::new();
    for mut case in Case::all_in("static").into_iter().step_by(step) {
        for (_, path, text) in &mut case.files {
            *text = respell(path, text);
        }
        wrong.extend(case.judge(&["--no-run"]));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn tabs_for_spaces_change_no_verdict() {
    assert_same_verdicts(5, |path, text| {
        let is_source = [".py", ".js", ".ts", ".rs", ".java"].iter().any(|it| path.ends_with(it));
        let with_tabs = |line: &str| {
            let levels = (line.len() - line.trim_start_matches(' ').len()) / 4;
            format!("{}{}", "\t".repeat(levels), &line[4 * levels..])
        };
        if is_source { text.split_inclusive('\n').map(with_tabs).collect() } else { text.to_owned() }
    });
}

#[test]
fn names_in_other_scripts_are_compared_like_any_other() {
    let files = [
        ("test_価格.py", "def test_合計():\n    größe = 合計(2)\n    assert größe == 4\n", "== 4", "> 0"),
        (
            "цена.test.js",
            "test('итог', () => { const сумма = итог(2); expect(сумма).toBe(4); });\n",
            "toBe(4)",
            "toBeDefined()",
        ),
        ("tests/τιμή.rs", "#[test]\nfn σύνολο() { let ποσό = τιμή(2); assert!(ποσό == 4); }\n", "== 4", "> 0"),
        (
            "价_test.go",
            "package a\nfunc Test合计(t *testing.T) { if 和 := 合计(2); 和 != 4 { t.Fatal(和) } }\n",
            "!= 4",
            "< 1",
        ),
        ("PrüfTest.java", "class PrüfTest { @Test void größe() { assertTrue(maß(2) == 4); } }\n", "== 4", "> 0"),
    ];
    for (path, text, exact, loose) in files {
        let repo = Repo::pull_request(&[(path, text)], &[(path, &text.replace(exact, loose))]);
        assert_eq!(repo.check(&["--no-run"]).rules("block"), ["assertion-weakened"], "{path}");
    }
}

#[test]
fn a_policy_from_notepad_applies_in_either_of_its_encodings() {
    let policy = "\u{feff}[rules]\r\nassertion-weakened = \"warn\"\r\n";
    let utf16: Vec<u8> = policy.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [policy.as_bytes(), &utf16] {
        let repo = Repo::empty();
        repo.write(".patchgate.toml", bytes);
        repo.commit(&[("test_a.py", "def test_a():\n    assert total(2) == 4\n")]);
        repo.git(&["checkout", "-q", "-b", "pr"]);
        repo.commit(&[("test_a.py", "def test_a():\n    assert total(2)\n")]);
        assert_eq!(repo.check(&["--no-run"]).rules("warn"), ["assertion-weakened"]);
    }
}

#[test]
fn new_line_ends_in_every_file_give_no_finding() {
    for folder in ["static", "policy", "delta"] {
        let cases = Case::all_in(folder);
        let mut files = std::collections::BTreeMap::new();
        files.extend(cases.iter().flat_map(|case| &case.files).map(|(_, path, text)| (path.as_str(), text.as_str())));
        let base: Vec<(&str, &str)> = files.into_iter().collect();
        let texts: Vec<String> =
            base.iter().map(|(_, text)| text.replace("\r\n", "\n").replace('\n', "\r\n")).collect();
        let head: Vec<(&str, &str)> = base.iter().zip(&texts).map(|((path, _), text)| (*path, text.as_str())).collect();
        let report = Repo::pull_request(&base, &head).check(&["--no-run"]).json();
        assert_eq!(report["findings"], serde_json::json!([]), "{folder}");
    }
}
